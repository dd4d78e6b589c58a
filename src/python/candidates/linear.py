"""A linear model on piecewise-linear curves of the numbers and one-hot categories."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target, row_weights, suggest_power
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss

warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are capped to bound the time

PARALLEL = True


def settle(X: pd.DataFrame, y: Array, context: Any, bends: int = 6, rows: int = 50_000, **params: Any) -> Params:
    """Relaxes the penalty for as long as held-out rows gain from it."""
    if not context.classes or "C" in params or len(y) < 30:
        return {}
    X, y = subsample(min(rows, 8000), X, y, context)
    matrix = ScaledEncoder(context, bends).fit_transform(X, Target(y, context).matrix(y))
    part = five_folds(X, y, context)
    splits = [(part != k, (part == k) & np.isin(y, y[part != k])) for k in range(5 if len(y) < 3000 else 3)]
    if any(len(set(y[train])) < 2 or not valid.any() for train, valid in splits):
        return {}
    models = [LogisticRegression(warm_start=True, max_iter=60, tol=1e-3) for _ in splits]
    best = (np.inf, 1.0)
    for C in 0.01 * 2.5 ** np.arange(10):
        loss = 0.0
        for model, (train, valid) in zip(models, splits, strict=True):
            model.set_params(C=C).fit(matrix[train], y[train])
            loss += log_loss(y[valid], model.predict_proba(matrix[valid]), labels=model.classes_)
        if loss >= best[0]:
            break
        best = (loss, C)
    return {"C": best[1]}


def fit(
    X: pd.DataFrame, y: Array, context: Any, bends: int = 6, C: float = 1, power: float = 0, rows: int = 50_000
) -> Any:
    X, y = subsample(rows, X, y, context)
    target, scaled = Target(y, context, power), ScaledEncoder(context, bends)
    matrix = scaled.fit_transform(X, target.matrix(y))
    coded, weights = target.encode(y), row_weights(X, context)
    if context.classes:
        return target, scaled, LogisticRegression(C=C, max_iter=200).fit(matrix, coded, weights).predict_proba
    ridge = RidgeCV(np.logspace(-2, 4, 19)).fit(matrix.astype(float), coded, weights)
    target.unbias(y, lambda: ridge.predict(matrix))
    return target, scaled, ridge.predict


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, learned = model
    return target.predict(X, lambda rows: learned(scaled.transform(rows)))


def space(trial: Any, context: Any) -> Params:
    bends = {"bends": trial.suggest_int("bends", 0, 20)}
    if context.classes:
        return bends | {"C": trial.suggest_float("C", 0.005, 50, log=True)}
    return bends | {"power": suggest_power(trial, context)}
