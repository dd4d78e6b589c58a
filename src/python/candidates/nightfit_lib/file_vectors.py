"""Turns a column of paths into numbers, each file once on a host."""

import functools
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from nightfit_lib.embedding_cache import EmbeddingCache, Encode
from nightfit_lib.features import Array
from nightfit_lib.wrapping import Script, Step, wrap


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


def replace_files(script: Script, read: Callable[[pd.DataFrame, Any], Array], role: str) -> None:
    """Ends a script for tables, which then gets what `read` makes of the paths."""

    def replaced(context: Any, X: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
        name = file_column(context)
        columns = pd.DataFrame(read(X, context), X.index).add_prefix(f"{name} #")
        roles = {other: its for other, its in context.roles.items() if other != name}
        X = pd.concat([X.drop(columns=name), columns.astype(float if role == "number" else str)], axis=1)
        return replace(context, roles=roles | dict.fromkeys(columns.columns, role)), X

    def train(inner: Step, context: Any, X: pd.DataFrame, y: Array, /, **params: Any) -> Any:
        return inner(*replaced(context, X), y, **params)

    def predict(inner: Step, context: Any, model: Any, X: pd.DataFrame) -> Any:
        context, X = replaced(context, X)
        return inner(context, model, X)

    wrap(script, settle=train, fit=train, predict=predict)
