"""Counts and means within categories and their crosses: those that tell most about the target."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array
from nightfit_lib.pairs import MOST_ROWS, best_first, most_telling, scaled_ranks
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target, row_weights

# Columns, each with the edges of its bins, or with none where its values count as they are.
Key = tuple[tuple[str, tuple[float, ...]], ...]
POOL_ROWS, MOST_CHOSEN, MOST_TARGETS = 30_000, 32, 4
# How many of the leading columns are tried alone, in twos and in threes, and as the two sides of an aggregate.
CROSSED, AGGREGATED = (20, 8, 5), 6
FEW_VALUES, BINS = 12, 6
# A cell's mean of the target is drawn to the table's as by so many more rows.
PRIOR = 10


@dataclass(frozen=True)
class Statistic:
    kind: str
    """share: of the rows in the cell. target: its mean there. mean: a number's. gap: the number less that mean."""
    key: Key
    of: Any = None
    """The number's name, or the column of the target's matrix."""

    def __str__(self) -> str:
        within = ", ".join(f"bins({name!r})" if edges else repr(name) for name, edges in self.key)
        return f"{self.kind}({'' if self.of is None else f'{self.of!r} '}within {within})"


class Cells(dict[Key, Array]):
    """For each key, a hash of each row's values."""

    def __init__(self, X: pd.DataFrame) -> None:
        self.X = X

    def __missing__(self, key: Key) -> Array:
        if len(key) > 1:
            self[key] = self[key[:1]] + np.uint64(1_000_003) * self[key[1:]]
            return self[key]
        ((name, edges),) = key
        column = self.X[name]
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.inf) + 0.0  # -0.0 has other bits
            values = np.where(np.isinf(values), -1, np.searchsorted(edges, values)) if edges else values
        else:
            values = column.fillna("").to_numpy(object)
        self[key] = pd.util.hash_array(values)
        return self[key]


def cross_fits(X: pd.DataFrame, y: Array, context: Any) -> list[tuple[Array, Array]]:
    """Parts of the rows, each with the rows that it may learn from: other groups' only, and earlier ones only."""
    if context.order is None:
        part = five_folds(X, y, context)
        fits = [(part == k, part != k) for k in np.unique(part)]
    else:
        order = context.order[X.index]
        part = np.searchsorted(np.quantile(order, np.arange(1, 10) / 10), order)
        fits = [(part == k, part < k) for k in np.unique(part)]
    if context.groups is not None:
        groups = context.groups[X.index]
        fits = [(asked, known & ~np.isin(groups, groups[asked])) for asked, known in fits]
    return [(np.flatnonzero(asked), np.flatnonzero(known)) for asked, known in fits]


def by_cell(kind: str, cell: Array, cells: int, values: Array, weights: Array) -> Array:
    """The statistic of each cell, and last that of a cell that no row is in."""
    if kind == "share":
        return np.bincount(cell, minlength=cells + 1) / (len(cell) or np.nan)
    weights, values = weights * ~np.isnan(values), np.nan_to_num(values)
    mass = np.bincount(cell, weights, cells + 1)
    if kind == "target":
        values = values - (weights * values).sum() / (weights.sum() or 1)
        return np.bincount(cell, weights * values, cells + 1) / (mass + PRIOR)
    return np.bincount(cell, weights * values, cells + 1) / np.where(mass > 0, mass, np.nan)


class Within:
    """Learns statistics. A training row gets them from other rows only, as a new row will."""

    def __init__(self, statistics: list[Statistic]) -> None:
        self.statistics = statistics
        self.tables: list[tuple[pd.Index[Any], Array]] = []

    def fit_transform(self, X: pd.DataFrame, y: Array, context: Any, targets: Array) -> Array:
        hashes, weights, fits = Cells(X), row_weights(X, context), cross_fits(X, y, context)
        matrix = np.zeros((len(X), len(self.statistics)))
        for at, one in enumerate(self.statistics):
            cell, cells = pd.factorize(hashes[one.key])
            values = np.asarray(
                targets[:, one.of] if one.kind == "target" else weights if one.of is None else X[one.of]
            )
            for asked, known in fits:
                table = by_cell(one.kind, cell[known], len(cells), values[known], weights[known])
                matrix[asked, at] = table[cell[asked]]
            self.tables.append((pd.Index(cells), by_cell(one.kind, cell, len(cells), values, weights)))
        return self.with_gaps(X, matrix)

    def transform(self, X: pd.DataFrame) -> Array:
        hashes, matrix = Cells(X), np.zeros((len(X), len(self.statistics)))
        for at, (one, (cells, table)) in enumerate(zip(self.statistics, self.tables, strict=True)):
            matrix[:, at] = table[cells.get_indexer(pd.Index(hashes[one.key]))]
        return self.with_gaps(X, matrix)

    def with_gaps(self, X: pd.DataFrame, matrix: Array) -> Array:
        for at, one in enumerate(self.statistics):
            if one.kind == "gap":
                matrix[:, at] = X[one.of].to_numpy(float) - matrix[:, at]
        return np.where(np.isfinite(matrix), matrix, np.nan)


def choose_statistics(X: pd.DataFrame, y: Array, context: Any, targets: Array) -> list[Statistic]:
    """They are computed on many rows, since rare values need those, and judged on a few."""
    sample, y = subsample(POOL_ROWS, X, y, context)
    X, targets = sample, targets[X.index.get_indexer(sample.index)]
    judged = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    sizes = {name: X[name].nunique() for name, role in context.roles.items() if role in ("number", "category")}
    numbers = [name for name in sizes if context.roles[name] == "number" and sizes[name] > 1]
    categories = [name for name in sizes if context.roles[name] == "category" and sizes[name] > 1]
    if not numbers + categories:
        return []

    def ranks_of(statistics: list[Statistic]) -> Array:
        return scaled_ranks(Within(statistics).fit_transform(X, y, context, targets)[judged])

    def coarse(name: str) -> Key:
        binned = name in numbers and sizes[name] > FEW_VALUES
        return ((name, tuple(np.unique(X[name].quantile(np.arange(1, BINS) / BINS))) if binned else ()),)

    known = scaled_ranks(X[numbers].to_numpy(float)[judged])
    alone = ranks_of([Statistic("target", coarse(name), 0) for name in categories])
    leading = [(numbers + categories)[at] for at in best_first(np.hstack([known, alone]), targets[judged])]
    repeating = [name for name in leading[: CROSSED[0]] if 2 < sizes[name] <= len(X) / 2]
    keys: list[Key] = [((name, ()),) for name in repeating]
    for size in (2, 3):
        keys += [sum(parts, ()) for parts in combinations(map(coarse, leading[: CROSSED[size - 1]]), size)]
    pool = [Statistic("share", key) for key in keys]
    pool += [Statistic("target", key, at) for key in keys for at in range(targets.shape[1])]
    groupings = [name for name in leading if name in categories or sizes[name] <= FEW_VALUES][:AGGREGATED]
    measures = [name for name in leading if name in numbers and sizes[name] > 2][:AGGREGATED]
    pool += [
        Statistic(kind, coarse(name), of)
        for name, of, kind in product(groupings, measures, ("mean", "gap"))
        if name != of
    ]
    return [pool[at] for at in most_telling(ranks_of(pool), known, targets[judged], MOST_CHOSEN)] if pool else []


def fit_within(X: pd.DataFrame, y: Array, context: Any) -> tuple[Within, Array]:
    """The chosen statistics, and the training rows' values of them."""
    targets = Target(y, context).matrix(y).astype(float)
    targets = targets[:, np.argsort(-targets.var(axis=0))[:MOST_TARGETS]]
    within = Within(choose_statistics(X, y, context, targets))
    return within, within.fit_transform(X, y, context, targets)
