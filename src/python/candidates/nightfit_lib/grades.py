"""Lets a script for a number learn ordered classes, which suits a metric such as kappa."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from nightfit_lib.targets import call

# Wide enough that the expected grade follows the value without steps.
SPREAD = 0.6


def wrap(function: Callable[..., Any], step: str) -> Callable[..., Any]:
    def wrapped(*arguments: Any, context: Any = None, **params: Any) -> Any:
        if context is None:  # the script's own call
            return function(*arguments, **params)
        if context.classes < 3 or context.targets:
            return call(function, context, *arguments, **params)
        if step in ("settle", "fit"):
            arguments = (arguments[0], arguments[1].astype(float))
        result = call(function, replace(context, classes=0, names=(), loss="squared"), *arguments, **params)
        if step != "predict":
            return result
        distances = np.reshape(result, (-1, 1)) - np.arange(context.classes)
        return softmax(-0.5 * (distances / SPREAD) ** 2, axis=1)

    return wrapped


def as_grades(script: dict[str, Any]) -> None:
    """Wraps the functions among a script's globals. Each value becomes a bell of probabilities around it."""
    script.update({step: wrap(script[step], step) for step in ("settle", "fit", "predict", "space") if step in script})
