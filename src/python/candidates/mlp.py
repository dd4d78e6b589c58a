"""A few small neural networks trained side by side. Each stops on rows of its own that it does not train on."""

import time
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.mlp import fit_networks, forward, link, predict_networks
from nightfit_lib.target import suggest_power, wants_median

PARALLEL = True
INPUTS = {"rows": 200_000, "bends": 4}
DEFAULTS = {
    "nets": 4,
    "width": 64,
    "depth": 2,
    "rate": 0.008,
    "decay": 0.02,
    "dropout": 0.1,
    "steps": 3000,
    "sparse": 1.5,
}


def losses(out: Array, y: Array, context: Any) -> Any:
    """By network and row."""
    if not context.classes:
        return abs(out - y)[:, :, 0] ** (1 if wants_median(context) else 2)
    p = link(out, context.classes)
    return -np.log(1e-5 + (1 - abs(p - y) if y.shape[-1] == 1 else p * y).sum(axis=2))


def train(x: Array, y: Array, context: Any, deadline: float, params: Params) -> list[Array]:
    random, nets, rate, classes = np.random.default_rng(0), params["nets"], params["rate"], context.classes
    sizes = [x.shape[1], *[params["width"]] * params["depth"], y.shape[1]]
    weights: list[Array] = []
    for fan_in, fan_out in pairwise(sizes):
        matrices = random.normal(0, fan_in**-0.5, (nets, fan_in, fan_out))
        weights += [matrices.astype(np.float32), np.zeros((nets, 1, fan_out), np.float32)]
    if classes:
        prior = y.mean(axis=0)
        weights[-1] += np.log(prior / (1 - prior if len(prior) == 1 else 1))
    held, batch = min(3000, len(x) // 8 + 1), int(np.clip(len(x) // 24, 32, 256))
    shuffled = random.permutation(len(x))
    rows = np.array([np.roll(shuffled, net * held) for net in range(nets)])
    x_valid, y_valid = x[rows[:, :held]], y[rows[:, :held]]
    keep = 1 - params["dropout"]
    masks = (random.random((16, nets, batch, params["width"])) < keep).astype(np.float32) / keep
    first, second = ([np.zeros_like(w) for w in weights] for _ in range(2))
    mean, best = ([w.copy() for w in weights] for _ in range(2))
    least, gained = np.full(nets, np.inf), 0
    for step in range(1, params["steps"] + 1):
        picked = rows[:, random.integers(held, len(x), batch)]
        layers = forward(weights, x[picked], masks[random.integers(0, 16, params["depth"])])
        error = link(layers[-1], classes) - y[picked]
        error = (error.clip(-0.1, 0.1) if wants_median(context) else error) * context.weights[picked, None] / batch
        slopes: list[Array] = []
        for at in reversed(range(len(sizes) - 1)):
            slopes[:0] = [layers[at].transpose(0, 2, 1) @ error, error.sum(axis=1, keepdims=True)]
            if at:
                error = (error @ weights[2 * at].transpose(0, 2, 1)) * (layers[at] > 0)
        for w, slope, m, v, average in zip(weights, slopes, first, second, mean, strict=True):
            m += 0.1 * (slope + 1e-12 - m)  # the small terms keep out denormal numbers, which are slow
            v += max(0.02, 1 / step) * (slope * slope + 1e-14 - v)
            w -= rate * (m / np.sqrt(v) + params["decay"] * w)
            average += max(0.005, 8 / (step + 8)) * (w - average)
        # A group lasso on each input's weights lets the networks ignore useless columns.
        weights[0] *= 1 - rate * params["sparse"] / (np.linalg.norm(weights[0], axis=2, keepdims=True) + 0.05)
        if step % max(10, held // batch * 4) == 0 or step == params["steps"]:
            loss = (losses(forward(mean, x_valid)[-1], y_valid, context) * context.weights[rows[:, :held]]).mean(axis=1)
            for kept, average in zip(best, mean, strict=True):
                kept[loss < least] = average[loss < least]
            gained = step if (least - loss).clip(0).sum() > 1e-3 * loss.sum() else gained
            least = np.minimum(least, loss)
            if step > 1.3 * gained + 60 or time.monotonic() > deadline:
                break
    return best


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_networks(train, X, y, context, INPUTS | DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame) -> Any:
    return predict_networks(model, X)


def space(trial: Any, context: Any) -> Params:
    return {
        "nets": 8,
        "steps": 30_000,
        "width": trial.suggest_int("width", 32, 256, log=True),
        "depth": trial.suggest_int("depth", 1, 4),
        "bends": trial.suggest_int("bends", 0, 16),
        "rate": trial.suggest_float("rate", 0.001, 0.02, log=True),
        "decay": trial.suggest_float("decay", 0.005, 2, log=True),
        "sparse": trial.suggest_float("sparse", 0.05, 5, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.5),
        "power": suggest_power(trial, context),
    }
