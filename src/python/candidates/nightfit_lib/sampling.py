"""Samples of the training rows, and rows to hold out of them."""

from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array


def subsample(rows: float, X: pd.DataFrame, y: Array, context: Any) -> tuple[pd.DataFrame, Array]:
    """A random sample of a large table, with a few rows of every class."""
    if len(y) <= rows:
        return X, y
    shuffled = np.random.default_rng(0).permutation(len(y))
    few = [shuffled[y[shuffled] == k][:5] for k in range(context.classes)]
    kept = np.unique(np.concatenate([shuffled[: int(rows)], *few]))
    return X.take(kept), y[kept]


def five_folds(X: pd.DataFrame, y: Array, context: Any) -> Array:
    """Numbers the rows 0 to 4 for holding some out: by time with the latest at 0, by group, or else evenly in y."""
    if context.order is not None:
        return np.argsort(np.argsort(-context.order[X.index], kind="stable")) * 5 // len(y)
    if context.groups is not None and len(np.unique(context.groups[X.index])) >= 5:
        return np.asarray(np.unique(context.groups[X.index], return_inverse=True)[1] % 5)
    return np.argsort(np.argsort(y, kind="stable")) % 5


def holdout(held: Array, y: Array, context: Any) -> tuple[Array, Array] | None:
    """Masks of the rows to train on, and of the held ones whose class is among those. None if either is useless."""
    train = ~held
    valid = held & np.isin(y, y[train]) if context.classes else held
    return (train, valid) if np.ptp(y[train]) != 0 and valid.any() else None
