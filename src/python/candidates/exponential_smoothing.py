"""ETS with a damped trend, or the Theta method, on each series less its seasons."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.panel import Panel
from nightfit_lib.smoothing import Smoother, suggest_smoothing

PARALLEL = True
ALPHAS = (0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.75, 1)
# The trend's smoothing, as a share of the level's, and its damping.
TRENDS = ((0, 0), (0.03, 0.98), (0.15, 0.9))
LONGEST = 1000


def smooth(values: Array, seen: Array, trends: tuple[tuple[float, float], ...], reach: int) -> Array:
    """Runs a grid of models on all series at once, and averages each series' forecasts by Akaike weights."""
    alpha, beta, phi = np.array([(alpha, *trend) for alpha, trend in product(ALPHAS, trends)]).T[:, :, None]
    level, trend, squares = np.zeros((3, len(alpha), len(values)))
    count = np.zeros(len(values))
    for value, present in zip(values.T[-LONGEST:], seen.T[-LONGEST:], strict=True):
        count += present
        trend *= phi
        error = present * (value - level - trend)
        # The first values are averaged, which spares fitting a starting level.
        level += trend + np.maximum(alpha, 1 / count.clip(1)) * error
        error *= count > 1
        trend += alpha * beta * error
        squares += error**2
    aic = count * np.log(squares + 1e-12) + 4 * (phi > 0)
    weights = np.exp((aic.min(axis=0) - aic) / 2)
    weights /= weights.sum(axis=0)
    return np.asarray(
        (weights * level).sum(axis=0)[:, None] + (weights * trend).T @ (phi ** np.arange(1, reach + 1)).cumsum(1)
    )


def fit(X: pd.DataFrame, y: Array, context: Any, theta: bool = False, **params: Any) -> Any:
    panel = Panel(X, y, context)
    smoother = Smoother(panel, context, **params)
    outlook, adjusted = smoother.outlook(panel.length, panel.reach)
    centre = smooth(adjusted, smoother.seen, TRENDS[:1] if theta else TRENDS, panel.reach)
    if theta:  # simple smoothing, with half of the long trend as drift
        centre += np.outer(outlook.slope.sum(axis=1) / 2, smoother.damped(np.arange(1, panel.reach + 1)))
    series = np.arange(len(centre))[:, None]
    return panel, smoother.unwarp(centre + outlook.seasonal + outlook.offset[series], series)


def predict(model: Any, X: pd.DataFrame) -> Any:
    panel, forecasts = model
    return panel.answer(forecasts, X)


def space(trial: Any) -> Params:
    return suggest_smoothing(trial)
