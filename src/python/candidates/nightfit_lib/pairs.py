"""Gives a script the sums, differences, products and ratios of two columns that tell most about the target."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from nightfit_lib.features import Array
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target
from nightfit_lib.wrapping import Script, add_columns

Pair = tuple[np.ufunc, str, str]
OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)
MOST_ROWS, MOST_COLUMNS, MOST_PAIRS = 2000, 25, 20
# A pair that follows the ranks of a column or of a better pair this closely adds nothing.
ALIKE = 0.97


def values(X: pd.DataFrame, pairs: list[Pair]) -> Array:
    columns = {name: X[name].to_numpy(float) for name in {name for _, *names in pairs for name in names}}
    with np.errstate(all="ignore"):
        matrix = np.reshape([operation(columns[a], columns[b]) for operation, a, b in pairs], (-1, len(X))).T
    return np.where(np.isfinite(matrix), matrix, np.nan)


def scaled_ranks(matrix: Array) -> Array:
    ranks = pd.DataFrame(matrix).rank(na_option="top").to_numpy(np.float32)
    return np.asarray((ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-9))


def best_first(ranks: Array, targets: Array) -> Array:
    forest = ExtraTreesRegressor(60, max_features=0.05, min_samples_leaf=3, random_state=0)
    return np.argsort(-forest.fit(ranks, targets.squeeze()).feature_importances_)


def most_telling(ranks: Array, known: Array, targets: Array, most: int) -> list[int]:
    """The columns of `ranks` that a small forest uses most beside the `known` ones, less those that are alike."""
    chosen: list[int] = []
    for at in best_first(np.hstack([ranks, known]), targets):
        if (
            at < ranks.shape[1]
            and len(chosen) < most
            and np.abs(ranks[:, at] @ known).max(initial=0) < ALIKE * len(ranks)
        ):
            chosen.append(at)
            known = np.column_stack([known, ranks[:, at]])
    return chosen


def choose_pairs(X: pd.DataFrame, y: Array, context: Any, most: int = MOST_PAIRS) -> list[Pair]:
    X, y = subsample(MOST_ROWS, X, y, context)
    names = [name for name, role in context.roles.items() if role == "number" and X[name].nunique() > 2]
    if len(names) < 2:
        return []
    targets, known = Target(y, context).matrix(y), scaled_ranks(X[names].to_numpy(float))
    leading = [names[at] for at in best_first(known, targets)[:MOST_COLUMNS]]
    pairs: list[Pair] = [(operation, a, b) for a, b in combinations(leading, 2) for operation in OPERATIONS]
    return [pairs[at] for at in most_telling(scaled_ranks(values(X, pairs)), known, targets, most)]


def pair_columns(pairs: list[Pair], X: pd.DataFrame, _: Any = None) -> pd.DataFrame:
    return pd.DataFrame(values(X, pairs), columns=[f"{operation.__name__}({a!r}, {b!r})" for operation, a, b in pairs])


def with_pairs(script: Script) -> None:
    """Each fit chooses its pairs on its own rows."""

    def learn(X: pd.DataFrame, y: Array, context: Any) -> tuple[list[Pair], pd.DataFrame]:
        pairs = choose_pairs(X, y, context)
        return pairs, pair_columns(pairs, X)

    add_columns(script, learn, pair_columns)
