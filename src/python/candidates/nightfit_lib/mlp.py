"""Ensembles of multilayer perceptrons that predict in NumPy, however they were trained."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target, row_weights

Train = Callable[[Array, Array, Any, float, Params], list[Array]]


def forward(weights: list[Array], x: Array, masks: Any = None) -> list[Array]:
    """Every layer's output, by network, row and unit. `weights` alternates matrices and biases."""
    layers = [x]
    for at in range(0, len(weights), 2):
        layers.append(layers[-1] @ weights[at] + weights[at + 1])
        if at + 2 < len(weights):
            np.maximum(layers[-1], 0, out=layers[-1])
            if masks is not None:
                layers[-1] *= masks[at // 2]
    return layers


def link(out: Array, classes: int) -> Any:
    return out if not classes else expit(out) if out.shape[-1] == 1 else softmax(out, axis=-1)


def fit_networks(train: Train, X: pd.DataFrame, y: Array, context: Any, params: Params) -> Any:
    """`train` gives the weights for inputs, targets, the context, a deadline and the params."""
    deadline = time.monotonic() + 0.8 * context.seconds
    X, y = subsample(params["rows"], X, y, context)
    target, scaled = Target(y, context, params.get("power", 0)), ScaledEncoder(context, params["bends"])
    matrix = np.ascontiguousarray(scaled.fit_transform(X, target.matrix(y)))
    context = replace(context, weights=row_weights(X, context).astype(np.float32))
    weights = train(matrix, target.matrix(y), context, deadline, params)
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: forward(weights, matrix[::step])[-1].mean(axis=0))
    return target, scaled, weights


def predict_networks(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, weights = model
    return target.predict(
        X, lambda rows: link(forward(weights, scaled.transform(rows))[-1], target.classes).mean(axis=0)
    )
