"""One model for several targets at once, so that they share what it learns and cost little more than one."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.target import Target
from nightfit_lib.targets import each_target
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

PARALLEL = True
# Least squares can leave the range of probabilities, and a forest can be sure from a few rows.
DOUBT = 1e-3


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 50_000, leaf: int = 0, features: float = 0.4) -> Any:
    """A forest with at least `leaf` rows in each leaf, or with 0 a linear model."""
    X, y = X.iloc[-rows:], y[-rows:]  # they are shuffled, or else these are the latest
    weights = None if context.weights is None else context.weights[-rows:]
    targets = [Target(column, one, power=1) for column, one in zip(y.T, each_target(context), strict=True)]
    for target in targets:
        target.present = np.arange(target.classes)  # also where these rows have only one
    blocks = [target.matrix(column) for column, target in zip(y.T, targets, strict=True)]
    outputs, scaled = np.hstack(blocks), ScaledEncoder(context, 0 if leaf else 4)
    matrix = scaled.fit_transform(X, outputs)
    if leaf:
        # Each node keeps every output, which bounds the model's size.
        leaf = max(leaf, outputs.size // 300_000)
        model = ExtraTreesRegressor(
            150, min_samples_leaf=leaf, max_features=features, n_jobs=context.threads, random_state=0
        )
    else:
        model = RidgeCV(np.logspace(-2, 5, 15), alpha_per_target=True)
    cuts = np.cumsum([block.shape[1] for block in blocks])[:-1]
    return targets, cuts, scaled, model.fit(matrix.astype(float), outputs, sample_weight=weights)


def predict(model: Any, X: pd.DataFrame) -> list[Array]:
    targets, cuts, scaled, learned = model
    raw = np.vstack([learned.predict(scaled.transform(X.iloc[at : at + 10_000])) for at in range(0, len(X), 10_000)])
    return [
        target.decode(part.clip(DOUBT, 1 - DOUBT) if target.classes else part)
        for target, part in zip(targets, np.split(raw, cuts, axis=1), strict=True)
    ]


def space(trial: Any) -> Params:
    return {"leaf": trial.suggest_int("leaf", 1, 30, log=True), "features": trial.suggest_float("features", 0.1, 1)}
