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
import os
import pickle
import re
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).absolute().with_name("machinery")))
from cells import PLAIN, Unreadable, folded
from contract import SCRIPT, Floats, load_script, predictions, time_of, typed
from locate import files_under, loose
from recipe import Recipe
from related import Tables
from rows_file import read_file, read_joins, run_command

# As `hasIdName` of src/data/table/names.ts.
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_]))|[a-z]I[dD]$|^[A-Z]ID$"
    r"|(?i:^(row|user|customer|passenger|patient|record|sample|order|client|product|item|account|employee)id$)"
)


def load_member(folder: Path) -> tuple[ModuleType, Any]:
    module = load_script(folder / SCRIPT)
    with (folder / "model.pkl").open("rb") as file:
        return module, pickle.load(file)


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


class Model(Recipe):
    def __init__(
        self,
        folder: str | Path = Path(__file__).parent,
        cache: Path | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        super().__init__(folder, device, threads)
        self.cache = cache
        self.labels = typed_labels(self.facts["schema"])
        self.members = [(one["weight"], *load_member(self.folder / one["folder"])) for one in self.facts["members"]]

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
        cells, related = self.read(frame, Path(folder), decimal, date_order, table, tables or {})
        if self.forecast:
            warn_of_reach(typed(cells, self.roles)[self.forecast.time], self.forecast)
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
        parts = []
        self.use_library()
        with tempfile.TemporaryDirectory() as scratch:
            context = self.context(self.cache or Path(scratch), tables or self.tables)
            for weight, module, model in self.members:
                sys.modules["script"] = module
                parts.append(weight * predictions(module, model, X.copy(), context))
        blended: Floats = np.sum(parts, axis=0)
        return blended


def naming_columns(frame: pd.DataFrame, model: Model) -> pd.DataFrame:
    """What tells the rows apart, as the file has it: the id, a forecast's series and time, and the files' paths."""
    schema = model.facts["schema"]
    names = {folded(name): name for name in frame.columns}
    known = {folded(name) for name in [*model.roles, *schema.get("targets", [schema["target"]])]}
    ids = [schema.get("id") or "", *(one["of"] for one in schema.get("layout") or () if one["holds"] == "copy")]
    if not any(name and folded(name) in names for name in ids):
        ids = [name for name in frame.columns if ID_NAME.search(str(name)) and folded(name) not in known][:1]
    keys = [*model.forecast.series, model.forecast.time] if model.forecast else []
    kept = [names[folded(name)] for name in [*ids, *keys, *model.paths] if name and folded(name) in names]
    return frame[list(dict.fromkeys(kept))]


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
    tables = read_joins(model.tables, arguments.join, arguments.encoding)
    result = model.predict(frame, folder, arguments.decimal, arguments.date_order, rows.name.partition(".")[0], tables)
    result = pd.concat([naming_columns(frame, model).drop(columns=result.columns, errors="ignore"), result], axis=1)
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
    run_command(parser, predict_file)


if __name__ == "__main__":
    main()
