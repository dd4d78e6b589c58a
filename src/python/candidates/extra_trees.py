"""Extremely randomised trees."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target, row_weights
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

PARALLEL = True


def forest(context: Any, width: int, trees: int, **params: Any) -> Any:
    kind = ExtraTreesClassifier if context.classes else ExtraTreesRegressor
    share = min(0.5, 3 / width**0.5) if context.classes else 0.33
    return kind(trees, n_jobs=context.threads, random_state=0, **{"max_features": share} | params)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    """The noisier the labels, the larger the leaves."""
    if "min_samples_leaf" in params or len(y) < 50:
        return {}
    X, y = subsample(5000, X, y, context)
    targets = Target(y, context, 0.5).matrix(y)
    matrix, held = ScaledEncoder(context).fit_transform(X, targets), five_folds(X, y, context) < 2
    best = (np.inf, 1)
    for leaf in (16, 8, 4, 2, 1):
        share = forest(context, matrix.shape[1], 1).max_features
        few = ExtraTreesRegressor(20, min_samples_leaf=leaf, max_features=share, n_jobs=context.threads, random_state=0)
        few.fit(matrix[~held], targets[~held].squeeze())
        each = np.array([tree.predict(matrix[held]).reshape(held.sum(), -1) for tree in few.estimators_])
        # Less the error that comes from having only a few trees.
        error = ((each.mean(axis=0) - targets[held]) ** 2).mean() - each.var(axis=0).mean() / 21
        if error > 1.01 * best[0]:
            break
        best = min(best, (error, leaf))
    return {"min_samples_leaf": best[1]}


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, rows: int = 100_000, **params: Any) -> Any:
    X, y = subsample(rows, X, y, context)
    target, scaled = Target(y, context, 0.5), ScaledEncoder(context)
    matrix = scaled.fit_transform(X, target.matrix(y))
    # Every node holds a number for each class; this keeps a forest under about 200 MB.
    leaves = int(1e8 / trees / (72 + 8 * context.classes))
    params["min_samples_leaf"] = max(params.get("min_samples_leaf", 1), len(y) // leaves)
    model = forest(context, matrix.shape[1], trees, **params).fit(matrix, target.encode(y), row_weights(X, context))
    return target, scaled, model.predict_proba if context.classes else model.predict


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, learned = model
    return target.predict(X, lambda rows: learned(np.ascontiguousarray(scaled.transform(rows))))


def space(trial: Any) -> Params:
    return {
        "trees": 400,
        "max_features": trial.suggest_float("max_features", 0.05, 1, log=True),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 30, log=True),
    }
