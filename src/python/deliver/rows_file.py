"""Reads a file of rows into a frame of cells, as they are spelled."""

from __future__ import annotations

import argparse
import csv
import io
import re
import sys
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from cells import PLAIN, Unreadable, folded
from contract import read_parquet
from joins import name_tables
from nested import IS_JSON, json_table
from related import Tables


def run_command(parser: argparse.ArgumentParser, command: Callable[[argparse.Namespace], None]) -> None:
    """Runs predict.py or train.py with the options that they share. A bad file ends it with one line."""
    parser.add_argument("--join", type=Path, action="append", default=[], help="a newer related table")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--separator")
    parser.add_argument("--no-header", dest="header", action="store_false")
    parser.add_argument("--decimal", choices=["point", "comma"])
    parser.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
    warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
    try:
        command(parser.parse_args())
    except (Unreadable, OSError) as error:
        sys.exit(str(error))


def read_joins(tables: Tables, paths: list[Path], encoding: str) -> dict[str, pd.DataFrame]:
    """The files of --join, by the names of the tables whose places they take."""
    columns = {"features": [column for one in tables.related for column in one["columns"]], "target": ""}
    return name_tables(tables, ((path, read_file(path, columns, encoding)) for path in paths))


def read_file(
    path: Path, schema: dict[str, Any], encoding: str, separator: str | None = None, header: bool = True
) -> pd.DataFrame:
    if path.suffix.lower() in (".parquet", ".pq"):
        return read_parquet(path)
    return read_csv(path, schema, encoding, separator, header)


def read_csv(path: Path, schema: dict[str, Any], encoding: str, separator: str | None, header: bool) -> pd.DataFrame:
    """CSV or JSON. The header and the separator are those that give the most of the model's columns."""
    try:
        text = path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise Unreadable(
            f"{path} is not {encoding} text. Add --encoding, such as cp1252 or utf-16. "
            "A workbook or an archive needs nightfit predict."
        ) from None
    needed = schema["features"] + [column for one in schema.get("related", ()) for column in one["ours"]]
    wanted = {folded(one["item"]["of"] if "item" in one else one["name"]) for one in needed}
    if IS_JSON.match(text):
        try:
            return json_table(text, lambda names: not wanted.isdisjoint(map(folded, names)))
        except ValueError as error:
            raise Unreadable(f"{path} cannot be read as JSON: {error}.") from None
    csv.field_size_limit(2**31 - 1)
    separators = [{"tab": "\t", "\\t": "\t"}.get(separator, separator)] if separator else list(",;\t|")
    starts = [
        (len(wanted.intersection(map(folded, row))) if header else len(row), -line, -rank, one)
        for rank, one in enumerate(separators)
        for line, row in enumerate(islice(csv.reader(io.StringIO(text[:1_000_000], None), delimiter=one), 60))
        if header or line == 0
    ]
    _, above, _, separator = max(starts, default=(0, 0, 0, ","))
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, strict=True)
    rows: list[list[str]] = []
    end = 0
    try:
        for place, row in enumerate(reader):
            start, end = end, reader.line_num
            if place < -above or (header and rows and repeats_header(row, rows[0])):
                continue
            if end - start > 1 and swallows_rows(lines[start:end], len(row), separator):
                raise Unreadable(
                    f"Line {start + 1} of {path} opens a quote that its row never closes. Close it, or remove it."
                )
            if rows and "".join(row[len(rows[0]) :]).strip():
                raise csv.Error("it has more cells than the header")
            if row and ("".join(row).strip() or len(rows[0] if rows else row) == 1):
                rows.append(row)
    except csv.Error as error:
        raise Unreadable(
            f"Line {reader.line_num} of {path} cannot be read: {error}. Check the quotes up to there."
        ) from None
    if not rows:
        raise Unreadable(f"{path} is empty.")
    while len(rows) > 2 and is_footer(rows):
        warnings.warn(f"Left out a last line of {path} as a note or totals: {' '.join(rows.pop())[:60]}", stacklevel=1)
    width = len(rows[0])
    body = [(row + [""] * (width - len(row)))[:width] for row in rows[int(header) :]]
    unasked = schema.get("targets", [schema["target"]]) + ([schema["weight"]] if "weight" in schema else [])
    lacking = schema.get("width", 0) - width
    names = told_apart(rows[0]) if header else [str(number + 1) for number in range(width + len(unasked))]
    if not header and 0 < lacking <= len(unasked):
        names = [name for name in names if name not in unasked[:lacking]]
    frame = pd.DataFrame(body, columns=names[:width], dtype=object)
    frame.attrs["separator"] = separator
    return frame


def repeats_header(row: list[str], header: list[str]) -> bool:
    """Files that were joined end to end each bring their header, and perhaps a byte order mark before it."""
    cells = row + [""] * (len(header) - len(row))
    return all(cell.strip('\ufeff" ') == name.strip('" ') for cell, name in zip(cells, header, strict=False))


def swallows_rows(lines: list[str], width: int, separator: str) -> bool:
    """Whether a row of several lines is really several rows, as `swallowsRows` of delimited.ts judges it."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines]
    if width == 1 or any(len(row) != width for row in rows):
        return False
    # Prose can have the right count of commas by chance, but hardly a number at one place in each line.
    alike = any(all(re.fullmatch(r" ?[\d.-]+", row[place]) for row in rows) for place in range(width))
    return alike or len(lines) + width > 10


def is_footer(rows: list[list[str]]) -> bool:
    """Whether the last row is a line of words without the others' separators, or a Total below a column of numbers."""
    first = rows[-1][0].strip()
    if len(rows[-1]) == 1 < len(rows[0]):
        return not PLAIN.fullmatch(first)
    return first.lower().rstrip("s:") == "total" and all(PLAIN.fullmatch(row[0]) for row in rows[1:-1])


def told_apart(header: list[str]) -> list[str]:
    """Blank and repeated names as pandas gives them: Unnamed: 3, and amount, amount.1."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header):
        name = cell.strip() or f"Unnamed: {place}"
        numbered = (f"{name}.{count}" for count in range(1, len(header) + 1))
        names[next(one for one in numbered if one not in names and one not in header) if name in names else name] = None
    return list(names)
