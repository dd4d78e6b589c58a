"""Lets a script for a number learn ordered classes, which suits a metric such as kappa."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from nightfit_lib.wrapping import Script, Step, wrap

# Wide enough that the expected grade follows the value without steps.
SPREAD = 0.6


def as_number(inner: Step, context: Any, /, *arguments: Any, **params: Any) -> Any:
    return inner(replace(context, classes=0, names=(), loss="squared"), *arguments, **params)


def train(inner: Step, context: Any, X: Any, y: Any, /, **params: Any) -> Any:
    return as_number(inner, context, X, y.astype(float), **params)


def predict(inner: Step, context: Any, model: Any, X: Any) -> Any:
    distances = np.reshape(as_number(inner, context, model, X), (-1, 1)) - np.arange(context.classes)
    return softmax(-0.5 * (distances / SPREAD) ** 2, axis=1)


def has_grades(context: Any) -> bool:
    return bool(context.classes > 2 and not context.targets)


def as_grades(script: Script) -> None:
    """Ends a script. Each value becomes a bell of probabilities around it."""
    wrap(script, has_grades, settle=train, fit=train, predict=predict, space=as_number)
