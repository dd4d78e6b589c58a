"""The target as a model learns it, and the model's outputs as predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array


class Target:
    """Numbers the classes that are present from 0, or standardises values: skewed ones to a `power`, 0 for the log."""

    def __init__(self, y: Array, context: Any, power: float = 0) -> None:
        self.classes, self.power, self.shift, self.lift = context.classes, 1.0, 0.0, 1.0
        if self.classes:
            self.present = np.unique(y)
            return
        if context.loss == "squared_log":
            self.power, self.shift = 0, 1
        elif context.loss.endswith("relative") and y.min() >= 0 and y.any():
            self.power, self.shift = 0, 0 if y.min() > 0 else y[y > 0].min()
        elif y.min() > 0 and abs(skew(np.log(y))) < skew(y) - 0.5:
            self.power = power
        values = self.warp(y)
        self.centre, self.scale = values.mean(), values.std() or 1.0
        self.top = values.max() + self.scale
        self.wants_mean = self.power != 1 and context.loss == "squared"

    def warp(self, y: Array) -> Array:
        return np.asarray(y**self.power if self.power else np.log(y + self.shift))

    def encode(self, y: Array) -> Array:
        return np.searchsorted(self.present, y) if self.classes else (self.warp(y) - self.centre) / self.scale

    def matrix(self, y: Array) -> Array:
        """One column for values or two classes, and else one for each class."""
        coded = self.encode(y)[:, None]
        many = self.classes and len(self.present) > 2
        return np.asarray(coded == np.arange(len(self.present)) if many else coded, dtype=np.float32)

    def unbias(self, y: Array, fitted: Callable[[], Array]) -> None:
        """Undoing a power or a log gives the median, and squared error wants the mean."""
        if not self.classes and self.wants_mean:
            self.lift = y.mean() / self.decode(fitted()).mean()

    def decode(self, raw: Array) -> Array:
        if not self.classes:
            values = np.ravel(raw).astype(float) * self.scale + self.centre
            if self.power == 0:
                values = np.exp(np.minimum(values, self.top)) - self.shift
            elif self.power != 1:
                values = np.clip(values, 0, self.top) ** (1 / self.power)
            return np.asarray(self.lift * values)
        raw = raw.reshape(len(raw), -1)
        full = np.full((len(raw), self.classes), 1e-6)
        full[:, self.present] += np.hstack([1 - raw, raw]) if raw.shape[1] == 1 else raw
        return np.asarray(full / full.sum(axis=1, keepdims=True))

    def predict(self, X: pd.DataFrame, raw: Callable[[pd.DataFrame], Array]) -> Array:
        return np.concatenate([self.decode(raw(X.iloc[at : at + 10_000])) for at in range(0, len(X), 10_000)])


def wants_median(context: Any) -> bool:
    """Whether to train for absolute error. That of the logarithm stands in for a relative one."""
    return context.loss in ("absolute", "relative", "symmetric_relative")


def row_weights(X: pd.DataFrame, context: Any) -> Array:
    """The weights of these training rows, which may be a sample. Ones where there are none."""
    return np.ones(len(X)) if context.weights is None else np.asarray(context.weights[X.index])


def skew(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def suggest_power(trial: Any, context: Any) -> Any:
    return 1 if context.classes else trial.suggest_categorical("power", [0, 0.5, 1])
