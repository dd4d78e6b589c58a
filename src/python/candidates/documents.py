"""Goes after a candidate's own code, where the column of paths holds text files."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any


def read_document(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(20_000)
    except OSError:
        return ""


def reading_documents(function: Callable[..., Any], place: int) -> Callable[..., Any]:
    """The function, given each file's text in place of its path. Its argument at `place` is the table."""

    def wrapped(*arguments: Any, context: Any, **params: Any) -> Any:
        name, X = next(name for name, role in context.roles.items() if role == "file"), arguments[place].copy()
        X[name] = X[name].fillna("").map(read_document)
        if "context" in inspect.signature(function).parameters:
            params["context"] = dataclasses.replace(context, roles=context.roles | {name: "text"})
        return function(*arguments[:place], X, *arguments[place + 1 :], **params)

    return wrapped


for step, place in (("settle", 0), ("fit", 0), ("predict", 1)):
    if step in globals():
        globals()[step] = reading_documents(globals()[step], place)
