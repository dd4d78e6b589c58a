"""A pretrained Chronos model forecasts each series from its own past. Only the forecasts are kept, not the weights."""

import importlib
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array
from nightfit_lib.gpu import load_torch
from nightfit_lib.hub import from_hub, hub_file
from nightfit_lib.panel import Panel

BATCH = 32
LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def best_answer(deciles: Array, loss: str) -> Array:
    """What the loss rewards, of the distribution with these deciles along the last axis."""
    if loss == "squared":
        return np.asarray(deciles.mean(axis=-1))
    if loss == "squared_log":
        return np.asarray(np.expm1(np.log1p(deciles.clip(0)).mean(axis=-1)))
    if loss != "relative":
        return deciles[..., len(LEVELS) // 2]
    mass = (1 / np.abs(deciles).clip(1e-9)).cumsum(axis=-1)
    return np.take_along_axis(deciles, (mass >= mass[..., -1:] / 2).argmax(axis=-1)[..., None], axis=-1)[..., 0]


def fit(
    X: pd.DataFrame, y: Array, context: Any, name: str = "amazon/chronos-2", steps: int = 1024, **params: Any
) -> Any:
    hub_file(name, "config.json")  # the quick way to learn that there is no hub
    torch, device = load_torch(context)
    # As with torch, an import statement would put it in the model's requirements.
    kind = importlib.import_module("chronos").BaseChronosPipeline
    pipeline = from_hub(name, lambda here: kind.from_pretrained(name, device_map=device, local_files_only=here))
    panel = Panel(X, y, context)
    forecasts, history = panel.seasonal_naive(context.forecast.season), panel.values[:, -steps:]
    alive = np.flatnonzero(np.isfinite(history).sum(axis=1) >= 3)
    for at in range(0, len(alive), BATCH):
        series = alive[at : at + BATCH]
        inputs = list(torch.tensor(history[series], dtype=torch.float32))
        deciles, _ = pipeline.predict_quantiles(inputs, prediction_length=panel.reach, quantile_levels=LEVELS)
        found = np.stack([one.float().cpu().numpy().reshape(panel.reach, len(LEVELS)) for one in deciles])
        answers = best_answer(found, context.loss)
        forecasts[series] = np.where(np.isfinite(answers), answers, forecasts[series])
    return panel, forecasts.clip(0) if y.min() >= 0 else forecasts


def predict(model: Any, X: pd.DataFrame) -> Any:
    panel, forecasts = model
    return panel.answer(forecasts, X)
