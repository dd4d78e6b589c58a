"""What the XGBoost and CatBoost candidates share. It imports neither."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.sampling import five_folds, holdout
from nightfit_lib.target import Target, wants_median

Grow = Callable[[Array, Array, int, float], int]


def tree_inputs(
    X: pd.DataFrame, y: Array, context: Any, power: float, cells: float
) -> tuple[Target, TableEncoder, Array]:
    """The fitted encoders, and a matrix with one-hot categories of at most so many cells."""
    target, columns = Target(y, context, power), TableEncoder(context, levels=16, cells=cells)
    return target, columns, columns.one_hot(*columns.fit_transform(X, target.matrix(y)))


def settle_trees(grow: Grow, X: pd.DataFrame, y: Array, context: Any, rate: float, device: str) -> Params:
    """Searches at three times the learning rate. `grow` takes rows to train and stop on, most trees and rate."""
    split = holdout(five_folds(X, y, context) == 0, y, context)
    if not split:
        return {}
    fast = min(3 * rate, max(rate, 0.3))
    # CatBoost takes no callback on a GPU, so the time is kept by the pace of a short run.
    most, ceiling = (100, 1500) if device == "cuda" else (10, 150)
    for _ in range(2):
        started = time.monotonic()
        best = grow(*split, most, fast)
        each = (time.monotonic() - started) / min(most, best + 30)
        if best + 30 <= most:
            break
        most = int(np.clip(context.seconds / 2 / each, most, ceiling))
    wanted = 1.2 * best * fast / rate
    trees = max(20, min(wanted, 2 * ceiling, context.seconds / 2 / each))
    return {"trees": round(trees), "learning_rate": min(rate * max(1, wanted / trees), fast)}


def catboost_params(target: Target, context: Any) -> Params:
    if context.classes:
        loss = "MultiClass" if len(target.present) > 2 else "Logloss"
    else:
        loss = "MAE" if wants_median(context) else "RMSE"
    quiet = {"allow_writing_files": False, "logging_level": "Silent"}
    # Its exact medians of the leaves go wrong with weights.
    leaves = {"leaf_estimation_method": "Gradient"} if loss == "MAE" and context.weights is not None else {}
    return {"loss_function": loss, "leaf_estimation_iterations": 1, "thread_count": context.threads, **leaves, **quiet}


class StopAt:
    """A callback for CatBoost."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline

    def after_iteration(self, _: Any) -> bool:
        return time.monotonic() < self.deadline


def predict_catboost(model: Any, X: pd.DataFrame, context: Any) -> Any:
    target, columns, trees = model
    kind = "Probability" if context.classes else "RawFormulaVal"
    return target.predict(
        X, lambda rows: trees.predict(columns.one_hot(*columns.transform(rows)), kind, thread_count=context.threads)
    )
