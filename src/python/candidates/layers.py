import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Target, at_most
from scaled import Scaled
from scipy.special import expit, softmax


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


def fit_networks(
    train: Callable[[Array, Array, float], list[Array]],
    X: pd.DataFrame,
    y: Array,
    context: Any,
    rows: int,
    bends: int,
    power: float,
) -> Any:
    """`train` gives the weights for inputs, targets and a deadline."""
    deadline = time.monotonic() + 0.8 * context.seconds
    X, y = at_most(rows, X, y, context)
    target, scaled = Target(y, context, power), Scaled(context, bends)
    matrix = np.ascontiguousarray(scaled.learn(X, target.matrix(y)))
    weights = train(matrix, target.matrix(y), deadline)
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: forward(weights, matrix[::step])[-1].mean(axis=0))
    return target, scaled, weights


def predict_networks(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, weights = model
    return target.answer(X, lambda rows: link(forward(weights, scaled.apply(rows))[-1], target.classes).mean(axis=0))
