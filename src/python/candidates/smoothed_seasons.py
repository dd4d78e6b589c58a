"""Seasons that the series share as far as they are alike, with a level and a trend that its own backtests weigh."""

from typing import Any

import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.panel import Panel
from nightfit_lib.smoothing import Smoother, suggest_smoothing

PARALLEL = True


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    panel = Panel(X, y, context)
    smoother = Smoother(panel, context, **params)
    smoother.learn(smoother.backtests(100_000))
    outlook, _ = smoother.outlook(panel.length, panel.reach)
    return panel, smoother.forecasts(outlook)


def predict(model: Any, X: pd.DataFrame) -> Any:
    panel, forecasts = model
    return panel.answer(forecasts, X)


def space(trial: Any) -> Params:
    return suggest_smoothing(trial)
