"""Joins new rows to the related tables, by the SQL in model.json. src/problem/related/new-rows.ts runs the same."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from cells import Unreadable, folded, read_cells, say, some
from related import Tables

# Below these shares of the matches that training would have, new rows are refused or warned of.
REFUSED, WARNED, EXPECTED = 0.2, 0.6, 10


def join_tables(
    frame: pd.DataFrame, tables: Tables, given: Mapping[str, pd.DataFrame], decimal: str | None, date_order: str | None
) -> tuple[list[pd.DataFrame], Tables]:
    """Each table's features for these rows, and the tables with those `given` in their places."""
    if strays := [name for name in given if name not in tables]:
        raise Unreadable(f"The model has no related table {some(strays)}. It has {some(tables, 20) or 'none'}.")

    def cells(of: pd.DataFrame, columns: list[dict[str, Any]]) -> pa.Table:
        read = read_cells(of, columns, decimal, date_order).assign(**{" position": np.arange(len(of))})
        return pa.Table.from_pandas(read, preserve_index=False)

    features = []
    for record in tables.related:
        name, sql = record["name"], record["sql"]
        if name in given:
            prepared = run(sql["prepare"], {"cells": cells(given[name], record["columns"])})
            tables = replace(tables, given=tables.given | {name: prepared})
        inputs = {"asked": cells(frame, record["ours"]), f"related.{name}": tables.whole(name)}
        features.append(run(sql["derive"], inputs).to_pandas())
        check_matches(record, features[-1])
    return features, tables


def run(sql: str, inputs: dict[str, pa.Table]) -> pa.Table:
    import duckdb  # only a model with related tables requires it

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        for name, table in inputs.items():
            db.register(name, table)
        return pa.table(db.sql(sql))


def check_matches(record: dict[str, Any], features: pd.DataFrame) -> None:
    name, usual, rows = record["name"], record["matched"], len(features)
    matched, late, expected = features[" matched"].sum(), features[" late"].sum(), usual * rows
    few = (
        f"The table {name} has rows for {matched} of the {rows} rows, and for {usual:.0%} in training. "
        "Give one that has theirs with --join (tables=)."
    )
    if expected >= EXPECTED and matched < REFUSED * expected:
        raise Unreadable(few)
    if matched < WARNED * expected and (expected >= EXPECTED or usual > 0.95):
        say(few)
    if late:
        say(f"The table {name} ends well before {late} of the rows. Give a newer one with --join (tables=).")


def name_tables(tables: Tables, files: Iterable[tuple[Path, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """Each file takes the place of the table whose columns it has. Of several such, its name says which."""
    named: dict[str, pd.DataFrame] = {}
    for path, frame in files:
        has = set(map(folded, frame.columns))
        fitting = [
            one["name"] for one in tables.related if has >= {folded(column["name"]) for column in one["columns"]}
        ]
        stem = re.sub(r"\b(train|test)(ing)?\b|\W", "", path.stem.lower().replace("_", " "))
        choices = fitting or list(tables)
        choices = [name for name in choices if folded(name) == stem] or choices
        if len(choices) != 1 or choices[0] in named:
            known = some(tables, 20) or "none"
            raise Unreadable(
                f"{path} is no single one of the related tables: {known}. Give one file for each, named after it."
            )
        named[choices[0]] = frame
    return named
