"""Extremely randomised trees."""

from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Params, Target, at_most
from scaled import Scaled
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

PARALLEL = True


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, rows: int = 100_000, **params: Any) -> Any:
    X, y = at_most(rows, X, y, context)
    target, scaled = Target(y, context, log=False), Scaled(context)
    matrix = scaled.learn(X, target.matrix(y))
    share = min(0.5, 3 / matrix.shape[1] ** 0.5)
    params = {"max_features": share, "min_samples_leaf": 2} | params
    # Every node holds a number for each class; this keeps a forest under about 200 MB.
    leaves = int(1e8 / trees / (72 + 8 * context.classes))
    params["min_samples_leaf"] = max(params["min_samples_leaf"], len(y) // leaves)
    kind = ExtraTreesClassifier if context.classes else ExtraTreesRegressor
    forest = kind(trees, n_jobs=context.threads, random_state=0, **params).fit(matrix, target.encode(y))
    return target, scaled, forest.predict_proba if context.classes else forest.predict


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, learned = model
    return target.answer(X, lambda rows: learned(np.ascontiguousarray(scaled.apply(rows))))


def space(trial: Any) -> Params:
    return {
        "trees": 400,
        "max_features": trial.suggest_float("max_features", 0.05, 1, log=True),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 30, log=True),
    }
