"""Gives a script the columns of functions like `features(X)`, `features(X, train)` and `features(X, train, y)`."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.column_cache import ColumnCache
from nightfit_lib.columns import as_role, role_of
from nightfit_lib.features import Array
from nightfit_lib.wrapping import Script, Step, add_columns

PARTS, MOST_PARTS = 10, 50
CHECKED_ROWS = 40
# So few rows get their columns afresh, so that the checks of a model try the function and not the cache.
FEW_ROWS = 64
NEIGHBOURS = (
    "features gave a row other values when it came among other rows, and new rows may come one at a time. Write "
    "features(X, train), take counts, means, scales and lists of categories from train, and use no chance. It changed:"
)


@dataclass
class Known:
    """What a function is told of the training rows, where it asks."""

    train: pd.DataFrame | None
    y: Array | None

    def of(self, rows: Array) -> "Known":
        return Known(None if self.train is None else self.train.take(rows), None if self.y is None else self.y[rows])


def asked_for(function: Step, context: Any) -> list[str]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    asked = [one.name for one in parameters if one.name in ("train", "y", "context")]
    lacking = [one for one in parameters if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD]
    if any(one.name not in asked for one in lacking) or ("y" in asked and "train" not in asked):
        raise context.Fault("Write features(X), features(X, train) or features(X, train, y), perhaps with a context.")
    return asked


def made(function: Step, X: pd.DataFrame, known: Known, context: Any) -> pd.DataFrame:
    """What the function returns for X, in X's order."""
    offered = {
        "train": None if known.train is None else known.train.reset_index(drop=True),
        "y": None if known.y is None else known.y.copy(),
        "context": replace(context, tables=context.tables.known_to(X), groups=None, order=None, weights=None),
    }
    found = function(X.reset_index(drop=True), **{name: offered[name] for name in asked_for(function, context)})
    if not isinstance(found, pd.DataFrame):
        raise context.Fault(f"features returned a {type(found).__name__}, where X with more columns is needed.")
    if len(found) != len(X):
        raise context.Fault(f"features returned {len(found)} rows for {len(X)}. It must keep every row, once.")
    if found.index.dtype.kind in "iu" and found.index.sort_values().equals(pd.RangeIndex(len(X))):
        found = found.sort_index()
    found = found.set_axis(X.index).set_axis([str(name) for name in found.columns], axis=1)
    return found.loc[:, ~found.columns.duplicated(keep="last")]


def are_alike(one: "pd.Series[Any]", other: "pd.Series[Any]", share: float = 0) -> bool:
    """Numbers may differ by this share of the largest."""
    role = role_of(one)
    if role != role_of(other):
        return bool(one.isna().all() and other.isna().all())
    one, other = as_role(one, role), as_role(other, role)
    if role != "number":
        return bool(((one == other) | one.isna() & other.isna()).all())
    return np.allclose(one, other, rtol=0, atol=share * np.nan_to_num(one.abs().max()), equal_nan=True)


def checked(function: Step, X: pd.DataFrame, known: Known, context: Any) -> pd.DataFrame:
    """As `made`, once a few of the rows have got the same values without the others."""
    whole = made(function, X, known, context)
    rows = np.random.default_rng(0).permutation(len(X))[: min(CHECKED_ROWS, max(1, len(X) // 2))]
    few, expected = made(function, X.take(rows), known, context), whole.take(rows)
    if changed := [name for name in whole.columns if name not in few or not are_alike(expected[name], few[name], 1e-4)]:
        raise context.Fault(NEIGHBOURS) from ValueError(", ".join(map(str, changed[:8])))
    return whole


def held_out(X: pd.DataFrame, context: Any) -> Iterator[tuple[Array, Array]]:
    """Parts of the training rows, each with the rows that it may know of: as far from it as new rows will be."""
    if context.order is not None and np.ptp(order := context.order[X.index]):
        times, rank = np.unique(order, return_inverse=True)
        horizons = len(times) // context.forecast.horizon if context.forecast else 0
        part = rank * int(np.clip(horizons, PARTS, MOST_PARTS)) // len(times)
        steps = np.unique(part)
        # Nothing is before the first part, and a function may fail on no rows.
        return ((np.flatnonzero(part == k), np.flatnonzero(part < k if k else part == steps[1])) for k in steps)
    grouped = context.groups is not None and np.ptp(context.groups[X.index])
    units = np.unique(context.groups[X.index], return_inverse=True)[1] if grouped else np.arange(len(X))
    part = np.random.default_rng(0).permutation(units.max() + 1)[units] % PARTS
    return ((np.flatnonzero(part == k), np.flatnonzero(part != k)) for k in np.unique(part))


def out_of_fold(function: Step, X: pd.DataFrame, known: Known, context: Any) -> pd.DataFrame:
    parts = list(held_out(X, context))
    found = [
        (checked if at == len(parts) - 1 else made)(function, X.take(rows), known.of(others), context)
        for at, (rows, others) in enumerate(parts)
    ]
    return fresh(pd.concat(found, join="inner").take(np.argsort(np.concatenate([rows for rows, _ in parts]))), X)


def fresh(found: pd.DataFrame, X: pd.DataFrame) -> pd.DataFrame:
    return found[[name for name in found.columns if name not in X or not are_alike(X[name], found[name])]]


def cached(function: Step, X: pd.DataFrame, known: Known, context: Any, make: Step = checked) -> pd.DataFrame:
    """Every later attempt meets the same rows. A fold's cache is seen only by steps that have the same labels."""
    cache = ColumnCache(context.cache, function, known.train, known.y)
    return cache.columns(X, lambda: fresh(make(function, X, known, context), X))


def cached_out_of_fold(function: Step, X: pd.DataFrame, known: Known, context: Any) -> pd.DataFrame:
    """By place, not by cells: a row must not get the values of its copy, which may have known its label."""
    places = pd.DataFrame({"place among the training rows": np.arange(len(X))}, index=X.index)
    cache = ColumnCache(context.cache, function, known.train, known.y)
    return cache.columns(places, lambda: out_of_fold(function, X, known, context))


def ahead_of_folds(functions: tuple[Step, ...], X: pd.DataFrame, context: Any) -> None:
    """What one row tells is the same in every fold, so it is worked out once."""
    own = original(X, context)
    for function in functions:
        if "train" not in asked_for(function, context):
            cached(function, own, Known(None, None), context)


def original(X: pd.DataFrame, context: Any) -> pd.DataFrame:
    """Each function sees the table's own columns, so it means the same beside any other."""
    return X[[name for name in context.columns if name in X]]


def with_features(script: Script, *functions: Step) -> None:
    """Ends a script. A column that a function changes, or whose name is taken, is added under a numbered name."""

    def learn(X: pd.DataFrame, y: Array, context: Any) -> tuple[Any, pd.DataFrame]:
        own, kept = original(X, context), []
        added: dict[str, pd.Series[Any]] = {}
        for function in functions:
            asked = asked_for(function, context)
            known = Known(own if "train" in asked else None, y if "y" in asked else None)
            found = (cached_out_of_fold if "y" in asked else cached)(function, own, known, context)
            if found.empty:
                raise context.Fault("features returned no new column.")
            names = {}
            for name in found.columns:
                for label in (name, *(f"{name} ({count})" for count in range(2, 100))):
                    rival = X.get(label, added.get(label))
                    if rival is None:
                        names[name], added[label] = label, found[name]
                    if rival is None or are_alike(rival, found[name]):
                        break
            kept.append((known, names))
        return kept, pd.DataFrame(added, index=X.index)

    def apply(kept: Any, X: pd.DataFrame, context: Any) -> pd.DataFrame:
        added: dict[str, pd.Series[Any]] = {}
        own = original(X, context)
        for function, (known, names) in zip(functions, kept, strict=True):
            if not names:
                continue
            if len(X) > FEW_ROWS:
                found = cached(function, own, known, context, made)
                found = pd.concat([own.drop(columns=found.columns, errors="ignore"), found], axis=1)
            else:
                found = made(function, own, known, context)
            if absent := [name for name in names if name not in found]:
                raise context.Fault(NEIGHBOURS) from ValueError(", ".join(absent[:8]))
            added |= {label: found[name] for name, label in names.items()}
        return pd.DataFrame(added, index=X.index)

    add_columns(script, learn, apply)
    script["AHEAD_OF_FOLDS"] = [*script.get("AHEAD_OF_FOLDS", []), partial(ahead_of_folds, functions)]
