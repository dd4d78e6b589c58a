"""Runs the forecasters on awkward series, and prints each one's mean error as a share of the mean answer."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[2] / "src/python/validate"))
sys.path.insert(0, str(Path(__file__).parents[2] / "src/python/candidates"))
from contract import Context, call, predictions, typed

random = np.random.default_rng(0)


def panel(times, count, value):
    rows = pd.MultiIndex.from_product([range(len(times)), range(count)], names=["at", "key"]).to_frame(index=False)
    rows = rows.assign(time=times[rows["at"]], offer=1.0 * (random.random(len(rows)) < 0.2))
    return rows.assign(y=value(rows) * random.normal(1, 0.01, len(rows)))


def dates(count, spacing):
    return pd.date_range("2015-01-05", periods=count, freq=spacing)


def wave(rows, period):
    return (1 + rows.key) * (100 + 40 * np.sin(2 * np.pi * rows["at"] / period))


def ragged(rows):
    """With gaps, a series that ends, one that starts in the test rows, and one of zeros."""
    gone = (rows.key == 0) & (rows["at"] > 50) | (rows.key == 1) & (rows["at"] < 106)
    rows = rows.assign(y=np.where(rows.key == 2, 0, rows.y / (1 + rows.key)))
    return rows[~gone & (random.random(len(rows)) > 0.1)]


# The step, the seasons, the horizon, the loss and the rows.
CASES = {
    "months": ("month", [12], 12, "relative", panel(dates(96, "ME"), 1, lambda r: wave(r, 12) * (1 + r["at"] / 100))),
    "hours": ("hour", [24, 168], 48, "squared", panel(dates(700, "h"), 2, lambda r: wave(r, 24) - 120)),
    "offers": ("day", [7], 14, "absolute", panel(dates(150, "D"), 6, lambda r: wave(r, 7) * (1 + r.offer))),
    "ragged": ("business day", [5], 14, "squared_log", ragged(panel(dates(120, "B"), 8, lambda r: wave(r, 5)))),
    "line": ("step", [], 5, "symmetric_relative", panel(np.arange(30.0), 1, lambda r: 100 + 2 * r["at"])),
}


def error(family, params, step, seasons, horizon, loss, rows):
    keys = ["key"] if rows.key.max() else []
    roles = {"time": "number" if step == "step" else "date", "offer": "number"} | dict.fromkeys(keys, "category")
    late = rows["at"] > rows["at"].max() - horizon
    end = rows.time[~late].max()
    forecast = {"time": "time", "series": keys, "step": step, "every": 1, "horizon": horizon, "seasons": seasons}
    forecast |= {"season": [*seasons, 1][0], "end": end if step == "step" else end.value / 1e6}
    context = Context(0, "mae", roles, 1, "cpu", 600, Path(), loss=loss, forecast=SimpleNamespace(**forecast))
    module = importlib.import_module(family)
    model = call(module.fit, context, typed(rows[~late], roles), rows.y[~late].to_numpy(), **params)
    found = predictions(module, model, typed(rows[late], roles), context)
    zeros = ~rows.y.astype(bool).groupby(rows.key).transform("any")
    assert family == "lag_trees" or not found.ravel()[zeros[late]].any()
    return np.abs(found.ravel() - rows.y[late]).mean() / rows.y[late].abs().mean()


candidates = json.loads(sys.argv[1])
print(json.dumps({case: {name: error(*one, *CASES[case]) for name, one in candidates.items()} for case in CASES}))
