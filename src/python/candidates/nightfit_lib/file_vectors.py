"""Turns a column of paths into numbers, each file once on a host."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

import pandas as pd

from nightfit_lib.embedding_cache import EmbeddingCache, Encode
from nightfit_lib.features import Array


def file_column(context: Any) -> str:
    return str(next(name for name, role in context.roles.items() if role == "file"))


def embed_files(cache: EmbeddingCache, X: pd.DataFrame, context: Any, load: Callable[[], Encode]) -> Array:
    real = functools.cache(os.path.realpath)

    def name_of(path: str) -> str:
        """The same for every job, though each sees the files through a link of its own."""
        try:
            facts = os.stat(path)
        except (OSError, ValueError):
            return ""
        return f"{real(os.path.dirname(path))} {os.path.basename(path)!a} {facts.st_size} {facts.st_mtime_ns}"

    paths = X[file_column(context)].fillna("").tolist()
    return cache.get(paths, [name_of(path) for path in paths], load)


def replace_files(script: dict[str, Any], read: Callable[[pd.DataFrame, Any], Array], role: str) -> None:
    """Wraps the functions among a table script's globals, which then get what `read` makes of the paths."""

    def wrap(function: Callable[..., Any], place: int) -> Callable[..., Any]:
        def wrapped(*arguments: Any, context: Any, **params: Any) -> Any:
            X, name = arguments[place], file_column(context)
            columns = pd.DataFrame(read(X, context), X.index).add_prefix(f"{name} #")
            roles = {other: its for other, its in context.roles.items() if other != name}
            roles |= dict.fromkeys(columns.columns, role)
            if "context" in inspect.signature(function).parameters:
                params["context"] = type(context)(**vars(context) | {"roles": roles})
            X = pd.concat([X.drop(columns=name), columns.astype(float if role == "number" else str)], axis=1)
            return function(*arguments[:place], X, *arguments[place + 1 :], **params)

        return wrapped

    for step, place in (("settle", 0), ("fit", 0), ("predict", 1)):
        if step in script:
            script[step] = wrap(script[step], place)
