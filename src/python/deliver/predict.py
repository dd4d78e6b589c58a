"""Predicts with the model in this folder. It needs only the packages in requirements.txt.

    python predict.py rows.csv predictions.csv
    python predict.py photos/ predictions.csv       (a model of images or other files)
    python predict.py rows.csv predictions.csv --join orders.csv       (with a newer related table)

Or from Python, with this folder on sys.path:

    from predict import Model
    Model().predict(frame)
"""

from __future__ import annotations

import argparse
import csv
import io
import json
import os
import pickle
import re
import sys
import tempfile
import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from cells import PLAIN, Unreadable, folded, read_cells
from contract import (
    LIBRARY,
    SCRIPT,
    Context,
    Floats,
    forecast_in,
    load_script,
    predictions,
    read_parquet,
    time_of,
    typed,
)
from joins import join_tables, name_tables
from locate import files_under, locate, loose
from nested import IS_JSON, json_table
from numpy.typing import NDArray
from related import Tables


def load_member(folder: Path) -> tuple[ModuleType, Any]:
    module = load_script(folder / SCRIPT)
    with (folder / "model.pkl").open("rb") as file:
        return module, pickle.load(file)


def use_library(package: ModuleType) -> None:
    """Each model has its own copy of the library, and another in this process may be of another release."""
    if sys.modules.get(LIBRARY) is not package:
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == LIBRARY]:
            sys.modules.pop(name, None)
        sys.modules[LIBRARY] = package


def answerable(X: pd.DataFrame, facts: dict[str, Any]) -> NDArray[np.bool_]:
    """The rows that the members are asked about: those with their file, unless some training rows had none."""
    if "fallback" not in facts:
        return np.ones(len(X), dtype=bool)
    return np.asarray(X[facts["schema"]["files"]["column"]].notna(), dtype=bool)


def warn_of_reach(times: pd.Series[Any], forecast: SimpleNamespace) -> None:
    end, until = time_of(forecast, forecast.end), time_of(forecast, forecast.until)
    for rows, where in (
        (times <= end, f"inside the history, which ends at {end}, so their answers are no forecasts"),
        (times > until, f"beyond the horizon, which ends at {until}, so the score does not hold for them"),
    ):
        if rows.any():
            warnings.warn(f"{rows.sum()} of the rows lie {where}.", stacklevel=3)


def typed_labels(schema: dict[str, Any]) -> NDArray[Any]:
    """The classes in the type that pandas gives them in the training file."""
    classes: list[str] = schema["classes"]
    if not schema.get("stringLabels"):
        if {label.lower() for label in classes} == {"true", "false"}:
            return np.array([label.lower() == "true" for label in classes])
        if all(PLAIN.fullmatch(label) and not re.match(r"0\d", label) for label in classes):
            numbers = np.array([int(label) if re.fullmatch(r"[-+]?\d+", label) else float(label) for label in classes])
            if len(set(numbers)) == len(classes):
                return numbers
    return np.array(classes, dtype=object)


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


def decide(rule: dict[str, Any], blended: Floats) -> Floats:
    """Each target's value or class's index, and then every class's probability."""
    if rule["kind"] == "each":
        parts = np.split(blended, np.cumsum(rule["widths"])[:-1], axis=1)
        each = [decide(one, flattened(part)) for one, part in zip(rule["rules"], parts, strict=True)]
        return np.hstack([one[:, :1] for one in each] + [one[:, 1:] for one in each])
    if rule["kind"] == "threshold":
        return np.column_stack([blended >= rule["threshold"], 1 - blended, blended])
    if rule["kind"] == "weights":
        return np.column_stack([(blended * rule["weights"]).argmax(axis=1), blended])
    if rule["kind"] == "cuts":
        grades = blended @ np.arange(blended.shape[1])
        return np.column_stack([np.searchsorted(rule["cuts"], grades, side="right"), blended])
    values: Floats = blended * rule.get("scale", 1) + rule.get("shift", 0)
    return (values if rule["floor"] is None else values.clip(rule["floor"])).reshape(-1, 1)


def flattened(matrix: Floats) -> Floats:
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix


class Model:
    def __init__(
        self,
        folder: str | Path = Path(__file__).parent,
        cache: Path | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        folder = Path(folder).absolute()
        self.facts = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        self.classes: list[str] = self.facts["schema"]["classes"]
        self.labels = typed_labels(self.facts["schema"])
        several = self.facts["schema"].get("several", [])
        self.targets = {f"_{one['name']}": one for one in several} or {"": self.facts["schema"]}
        """By what their columns' names have after `prediction` and `probability`."""
        self.roles = {feature["name"]: feature["role"] for feature in self.facts["schema"]["features"]}
        self.paths = [name for name, role in self.roles.items() if role == "file"]
        self.forecast = forecast_in(self.facts["schema"])
        self.tables = Tables(tuple(self.facts["schema"].get("related", ())), folder)
        self.cache, self.device, self.threads = cache, device, threads or os.cpu_count() or 1
        self.library = ModuleType(LIBRARY)
        self.library.__path__ = [str(folder / LIBRARY)]
        use_library(self.library)
        self.members = [(member["weight"], *load_member(folder / member["folder"])) for member in self.facts["members"]]

    def predict(
        self,
        frame: pd.DataFrame,
        folder: str | Path = ".",
        decimal: str | None = None,
        date_order: str | None = None,
        table: str = "test",
        tables: dict[str, pd.DataFrame] | None = None,
    ) -> pd.DataFrame:
        """For each row `prediction`, and `probability_<class>` for each class. Paths start from `folder`.

        Several targets each get `prediction_<target>` and `probability_<target>_<class>`.
        `decimal` ("point", "comma") and `date_order` ("dmy", "mdy", "ymd") are for cells that read two ways.
        `table` is the rows' name: ids look for their files first in a folder that is called so.
        `tables` take the places of the related tables of those names.
        """
        own = [feature for feature in self.facts["schema"]["features"] if "from" not in feature]
        joined, related = join_tables(frame, self.tables, tables or {}, decimal, date_order)
        cells = pd.concat([read_cells(frame, own, decimal, date_order), *joined], axis=1)
        if self.forecast:
            warn_of_reach(typed(cells, self.roles)[self.forecast.time], self.forecast)
        for name in self.paths:
            cells[name] = locate(cells[name], self.facts["schema"]["files"], Path(folder), table)
        answers = self.answers(cells, Path(folder), related)
        chosen = {
            f"prediction{of}": typed_labels(one)[answers[:, j].astype(int)] if one["classes"] else answers[:, j]
            for j, (of, one) in enumerate(self.targets.items())
        }
        names = [f"probability{of}_{name}" for of, one in self.targets.items() for name in one["classes"]]
        chances = dict(zip(names, answers[:, len(chosen) :].T, strict=True))
        if top := self.facts["rule"].get("top"):
            likeliest = (-answers[:, 1:]).argsort(kind="stable")[:, :top]
            chosen["ranking"] = np.array([" ".join(row) for row in np.array(self.classes)[likeliest]])
        return pd.DataFrame(chosen | chances, index=frame.index)

    def answers(self, frame: pd.DataFrame, folder: Path = Path(), tables: Tables | None = None) -> Floats:
        """What `decide` gives for each row of cells already read."""
        X = typed(frame, self.roles, folder)
        if len(X) == 0:
            return np.empty((0, sum(1 + len(one["classes"]) for one in self.targets.values())))
        for name in self.paths:
            found = X[name].map(lambda path: isinstance(path, str) and os.path.isfile(path)).astype(bool)
            if not found.any() and X[name].notna().any():
                raise FileNotFoundError(f"No file in the column {name!r} exists, such as {X[name].dropna().iloc[0]}.")
            if lacking := (X[name].notna() & ~found).sum():
                warnings.warn(f"The file is missing for {lacking} of the rows.", stacklevel=3)
            X[name] = X[name].where(found)
        asked = answerable(X, self.facts)
        if asked.all():
            blended = self.blend(X, tables)
        else:
            blended = flattened(np.tile(self.facts["fallback"], (len(X), 1)).astype(np.float64))
            if asked.any():
                blended[asked] = self.blend(X[asked].reset_index(drop=True), tables)
        return decide(self.facts["rule"], blended)

    def blend(self, X: pd.DataFrame, tables: Tables | None = None) -> Floats:
        metric, loss = self.facts["schema"]["metric"], self.facts.get("loss", Context.loss)
        parts = []
        use_library(self.library)
        with tempfile.TemporaryDirectory() as scratch:
            cache = self.cache or Path(scratch)
            several = {one["name"]: one["classes"] for one in self.facts["schema"].get("several", [])}
            context = Context(0, metric, self.roles, self.threads, self.device, 3600, cache, loss=loss)
            context = context.with_classes(self.classes, several)
            context = replace(context, forecast=self.forecast).with_tables(tables or self.tables)
            for weight, module, model in self.members:
                sys.modules["script"] = module
                parts.append(weight * predictions(module, model, X.copy(), context))
        blended: Floats = np.sum(parts, axis=0)
        return blended


def predict_file(arguments: argparse.Namespace) -> None:
    rows, out = arguments.rows, arguments.out
    if out.resolve() == rows.resolve():
        raise Unreadable(f"The predictions would replace {rows}. Name another file.")
    model = Model(device=arguments.device)
    folder = rows if rows.is_dir() else rows.parent
    if rows.is_dir():
        ending = loose(model.facts["schema"].get("files", {}).get("pattern", "").partition("{}")[2])
        paths = [path for path in files_under(rows) if loose(path).endswith(ending)] or files_under(rows)
        frame = pd.DataFrame({name: paths for name in model.paths})
    else:
        frame = read_file(rows, model.facts["schema"], arguments.encoding, arguments.separator, arguments.header)
    if out.suffix == ".f64":  # how nightfit itself asks, with cells that it has read
        model.answers(frame, folder, replace(model.tables, folder=folder)).astype("<f8").tofile(out)
        return
    columns = {"features": [column for one in model.tables.related for column in one["columns"]], "target": ""}
    tables = name_tables(
        model.tables, ((path, read_file(path, columns, arguments.encoding)) for path in arguments.join)
    )
    result = model.predict(frame, folder, arguments.decimal, arguments.date_order, rows.name.partition(".")[0], tables)
    result = pd.concat([frame.filter(model.paths), result], axis=1)
    if out.suffix == ".parquet":
        result.to_parquet(out, index=False)
        return
    for of, one in model.targets.items():
        if one["classes"]:
            spellings = dict(zip(typed_labels(one).tolist(), one["classes"], strict=True))
            result[f"prediction{of}"] = result[f"prediction{of}"].map(spellings)
    result.to_csv(out, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Predict with the model in this folder.")
    parser.add_argument("rows", type=Path, help="a CSV, JSON or .parquet file, or a folder of files")
    parser.add_argument("out", type=Path, help="a .csv or .parquet file to write")
    parser.add_argument("--join", type=Path, action="append", default=[], help="a newer related table")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--separator")
    parser.add_argument("--no-header", dest="header", action="store_false")
    parser.add_argument("--decimal", choices=["point", "comma"])
    parser.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
    warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
    try:
        predict_file(parser.parse_args())
    except (Unreadable, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
