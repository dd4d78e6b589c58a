"""TabM (Gorishniy and others, 2025): an ensemble that shares its matrices, on piecewise-linear embeddings."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.layers import Layers
from nightfit_lib.networks import Network, priors
from nightfit_lib.target import suggest_power

PARALLEL = True
DEFAULTS = {"depth": 3, "decay": 0.1, "dropout": 0.1, "bins": 10, "forgetting": 0.002, "averaging": 10}
# The most inputs that the embeddings make, for each unit of a layer.
EMBEDDED = 2


def defaults(rows: int, gpu: bool) -> Params:
    if gpu:
        batch, epochs = int(np.clip(rows // 100, 128, 1024)), min(150, 15_000 / rows**0.5)
        return DEFAULTS | {"members": 32, "width": 512, "batch": batch, "rate": 0.002, "epochs": epochs}
    return DEFAULTS | {"members": 8, "width": 64, "batch": 128, "rate": 0.006, "epochs": min(100, 2000 / rows**0.5)}


def embed(net: Layers, x: Any, params: Params) -> Any:
    """A number's embedding starts as a line, and learns a bend at each of its quantiles."""
    random: Any = params.get("random")
    numbers, bins = params["numbers"], params["bins"]
    size = int(np.clip(EMBEDDED * params["width"] // numbers, 2, 16))
    values = x[:, :numbers, None]
    edges = net.constant(lambda: np.quantile(x[:, :numbers], np.linspace(0, 1, bins + 1), axis=2).transpose(1, 2, 0))
    starts, widths = edges[:, :, :-1, None], (edges[:, :, 1:] - edges[:, :, :-1])[..., None]
    ramps = (((values - starts) / widths.clip(1e-6, None)).clip(0, 1) - 0.5) * (widths > 1e-6)
    line = np.arange(bins + 1) == 0
    h = net.xp.concatenate([values, ramps], axis=2)
    h = net.linear(h, lambda: line * random.uniform(-1, 1, (1, numbers, size, 1)) / size**0.5)
    return net.join(h, x[:, numbers:] if x.shape[1] > numbers else x[:, :1])


def block(net: Layers, x: Any, params: Params) -> Any:
    random: Any = params.get("random")
    members, width, inputs = params["members"], params["width"], x.shape[1]
    h = net.linear(x, lambda: random.uniform(-1, 1, (1, width, inputs)) / inputs**0.5)
    h = net.times(h, lambda: np.ones((members, width, 1)))
    h = net.plus(h, lambda: random.uniform(-1, 1, (1, width, 1)).repeat(members, axis=0) / inputs**0.5)
    return net.dropout(net.relu(h))


def forward(net: Layers, x: Any, params: Params) -> Any:
    random: Any = params.get("random")
    members, width = params["members"], params["width"]
    embedded = embed(net, x, params)
    # The members differ at the start only by these, and by their heads.
    h = net.times(embedded, lambda: random.normal(size=(members, embedded.shape[1], 1)))
    for _ in range(params["depth"]):
        h = block(net, h, params)
    h = net.linear(h, lambda: random.uniform(-1, 1, (members, params["targets"].shape[1], width)) / width**0.5)
    return net.plus(h, lambda: priors(params["targets"], params["classes"] > 0).repeat(members, axis=0))


NETWORK = Network(forward, lambda _: (1, 1), defaults, patience=1.4)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return NETWORK.settle(X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return NETWORK.fit(X, y, context, params)


def predict(model: Any, X: pd.DataFrame) -> Any:
    return NETWORK.predict(model, X)


def space(trial: Any, context: Any) -> Params:
    return {
        "effort": trial.suggest_float("effort", 1, 3, log=True),
        "depth": trial.suggest_int("depth", 1, 4),
        "rate": trial.suggest_float("rate", 0.0007, 0.012, log=True),
        "decay": trial.suggest_float("decay", 0.001, 1, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.5),
        "bins": trial.suggest_int("bins", 2, 64, log=True),
        "ranked": trial.suggest_float("ranked", 0, 1),
        "power": suggest_power(trial, context),
    }
