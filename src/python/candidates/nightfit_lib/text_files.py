"""Lets a script for tables read a column of paths to text files as a column of text."""

import inspect
from collections.abc import Callable
from typing import Any


def read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(20_000)
    except OSError:
        return ""


def with_texts(function: Callable[..., Any], place: int) -> Callable[..., Any]:
    """The function, given each file's text in place of its path. Its argument at `place` is the table."""

    def wrapped(*arguments: Any, context: Any, **params: Any) -> Any:
        name, X = next(name for name, role in context.roles.items() if role == "file"), arguments[place].copy()
        X[name] = X[name].fillna("").map(read_text)
        if "context" in inspect.signature(function).parameters:
            params["context"] = type(context)(**vars(context) | {"roles": context.roles | {name: "text"}})
        return function(*arguments[:place], X, *arguments[place + 1 :], **params)

    return wrapped


def read_text_files(script: dict[str, Any]) -> None:
    """Wraps the functions among a script's globals."""
    for step, place in (("settle", 0), ("fit", 0), ("predict", 1)):
        if step in script:
            script[step] = with_texts(script[step], place)
