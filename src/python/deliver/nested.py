"""Reads JSON tables, and cells that hold lists, vectors or objects, as json.ts, lists.ts and vectors.ts do."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

IS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
BRACKETED = re.compile(r"""\[.*\]|\{(?!\s*("[^"]*"|'[^']*')\s*:).*\}""", re.DOTALL)
ITEM = re.compile(
    r"""u?(?:"([^"\\]*(?:\\.[^"\\]*)*)"|'([^'\\]*(?:\\.[^'\\]*)*)')(\s*:)?|([^\s,\[\]{}][^,\[\]{}]*)""", re.DOTALL
)
NUMBERS = re.compile(r"[-+.0-9eE\s]+")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
VECTOR_ITEM = re.compile(r"""[^\s,\[\]"']+""")


def json_table(text: str, wanted: Callable[[Iterable[str]], bool]) -> pd.DataFrame:
    """The rows, with objects still in their cells. `wanted` says whether some names include one of the model's."""
    decoder, gap, at, values = json.JSONDecoder(), re.compile(r"\s*"), 0, []
    while (space := gap.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        values.append(value)
    if len(values) == 1:
        values = values[0] if isinstance(values[0], list) else document_records(values[0], wanted)
    if not all(isinstance(row, dict) for row in values):
        raise ValueError("some of its rows are no objects")
    return pd.DataFrame(values, dtype=object)


def document_records(document: dict[str, Any], wanted: Callable[[Iterable[str]], bool]) -> list[Any]:
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        inner = list({key: None for value in values for key in value})
        by_column = wanted(document) or all(key.isdigit() for key in inner)
        if by_column or (not wanted(inner) and 1 < len(values) <= len(inner)):
            return [{name: column.get(row) for name, column in document.items()} for row in inner]
        if len(values) > 1 or wanted(inner):
            return [{"id": key} | row for key, row in document.items()]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, columns), row, strict=False)) for row in data]
    if len(values) > 1 and all(isinstance(one, list) and len(one) == len(values[0]) for one in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    tables = [one for one in values if isinstance(one, list) and one and all(isinstance(row, dict) for row in one)]
    return tables[0] if len(tables) == 1 and not wanted(document) else [document]


def spelled(cell: Any) -> str:
    """A cell as a file has it."""
    if isinstance(cell, (list, tuple, set, frozenset, dict, np.ndarray)):
        return json.dumps(cell, ensure_ascii=False, separators=(",", ":"), default=plain)
    return str(cell)


def plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    return list(value) if isinstance(value, (set, frozenset)) else str(value)


def inner_column(frame: pd.DataFrame, name: str) -> pd.Series[Any] | None:
    """The column `address.city`, out of the objects in the column `address`."""

    def inside(cell: Any, path: str) -> Any:
        if not isinstance(cell, dict):
            return None
        deeper = (inside(cell[key], path[len(key) + 1 :]) for key in cell if path.startswith(f"{key}."))
        return cell[path] if path in cell else next((one for one in deeper if one is not None), None)

    for place, outer in enumerate(frame.columns):
        cells = frame.iloc[:, place] if name.startswith(f"{outer}.") else None
        if cells is not None and (cells.isna().all() or any(isinstance(cell, dict) for cell in cells)):
            return pd.Series([inside(cell, name[len(outer) + 1 :]) for cell in cells], dtype=object)
    return None


def vector_columns(column: pd.Series[Any], length: int) -> pd.DataFrame | None:
    """A column for each of the numbers in a cell. None if a cell has another count of them."""
    rows = []
    for cell in map(spelled, column):
        items = VECTOR_ITEM.findall(cell)
        if len(items) != length and len(items) > ("[" not in cell):
            return None
        rows.append(items if len(items) == length else [None] * length)
    return pd.DataFrame(rows, columns=range(length), dtype=object)


def bracketed_items(cell: str) -> list[str] | None:
    if not BRACKETED.fullmatch(cell):
        return None
    items = []
    for double, single, colon, bare in ITEM.findall(cell):
        word = bare.strip()
        if NUMBERS.fullmatch(word):
            items += word.split()
        elif word:
            items.append(word.lower() if word in ("True", "False") else word)
        elif not colon:
            items.append(unescaped(double or single))
    return items


def unescaped(text: str) -> str:
    units = ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else ESCAPES.get(m[1], m[1]), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_list(cell: str, separator: str | None, parse_text: Callable[[str], str | None]) -> str | None:
    """A JSON list of the distinct items, in JavaScript's order."""
    items = bracketed_items(cell)
    if items is None:
        items = cell.split(separator) if separator else [cell]
    distinct = {re.sub(r"^(-?[0-9]+)\.0+$", r"\1", text) for text in map(parse_text, items) if text}
    return spelled(sorted(distinct, key=lambda item: item.encode("utf-16-be"))) if distinct else None
