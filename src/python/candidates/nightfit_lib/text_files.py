"""Lets a script for tables read a column of paths to text files as a column of text."""

from typing import Any

from nightfit_lib.file_vectors import file_column, replace_files


def read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(20_000)
    except OSError:
        return ""


def read_text_files(script: dict[str, Any]) -> None:
    replace_files(script, lambda X, context: X[file_column(context)].fillna("").map(read_text).to_numpy(), "text")
