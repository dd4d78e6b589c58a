"""Makes a script the mean of several fits, which differ by chance only."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array
from nightfit_lib.wrapping import Script, Step, wrap


def shuffled(X: pd.DataFrame, y: Array, context: Any, seed: int) -> tuple[Any, pd.DataFrame, Array]:
    rows = np.random.default_rng(seed).permutation(len(X))
    of_rows = {name: getattr(context, name) for name in ("groups", "order", "weights")}
    moved = {name: values[X.index[rows]] for name, values in of_rows.items() if values is not None}
    return replace(context, **moved), X.take(rows).reset_index(drop=True), y[rows]


def averaged(script: Script, copies: int, seed: str | None = None) -> None:
    """Each copy gets the rows in an order of its own, and its number as the param that `seed` names."""

    def for_one(context: Any) -> Any:
        return replace(context, seconds=context.seconds / copies)

    def settle(inner: Step, context: Any, X: pd.DataFrame, y: Array, /, **params: Any) -> Any:
        return inner(for_one(context), X, y, **params)

    def fit(inner: Step, context: Any, X: pd.DataFrame, y: Array, /, **params: Any) -> list[Any]:
        return [
            inner(*shuffled(X, y, for_one(context), copy), **params | ({seed: copy} if seed else {}))
            for copy in range(1, copies + 1)
        ]

    def predict(inner: Step, context: Any, models: list[Any], X: pd.DataFrame) -> Any:
        answers = [inner(context, model, X.copy()) for model in models]
        if isinstance(answers[0], list):  # an array for each target
            return [np.mean(each, axis=0) for each in zip(*answers, strict=True)]
        return np.mean(answers, axis=0)

    script.pop("space", None)  # one copy is cheaper to tune
    wrap(script, settle=settle, fit=fit, predict=predict)
