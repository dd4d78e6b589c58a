"""Reads a frame's cells as training settled that they are read, by the record of each column in model.json.

nightfit reads files by the same rules, in numbers.ts, dates.ts, categories.ts and notation.ts of src/data/table/.
"""

from __future__ import annotations

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from nested import inner_column, parse_list, spelled, vector_columns

Feature = dict[str, Any]

# What pandas reads as NaN, and what else is missing among numbers and dates.
BLANKS = {
    *("", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>"),
    *("#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
}
MISSING = {
    *(mark.lower() for mark in BLANKS),
    *("n.a.", "nat", "nil", "missing", "unknown", "\\n", "?", "-", "--", "\u2013", "\u2014", "."),
    *("inf", "+inf", "-inf", "infinity", "-infinity", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
NUMBER = {
    name: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}})"
        rf"([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d{{1,3}})?",
        re.IGNORECASE | re.ASCII,
    )
    for name, group, mark in (("point", ",", "."), ("comma", ".", ","))
}
PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE | re.ASCII)
WHOLE = re.compile(r"([-+]?\d{1,30})(\.0*)?", re.ASCII)
DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?:\s?([ap])m)?)?")
PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{PART}([-/., ]+){PART}[-/., ]+(\d{{4}}|\d\d?)"
    r"(?:[t ,]+(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?\s?(?:([ap])m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?)?"
)
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WAYS = ("point", "comma", "dmy", "mdy")
MANY_ROWS = 20


class Unreadable(ValueError):
    """The rows cannot be read as the training file was. The message names the column and the fix."""


def read_cells(
    frame: pd.DataFrame, features: list[Feature], decimal: str | None = None, date_order: str | None = None
) -> pd.DataFrame:
    """The features' columns as numbers, dates and strings. The options settle cells that read two ways."""
    if decimal not in (None, "point", "comma") or date_order not in (None, "dmy", "mdy", "ymd"):
        raise ValueError('decimal is "point" or "comma", and date_order is "dmy", "mdy" or "ymd".')
    columns = [Column(feature, cells) for feature, cells in zip(features, pick(frame, features), strict=True)]
    proofs: dict[str | None, set[str]] = {}
    for column in columns:
        proofs.setdefault(column.feature.get("format"), set()).update(filter(None, [column.proof]))
    asked = {"number": decimal, "date": date_order}
    read = {}
    for column in columns:
        feature = column.feature
        form = column.format(asked.get(feature["role"]), proofs[feature.get("format")], frame.attrs.get("separator"))
        read[feature["name"]] = column.read(form)
    check_empty([feature for feature in features if pd.isna(read[feature["name"]]).all()], len(frame))
    return pd.DataFrame(read, index=range(len(frame)))


def check_empty(features: list[Feature], rows: int) -> None:
    """Refuses many rows that all lack what training nearly always had. `features` are those with no value here."""
    empty = {one["name"]: one.get("dense") for one in features if not re.fullmatch(r"Unnamed: \d+", one["name"])}
    dense = [name for name in empty if empty[name]]
    if dense and rows >= MANY_ROWS:
        raise Unreadable(
            f"The table has no values at all in {some(dense, 8)}, which the training file nearly always has. "
            "Fill in what is missing, or train with --drop."
        )
    if rows and (told := list(empty) if rows >= MANY_ROWS else dense):
        say(f"The table has no values at all in {some(told, 8)}.")


def folded(name: object) -> str:
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", str(name)).lower())


def pick(frame: pd.DataFrame, features: list[Feature]) -> list[pd.Series[Any]]:
    """Each feature's column: the one of its name, or the only one that matches it up to case and spaces."""
    places: dict[tuple[str, bool], list[int]] = {}
    for place, name in enumerate(frame.columns):
        for key in ((str(name), True), (folded(name), False)):
            places.setdefault(key, []).append(place)

    def find(name: str) -> pd.Series[Any] | None:
        found = places.get((name, True)) or places.get((folded(name), False), [])
        return frame.iloc[:, found[0]] if len(found) == 1 else inner_column(frame, name)

    @cache
    def spread(name: str, length: int) -> pd.DataFrame | None:
        if (packed := find(name)) is None:
            return None
        if (columns := vector_columns(packed, length)) is None:
            raise Unreadable(f'A cell of "{name}" is no list of {length} numbers, as those in training are.')
        return columns

    picked, absent = [], []
    for name, item in ((feature["name"], feature.get("item")) for feature in features):
        if item and (name, True) not in places and (columns := spread(item["of"], item["length"])) is not None:
            picked.append(columns[item["at"]])
        elif (column := find(name)) is not None:
            picked.append(column)
        elif re.fullmatch(r"Unnamed: \d+", name):  # what spilled from a neighbour
            picked.append(pd.Series([None] * len(frame), dtype=object))
        else:
            absent.append(name)
    if absent:
        raise Unreadable(f"The table has no single column for {some(absent, 8)}, which the training file has.")
    return picked


def some(cells: Iterable[object], most: int = 3) -> str:
    return ", ".join(f'"{str(cell)[:60]}"' for cell in list(cells)[:most])


class Column:
    """A column's distinct cells, and what they show of its decimal mark or its order of day and month."""

    def __init__(self, feature: Feature, column: pd.Series[Any]) -> None:
        self.feature, self.name, role = feature, feature["name"], feature["role"]
        self.ready: Any = None
        self.ambiguous: list[str] = []
        self.proof: str | None = None
        plain = role == "number" and feature["format"] != "duration" and "largest" not in feature
        if plain and str(column.dtype).lower() in ("float64", "int64"):
            self.ready = column.to_numpy(dtype=float, na_value=np.nan)
            self.check_thousands()
            return
        # As text where pandas would take True for 1, or give a float32 digits that its file never had.
        if column.dtype == object or str(column.dtype).lower() == "float32":
            keeps = (float,) if role == "number" and column.dtype == object else ()
            cells = zip(column.array, column.isna(), strict=True)
            texts = [None if na else c if isinstance(c, keeps) else spelled(c) for c, na in cells]
            column = pd.Series(texts, dtype=object)
        self.codes, distinct = pd.factorize(column)
        self.stored = column.dtype.kind in "fiu"
        self.cells = [cell if role == "number" and isinstance(cell, float) else str(cell) for cell in distinct]
        if role == "category" and column.dtype.kind == "f" and (column.abs() >= 2**53).any():
            raise Unreadable(f'Column "{self.name}" holds long codes as floats, which lose digits. Read it as str.')
        if role == "date" or feature.get("format") in WAYS:
            self.weigh()

    def check_thousands(self) -> None:
        if self.feature["format"] == "comma" and self.feature.get("marks") == "." and (self.ready % 1 > 0).any():
            raise Unreadable(
                f'In column "{self.name}" of the training file 1.234 is over a thousand, and here it has decimals. '
                'Read the file with dtype=str, or with decimal="," and thousands=".".'
            )

    def weigh(self) -> None:
        texts = [] if self.stored else [cell.strip() for cell in self.cells if isinstance(cell, str)]
        texts = texts[:: 1 + len(texts) // 10_000]
        dated = self.feature["role"] == "date"
        ways = [day_order(cell) if dated else decimal_mark(cell, self.feature.get("unit", "")) for cell in texts]
        self.ambiguous = [cell for cell, way in zip(texts, ways, strict=True) if way == "either"]
        proofs = Counter(way for way in ways if way in WAYS)
        for way, count in proofs.most_common(1):
            self.proof = way if count >= 0.95 * proofs.total() else "mixed"

    def format(self, asked: str | None, others: set[str], separator: str | None) -> str:
        """Training's format. It gives way only to proof, and only for a mark that training never saw."""
        trained: str = self.feature.get("format", "")
        marks, dated = self.feature.get("marks", ""), self.feature["role"] == "date"
        if asked and trained not in ("flag", "duration"):
            return "yymmdd" if asked == "ymd" else self.proof if self.proof in WAYS else asked
        if trained == "yymmdd" or not self.ambiguous:
            return trained
        shown = self.proof or (next(iter(others)) if len(others) == 1 and "mixed" not in others else None)
        if dated:
            used = {"." if re.match(r"\d+\.", cell) else "/" for cell in self.ambiguous}
        else:
            used = {mark for cell in self.ambiguous for mark in ".," if mark in cell}
        known = used <= set(marks)
        if shown in WAYS and not known:
            return str(shown)
        if not shown and not known and dated and used == {"."}:
            return "dmy"
        # Where semicolons have come in place of commas, 7,925 may have come in place of 7.925.
        foreign = not known and (trained, separator, used) in (("point", ";", {","}), ("comma", ",", {"."}))
        if shown == trained if shown else not foreign and trained in WAYS:
            return trained
        doubt = "the day or the month first" if dated else "a decimal mark or a thousands separator"
        fix = "--date-order (date_order=) dmy or mdy" if dated else "--decimal (decimal=) point or comma"
        raise Unreadable(f'{some(self.ambiguous, 1)} in column "{self.name}" may have {doubt}. Add {fix}.')

    def read(self, form: str) -> Any:
        if self.ready is not None:
            return self.ready
        role, strays = self.feature["role"], {}
        parse = cell_parser({**self.feature, "format": form}, self.stored)
        values = []
        for code, cell in enumerate([*self.cells, ""]):  # the last is for the code -1, of a missing cell
            value, stray = parse(cell)
            values.append(value)
            if stray:
                strays[code] = cell
        kinds: dict[str, Any] = {"number": float, "date": "datetime64[us]"}
        column = np.array(values, dtype=kinds.get(role, object))[self.codes]
        count, rows = int(np.isin(self.codes, list(strays)).sum()), len(column)
        shown = some(strays.values())
        if role == "category":
            if count >= 3 and count / rows > 0.1 + 2 * self.feature.get("unseen", 1):
                say(f'{count} of {rows} rows have a category in "{self.name}" that training lacks, such as {shown}.')
        elif count > pd.notna(column).sum():
            kind = "durations" if form == "duration" else "percentages" if "largest" in self.feature else f"{role}s"
            raise Unreadable(f'Column "{self.name}" holds {shown}, where the training file has {kind}.')
        elif count:
            say(f'Cells of "{self.name}" that hold no usable {role} are taken as missing: {count}, such as {shown}.')
        return column


def say(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def cell_parser(feature: Feature, stored: bool) -> Callable[[Any], tuple[Any, bool]]:
    """Gives a cell's value, and whether it is a stray: no number or date, or none of training's categories."""
    role = feature["role"]
    if role == "category" and "categories" not in feature:  # a model of the first release
        return lambda cell: (plain_code(cell) if stored and cell else clean(cell) or None, False)
    if role == "category":
        return category_parser(feature)
    if role == "file":
        return lambda cell: (None if cell.strip().lower() in MISSING else cell, False)
    if "list" in feature:
        return lambda cell: (parse_list(clean(cell), feature["list"].get("separator"), parse_text), False)
    if role == "text":
        return lambda cell: (parse_text(cell), False)

    def parse(raw: str | float) -> tuple[Any, bool]:
        cell = str(raw).strip()
        if cell.lower() in MISSING or cell in feature.get("missing", ()):
            return None, False
        if role == "date":
            moment = parse_date(cell, feature["format"])
            return moment, moment is None
        typed = (stored or isinstance(raw, float)) and feature["format"] == "comma"
        number = parse_number(cell, {**feature, "format": "point"} if typed else feature)
        return number, number is None

    return parse


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\ufeff").replace("\xa0", " "))


def parse_text(cell: str) -> str | None:
    return None if clean(cell) in BLANKS else clean(cell)


def plain_code(word: str) -> str:
    """One spelling for 7, 007 and 7.0, with no full-width letters, invisible characters or final full stop."""
    cell = re.sub(r"[\0\u200b]|(?<=[^.]{2})\.$", "", unicodedata.normalize("NFKC", word))
    if whole := WHOLE.fullmatch(cell):
        return str(int(whole[1]))
    return repr(float(cell)).removesuffix(".0") if len(cell) < 30 and PLAIN.fullmatch(cell) else cell


def category_parser(feature: Feature) -> Callable[[str], tuple[str | None, bool]]:
    known = set(feature["categories"])
    alike: dict[str, str] = {}

    def parse(raw: str) -> tuple[str | None, bool]:
        cell = clean(raw)
        if cell in BLANKS:
            return feature.get("blank"), False
        if cell in known:
            return cell, False
        if not alike:
            alike.update({plain_code(one).lower(): one for one in reversed(feature["categories"])})
        if spelling := alike.get(plain_code(cell).lower()):
            return spelling, False
        return plain_code(cell).rjust(feature.get("digits", 0), "0") if WHOLE.fullmatch(cell) else cell, True

    return parse


def undecorated(cell: str, unit: str) -> str:
    text = unicodedata.normalize("NFKC", cell.removesuffix(unit)).replace("\u2212", "-", 1)
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", re.sub(r" ?[$€£¥₹%] ?", "", text).strip())


def decimal_mark(cell: str, unit: str) -> str | None:
    text = undecorated(cell, unit)
    fitting = [name for name, pattern in NUMBER.items() if re.search("[.,]", text) and pattern.fullmatch(text)]
    return "either" if len(fitting) == 2 else next(iter(fitting), None)


def parse_number(cell: str, feature: Feature) -> float | None:
    form, unit, largest = feature["format"], feature.get("unit", ""), feature.get("largest", math.inf)
    if form == "duration":
        return parse_duration(cell)
    if cell.isascii() and largest == math.inf and not (form == "comma" and "." in cell):
        with suppress(ValueError):
            return float(cell.replace(",", ".") if form == "comma" else cell)
    if form == "flag" and cell.lower() in ("true", "t", "yes", "y", "false", "f", "no", "n"):
        return float(cell[0] in "tTyY")
    text = undecorated(cell, unit)
    for mark in ("comma", "point") if form == "comma" else ("point", "comma"):
        if len(cell) <= 400 and NUMBER[mark].fullmatch(text):
            digits = re.sub("[, '\u2019]" if mark == "point" else "[. '\u2019]", "", text).replace(",", ".")
            if not re.search("[%\uff05]", cell):
                return None if abs(float(digits)) > largest else float(digits)
            with suppress(ValueError):
                return float(f"{digits}e-2" if feature.get("fraction") else digits)
    seconds = parse_duration(cell) if unit == "days" else None
    return None if seconds is None else seconds / 86_400


def clock_hours(hour: str, half: str | None) -> int:
    return int(hour) % 12 + 12 * (half == "p") if half else int(hour)


def parse_duration(cell: str) -> float | None:
    if not (parts := DURATION.fullmatch(cell.lower())):
        return None
    days, sign, hour, minutes, seconds, _ = parts.groups("0")
    time = 3600 * clock_hours(hour, parts[6]) + 60 * int(minutes) + float(seconds.replace(",", "."))
    return 86_400 * int(days) + (-time if sign == "-" else time)


def day_order(cell: str) -> str | None:
    parts = re.match(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)", cell)
    if not parts or int(parts[1]) == int(parts[3]) or parse_date(cell, "dmy") is None:
        return None
    return "dmy" if int(parts[1]) > 12 else "mdy" if int(parts[3]) > 12 else "either"


def parse_date(cell: str, order: str) -> datetime | None:
    if re.fullmatch(r"[1-6]\d{4}([.,]\d+)?", cell):  # a spreadsheet's day number
        return datetime(1899, 12, 30) + timedelta(seconds=math.floor(86_400 * float(cell.replace(",", ".")) + 0.5))
    parts = DATE.fullmatch(re.sub(r"^(19|20)\d\d-\d\d$", r"\g<0>-01", cell.lower())) if len(cell) < 60 else None
    if not parts or not (day := year_month_day(parts, order)):
        return None
    hour, minutes, seconds, fraction, _, sign, zone_hours, zone_minutes = parts.groups("0")[4:]
    hours = clock_hours(hour, parts[9])
    offset = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    time = timedelta(0, 3600 * hours + 60 * (int(minutes) - offset) + int(seconds), int(fraction.ljust(6, "0")[:6]))
    with suppress(ValueError, OverflowError):
        return datetime(*day) + time if hours <= 24 else None
    return None


def year_month_day(parts: re.Match[str], order: str) -> tuple[int, int, int] | None:
    def number(part: str) -> int:
        return int(part) if part.isdigit() else next((i + 1 for i, m in enumerate(MONTHS) if m.startswith(part)), 0)

    def century(year: int) -> int:
        return year + (2000 if year < 69 else 1900)

    first, gap, second, last = parts.groups()[:4]
    a, b, c = number(first), number(second), number(last)
    year, named = c if len(last) == 4 else century(c), not (first + second).isdigit()
    if not named and gap not in ("-", "/", "."):
        return None
    if first.isdigit() and len(first) == 4:
        return a, b, c
    if not named and order == "yymmdd" and len(first) == 2 and len(last) <= 2:
        return century(a), b, c
    if len(last) == 1 or (gap == "." and len(parts[0]) < 8):  # 1.2.10 is a version
        return None
    if named:
        return (year, a, b) if second.isdigit() else (year, b, a) if first.isdigit() else None
    if a > 12 or a == b or (b <= 12 and order == "dmy"):
        return year, b, a
    return (year, a, b) if b > 12 or order == "mdy" else None
