"""Reads a new training file for a recipe: its features, targets, weights, groups and order."""

from __future__ import annotations

import argparse
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from cells import (
    MISSING,
    MONTHS,
    Feature,
    Unreadable,
    category_parser,
    parse_date,
    parse_number,
    pick,
    plain_code,
    read_cells,
    say,
    some,
)
from contract import Floats, forecast_in, time_of, typed
from locate import files_under
from nested import spelled
from numpy.typing import NDArray
from recipe import Recipe
from related import Tables
from rows_file import read_file, read_joins

FEWEST_ROWS = 10
MOST_CATEGORIES = 100_000


@dataclass
class Rows:
    X: pd.DataFrame
    y: NDArray[Any]
    extras: dict[str, Any]
    """The context's weights, groups and order, where the recipe has them."""
    tables: Tables


def read_training(recipe: Recipe, arguments: argparse.Namespace) -> Rows:
    """Shuffled, or in order under a split by time. The recipe learns of new categories, and of a forecast's new end."""
    path, schema, training = arguments.rows, recipe.facts["schema"], recipe.facts["training"]
    if path.is_dir():
        frame, folder = class_folders(path, recipe), path
    else:
        frame, folder = read_file(path, schema, arguments.encoding, arguments.separator, arguments.header), path.parent
    file = Columns(frame, arguments.decimal, arguments.date_order)
    y = read_targets(file, schema)
    add_categories(frame, schema["features"])
    joins = read_joins(recipe.tables, arguments.join, arguments.encoding)
    cells, tables = recipe.read(frame, folder, file.decimal, file.date_order, "train", joins)
    X = typed(cells, recipe.roles, folder)

    lacking: dict[str, Any] = {"no target": np.isnan(y).any(axis=1)}
    for name in recipe.paths:
        X[name] = X[name].where(X[name].map(lambda path: isinstance(path, str) and os.path.isfile(path)).astype(bool))
        if "fallback" in recipe.facts or X[name].isna().all():
            lacking["no file"] = X[name].isna().to_numpy()
    if recipe.forecast:
        lacking["no time"] = X[recipe.forecast.time].isna().to_numpy()
    if "weight" in schema:
        weights = file.numbers(schema["weight"])
        if not (weights[~lacking["no target"]] >= 0).all():
            raise Unreadable(f'The weights in "{schema["weight"]}" must be 0 or more in every row that has a target.')
        lacking["a weight of 0"] = weights == 0
    elif schema.get("custom", {}).get("weighs"):
        say(f"The night took the rows' weights from {schema['metric']}. Here all rows count alike.")
    rows = usable_rows(lacking, y)

    extras: dict[str, Any] = {}
    if training["order"]:
        order = ranks(
            X[name] if recipe.roles.get(name) in ("number", "date") else file.times(name) for name in training["order"]
        )
        rows = rows[np.argsort(order[rows], kind="stable")]
        extras["order"] = order[rows]
    if "group" in training:
        groups = pd.factorize(file.texts(training["group"]).map(plain_code, na_action="ignore").take(rows))[0]
        extras["groups"] = np.where(groups < 0, groups.max() + np.cumsum(groups < 0), groups)
    if "weight" in schema:
        extras["weights"] = weights[rows] / weights[rows].mean()
    X, y = X.take(rows).reset_index(drop=True), y[rows]
    if recipe.forecast:
        schema["forecast"] |= new_reach(recipe.forecast, X)
        recipe.forecast = forecast_in(schema)
    return Rows(
        X, (y if "several" in schema else y[:, 0]).astype(np.int64 if recipe.classes else np.float64), extras, tables
    )


def usable_rows(lacking: dict[str, NDArray[np.bool_]], y: Floats) -> NDArray[np.intp]:
    for what, which in lacking.items():
        if which.any():
            say(f"Left out {which.sum():,} of the {len(y):,} rows, with {what}.")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.any(list(lacking.values()), axis=0)))
    if len(rows) < FEWEST_ROWS:
        raise Unreadable(f"Only {len(rows)} of the rows can be trained on. Give at least {FEWEST_ROWS}.")
    if not np.ptp(y[rows], axis=0).any():
        raise Unreadable("The target is the same in every row, so there is nothing to learn.")
    return rows


def class_folders(folder: Path, recipe: Recipe) -> pd.DataFrame:
    if not recipe.paths:
        raise Unreadable(f"{folder} is a folder. Give a CSV, JSON or Parquet file.")
    paths = [path for path in files_under(folder) if "/" in path]
    labels = [path.partition("/")[0] for path in paths]
    return pd.DataFrame({recipe.paths[0]: paths, recipe.facts["schema"]["target"]: labels}, dtype=object)


@dataclass
class Columns:
    """Those of the file that are no features, and so have no record of how they are read."""

    frame: pd.DataFrame
    decimal: str | None
    date_order: str | None

    def texts(self, name: str) -> pd.Series[Any]:
        (column,) = pick(self.frame, [{"name": name}])
        cells = zip(column, column.isna(), strict=True)
        return pd.Series([None if blank else spelled(cell).strip() or None for cell, blank in cells], dtype=object)

    def read(self, name: str, role: str, form: str) -> pd.Series[Any]:
        return read_cells(self.frame, [{"name": name, "role": role, "format": form}], self.decimal, self.date_order)[
            name
        ]

    def numbers(self, name: str) -> Floats:
        values = self.read(name, "number", "point").to_numpy(float)
        return np.where(np.isfinite(values), values, np.nan)

    def times(self, name: str) -> pd.Series[Any]:
        """Numbers, dates or the names of months, by what most cells are. Anything else is in the order of its text."""
        texts = self.texts(name)
        sample = [cell for cell in texts.dropna().unique()[:1000] if cell.lower() not in MISSING]
        if 2 * sum(parse_number(cell, {"format": "point"}) is not None for cell in sample) > len(sample):
            return pd.Series(self.numbers(name))
        if 2 * sum(parse_date(cell, "dmy") is not None for cell in sample) > len(sample):
            return self.read(name, "date", "ymd")
        months = {month[:3]: number for number, month in enumerate(MONTHS)}
        return texts.str[:3].str.lower().map(months) if all(cell[:3].lower() in months for cell in sample) else texts

    def classes(self, name: str, classes: list[str]) -> Floats:
        texts, parse = self.texts(name), category_parser({"categories": classes})
        spellings = {cell: cell if cell in classes else parse(cell)[0] for cell in texts.dropna().unique()}
        if new := [
            cell for cell, one in spellings.items() if one not in (None, *classes) and cell.lower() not in MISSING
        ]:
            raise Unreadable(
                f'The target "{name}" holds {some(new)}, and this model knows only {some(classes, 8)}. '
                "Remove those rows, or search anew with nightfit run --from."
            )
        numbers = {label: number for number, label in enumerate(classes)}
        return np.array([numbers.get(spellings.get(cell) or "", np.nan) for cell in texts], dtype=float)


def read_targets(file: Columns, schema: dict[str, Any]) -> Floats:
    """A column for each target, of values or class numbers, with NaN for a blank."""
    if "targets" in schema and "several" not in schema:  # a column of 0 and 1 for each class
        flags = np.column_stack([file.read(name, "number", "flag") == 1 for name in schema["classes"]])
        return np.where(flags.sum(axis=1) == 1, flags.argmax(axis=1), np.nan)[:, None]
    targets = schema.get("several", [{"name": schema["target"], "classes": schema["classes"]}])
    y = np.column_stack(
        [file.classes(one["name"], one["classes"]) if one["classes"] else file.numbers(one["name"]) for one in targets]
    )
    if schema["metric"] == "rmsle" and (y < 0).any():
        raise Unreadable("The target has negative values, and this model learns its logarithm.")
    return y


def add_categories(frame: pd.DataFrame, features: list[Feature]) -> None:
    """Records each new category in its commonest spelling, so that every later reading gives it that one."""
    categorical = [one for one in features if "categories" in one and "from" not in one]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cells = read_cells(frame, categorical)
    for feature in categorical:
        known = feature["categories"]
        new = cells[feature["name"]].value_counts().index.difference([*known, feature.get("blank")], sort=False)
        spellings = {plain_code(cell).lower(): cell for cell in reversed(new)}
        feature["categories"] = [*known, *reversed(spellings.values())][:MOST_CATEGORIES]


def ranks(columns: Iterable[pd.Series[Any]]) -> NDArray[np.int64]:
    """Equal times have equal ranks, and a blank is the earliest."""
    codes = np.column_stack([pd.factorize(column, sort=True)[0] for column in columns])
    return np.unique(codes, axis=0, return_inverse=True)[1].reshape(-1).astype(np.int64)


def new_reach(forecast: SimpleNamespace, X: pd.DataFrame) -> dict[str, float]:
    """The `end` and `until` of a forecast from this history, as in `timeAfter` of src/problem/forecast/spacing.ts."""
    keys = [forecast.time, *forecast.series]
    if (repeats := X.duplicated(keys).sum()) > 0.01 * len(X):
        raise Unreadable(f"{repeats:,} rows repeat another's {some(keys, 8)}. Give one row for each series and time.")
    end, ahead = X[forecast.time].max(), forecast.horizon * forecast.every
    if end < time_of(forecast, forecast.end):
        say(f"This history ends at {end}, earlier than the model's did.")
    if forecast.step == "step":
        return {"end": float(end), "until": float(end + ahead)}
    if forecast.step == "month":
        until = end + pd.DateOffset(months=ahead) + pd.offsets.MonthEnd(0)
    elif forecast.step == "business day":
        until = end + pd.offsets.BDay(ahead)
    else:
        until = end + pd.Timedelta(**{f"{forecast.step}s": ahead})
    return {"end": round(1000 * end.timestamp()), "until": round(1000 * until.timestamp())}
