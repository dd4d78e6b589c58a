"""What the CatBoost candidates share."""

import time
from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Columns, Target, one_hot


def flat(columns: Columns, numbers: Array, codes: Array) -> Array:
    return np.hstack([numbers, one_hot(codes, columns.sizes)])


def loss_for(target: Target, context: Any) -> str:
    if context.classes:
        return "MultiClass" if len(target.present) > 2 else "Logloss"
    return "MAE" if context.metric == "mae" else "RMSE"


class StopAt:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline

    def after_iteration(self, _: Any) -> bool:
        return time.monotonic() < self.deadline


def ask_trees(model: Any, X: pd.DataFrame, context: Any) -> Any:
    target, columns, trees = model
    kind = "Probability" if context.classes else "RawFormulaVal"
    return target.answer(
        X, lambda rows: trees.predict(flat(columns, *columns.apply(rows)), kind, thread_count=context.threads)
    )
