"""A network with one hidden layer on the words of text and the items of sets, beside the other columns."""

import time
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.grams import Grams, readable_rows
from nightfit_lib.mlp import link
from nightfit_lib.sampling import five_folds, holdout, subsample
from nightfit_lib.target import Target, row_weights
from scipy import sparse

PARALLEL = True
DEFAULTS = {"width": 256, "rate": 0.003, "dropout": 0.7, "blind": 0.35, "epochs": 16}
WEIGHTS, BATCH, FEWEST_STEPS = 8e6, 256, 300


def forward(net: list[Array], x: Any) -> Array:
    return np.asarray(np.maximum(x @ net[0] + net[1], 0) @ net[2] + net[3])


def loss(out: Array, y: Array, weights: Array, classes: int) -> float:
    p = link(out, classes)
    each = -np.log(1e-6 + (1 - abs(p - y) if y.shape[1] == 1 else p * y).sum(axis=1)) if classes else (p - y)[:, 0] ** 2
    return float(each @ weights)


def train(x: Any, y: Array, weights: Array, held: Array, context: Any, deadline: float, params: Params) -> list[Array]:
    """RMSprop with one scale for each input, so that a step touches only the inputs that its rows have."""
    random, width, classes = np.random.default_rng(0), params["width"], context.classes
    net: list[Array] = []
    for shape, spread in (((x.shape[1], width), 0.05), ((width, y.shape[1]), width**-0.5)):
        net += [random.standard_normal(shape, np.float32) * spread, np.zeros((1, shape[1]), np.float32)]
    squares = [np.zeros((len(layer), 1), np.float32) for layer in net]
    rows = np.flatnonzero(~held)
    batch = int(np.clip(len(rows) // 30, 16, BATCH))
    steps = max(FEWEST_STEPS, params["epochs"] * len(rows) // batch)
    masks = (random.random((16, batch, width)) >= params["dropout"]).astype(np.float32) / (1 - params["dropout"])
    started, queue = time.monotonic(), rows[:0]
    for step in range(steps):
        while len(queue) < batch:
            queue = np.r_[queue, random.permutation(rows)]
        picked, queue = queue[:batch], queue[batch:]
        seen = x[picked]
        seen.data *= (random.random(seen.nnz) >= params["blind"]) / np.float32(1 - params["blind"])
        used, columns = np.unique(seen.indices, return_inverse=True)
        seen, first = sparse.csr_matrix((seen.data, columns, seen.indptr), (batch, len(used))), net[0][used]
        mask = masks[random.integers(16)]
        hidden = np.maximum(seen @ first + net[1], 0) * mask
        error = (link(hidden @ net[2] + net[3], classes) - y[picked]) * weights[picked, None]
        back = error @ net[2].T * mask * (hidden > 0)
        slopes = [seen.T @ back, back.sum(axis=0, keepdims=True), hidden.T @ error, error.sum(axis=0, keepdims=True)]
        # The rate falls to nothing by the last step, or by the deadline.
        done = max(step / steps, (time.monotonic() - started) / max(1e-3, deadline - started) * (step > 20))
        if done >= 1:
            break
        for at, (slope, square) in enumerate(zip(slopes, squares, strict=True)):
            touched = used if at == 0 else slice(None)
            fresh = max(0.01, 1 / (step + 1))
            square *= 1 - fresh
            square[touched] += fresh * np.einsum("ij,ij->i", slope, slope)[:, None] / slope.shape[1]
            slope *= params["rate"] * (1 - done) / np.sqrt(square[touched] + 1e-10)
            net[at][touched] -= slope
    return net


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 200_000, **params: Any) -> Any:
    deadline, params = time.monotonic() + 0.8 * context.seconds, DEFAULTS | params
    X, y = subsample(min(rows, readable_rows(X, context)), X, y, context)
    target, grams = Target(y, context), Grams(context, 0)
    targets = target.matrix(y)
    weights = row_weights(X, context).astype(np.float32)
    others = {name: role for name, role in context.roles.items() if role != "text"}
    scaled = ScaledEncoder(type(context)(**vars(context) | {"roles": others})) if others else None
    views = grams.fit_transform(X, WEIGHTS / params["width"] / 2 / len(grams.names), fewest=2)
    x = joined(views, scaled.fit_transform(X, targets) if scaled else None)
    # A few rows are kept back to set the temperature, since such a network is too sure of itself.
    held = five_folds(X, y, context) == 0
    held &= np.random.default_rng(0).random(len(y)) < 1000 / held.sum()
    held, valid = (held, split[1]) if (split := holdout(held, y, context)) else (held & False, held & False)
    net = train(x, targets, weights, held, context, deadline, params)
    out = forward(net, x[valid])
    scale = min(
        [1.0, *np.geomspace(0.2, 1.5, 25)],
        key=lambda by: loss(by * out, targets[valid], weights[valid], context.classes),
    )
    net[2:] = [layer * np.float32(scale) for layer in net[2:]]
    target.unbias(y, lambda: forward(net, x))
    return target, grams, scaled, net


def joined(views: list[Any], rest: Array | None) -> Any:
    parts = views if rest is None else [*views, sparse.csr_matrix(0.3 * rest)]
    return sparse.hstack(parts, format="csr", dtype=np.float32)


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, grams, scaled, net = model

    def raw(rows: pd.DataFrame) -> Any:
        return link(forward(net, joined(grams.transform(rows), scaled and scaled.transform(rows))), target.classes)

    return target.predict(X, raw)


def space(trial: Any) -> Params:
    return {
        "width": trial.suggest_int("width", 128, 768, log=True),
        "rate": trial.suggest_float("rate", 0.001, 0.012, log=True),
        "dropout": trial.suggest_float("dropout", 0.2, 0.8),
        "blind": trial.suggest_float("blind", 0.05, 0.5),
        "epochs": trial.suggest_int("epochs", 4, 24, log=True),
    }
