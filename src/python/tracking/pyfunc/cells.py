"""Reads names and cells as the training file spelled them. `nightfit predict` does the same in src/task/table/."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from typing import Any

import pandas as pd

Feature = dict[str, str]
PLAIN = str.maketrans("\u2212", "-", "$€£¥₹%")
FLAGS = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}
YEAR_LAST = re.compile(r"((?:[^\s/.,-]+[\s/.,-]+){2})(\d{4}|\d\d)(?!\d)(.*)")


def cleaned(frame: pd.DataFrame, features: list[Feature]) -> pd.DataFrame:
    """A column that is absent stays so, for the model to name."""
    loose = {folded(str(name)): name for name in frame.columns}
    columns = {}
    for feature in features:
        name = feature["name"]
        given = name if name in frame.columns else loose.get(folded(name))
        if given is not None:
            columns[name] = column(frame[given].reset_index(drop=True), feature)
        elif re.fullmatch(r"Unnamed: \d+", name):
            columns[name] = pd.Series([None] * len(frame), dtype=object)
    return pd.DataFrame(columns, index=range(len(frame))).set_axis(frame.index)


def folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).lower())


def column(cells: pd.Series[Any], feature: Feature) -> pd.Series[Any]:
    role = feature["role"]
    if role == "date" and pd.api.types.is_numeric_dtype(cells):
        cells = cells.map(str, na_action="ignore")
    elif cells.dtype.kind != "O":
        return cells
    read = {"number": number, "date": date}.get(role, text)
    known = {cell: read(cell.strip(), feature) for cell in cells.unique() if isinstance(cell, str)}
    return pd.Series([known.get(cell, cell) for cell in cells], dtype=object)


def text(cell: str, feature: Feature) -> str | None:
    return (cell if feature["role"] == "file" else unicodedata.normalize("NFC", cell.replace("\xa0", " "))) or None


def number(cell: str, feature: Feature) -> float | None:
    if feature["format"] == "flag" and cell.lower() in FLAGS:
        return FLAGS[cell.lower()]
    bare = unicodedata.normalize("NFKC", cell.replace(feature.get("unit", ""), "")).translate(PLAIN).strip()
    bare = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", bare)
    # The other decimal mark counts only where the training file's cannot be meant.
    for group, mark in (".,", ",.") if feature["format"] == "comma" else (",.", ".,"):
        gap = f"[{group} '\u2019]"
        if re.fullmatch(rf"[-+]?(\d*|[1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?", bare):
            with suppress(ValueError):
                return float(re.sub(gap, "", bare).replace(",", "."))
    return None


def date(cell: str, feature: Feature) -> Any:
    if re.fullmatch(r"[1-6]\d{4}([.,]\d+)?", cell):  # a spreadsheet's day number
        return pd.Timestamp("1899-12-30", tz="UTC") + pd.Timedelta(round(86400 * float(cell.replace(",", "."))), "s")
    if re.match(r"\d{4}[-/.]", cell):
        return pd.to_datetime(cell, errors="coerce", utc=True)
    if not (found := YEAR_LAST.fullmatch(cell)):
        return None
    day, year, time = found.groups()
    century = "" if len(year) == 4 else "19" if year >= "69" else "20"
    dayfirst = feature["format"] == "dmy" or bool(re.match(r"\d+\.\d", cell))
    return pd.to_datetime(day + century + year + time, errors="coerce", utc=True, format="mixed", dayfirst=dayfirst)
