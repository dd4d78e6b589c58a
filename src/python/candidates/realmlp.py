"""RealMLP (Holzmüller and others, 2024): periodic embeddings, a learnt scale for each input, and four cycles."""

import math
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.layers import Layers
from nightfit_lib.networks import Network, priors
from nightfit_lib.target import suggest_power

PARALLEL = True
DEFAULTS = {"depth": 3, "rate": 0.2, "dropout": 0.25, "sigma": 0.1, "forgetting": 0.05, "averaging": 10}
WAVES, EMBEDDING = 16, 3


def defaults(rows: int, gpu: bool) -> Params:
    if gpu:
        sizes = {"members": 8, "width": 256, "batch": int(np.clip(rows // 200, 256, 2048))}
    else:
        members, width = (3, 64) if rows < 20_000 else (1, 128)
        sizes = {"members": members, "width": width, "batch": 256}
    epochs = min(256, (15_000 if gpu else 3000) / rows**0.5)
    # The decay acts at every step, so a long schedule needs less of it.
    return DEFAULTS | sizes | {"epochs": epochs, "decay": 0.05 * min(1, 1000 * sizes["batch"] / epochs / rows) ** 0.5}


def dense(net: Layers, x: Any, width: int, params: Params) -> Any:
    """Each unit starts with a variance of 1, and bends within the data."""
    random: Any = params.get("random")
    members, inputs, rows = x.shape

    def matrix() -> Array:
        w = random.normal(size=(members, width, inputs))
        spread = (w @ x).std(axis=2, keepdims=True)
        return np.asarray(w / np.where(spread > 0.01, spread, inputs**0.5))

    def bias() -> Array:
        picked = random.integers(rows, size=(members, width, 5))
        return np.asarray(-np.take_along_axis(out, picked, 2).mean(axis=2, keepdims=True))

    out = net.linear(x, matrix, inputs**-0.5, inputs**0.5)
    return net.plus(out, bias, 0.1)


def forward(net: Layers, x: Any, params: Params) -> Any:
    random: Any = params.get("random")
    members, numbers = params["members"], params["numbers"]
    each = (members, numbers, WAVES, 1)
    h = net.times(2 * math.pi * x[:, :numbers, None], lambda: random.normal(0, params["sigma"], each), 0.1)
    h = net.cos(net.plus(h, lambda: random.uniform(-math.pi, math.pi, each), 0.1))
    h = net.linear(h, lambda: random.uniform(-1, 1, (members, numbers, EMBEDDING, WAVES)) / WAVES**0.5, 0.1)
    h = net.join(h, x)
    h = net.times(h, lambda: np.ones((*h.shape[:2], 1)), 6, 6)
    for _ in range(params["depth"]):
        h = net.dropout(net.mish(dense(net, h, params["width"], params), 0.1))
    width = params["width"]
    h = net.linear(h, lambda: np.zeros((members, params["targets"].shape[1], width)), width**-0.5, width**0.5)
    return net.plus(h, lambda: priors(params["targets"], params["classes"] > 0).repeat(members, axis=0), 0.1)


def schedule(progress: float) -> tuple[float, float]:
    cycles = math.log2(1 + 15 * progress)
    return math.sin(math.pi * cycles) ** 2, 1 if progress < 0.5 else math.sin(math.pi * progress) ** 2


NETWORK = Network(forward, schedule, defaults, patience=2)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return NETWORK.settle(X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return NETWORK.fit(X, y, context, params)


def predict(model: Any, X: pd.DataFrame) -> Any:
    return NETWORK.predict(model, X)


def space(trial: Any, context: Any) -> Params:
    return {
        "effort": trial.suggest_float("effort", 0.7, 3, log=True),
        "depth": trial.suggest_int("depth", 2, 4),
        "rate": trial.suggest_float("rate", 0.04, 0.4, log=True),
        "decay": trial.suggest_float("decay", 0.005, 0.15, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.5),
        "sigma": trial.suggest_float("sigma", 0.02, 3, log=True),
        "ranked": trial.suggest_float("ranked", 0, 1),
        "power": suggest_power(trial, context),
    }
