"""Each series repeats its last season."""

from typing import Any

import pandas as pd
from nightfit_lib.features import Array
from nightfit_lib.panel import Panel

PARALLEL = True


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    panel = Panel(X, y, context)
    return panel, panel.seasonal_naive(context.forecast.season)


def predict(model: Any, X: pd.DataFrame) -> Any:
    panel, forecasts = model
    return panel.answer(forecasts, X)
