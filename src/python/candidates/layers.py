from typing import Any

import numpy as np
from prepare import Array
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
