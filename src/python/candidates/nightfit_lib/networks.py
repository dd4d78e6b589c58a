"""What RealMLP and TabM share. Rows that are held out say how long to train, and the model then learns from all."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.descent import Descent, Forward, Schedule, outputs
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.gpu import torch_on_gpu
from nightfit_lib.sampling import five_folds, holdout, subsample
from nightfit_lib.target import Target, row_weights, wants_median

DEFAULTS = {"rows": 2_000_000, "seed": 0, "stop": 0.5, "power": 0.5, "ranked": 0.3, "effort": 1}
MOST_EMBEDDED = 300
MOST_HELD = 20_000


class Inputs:
    """A scaled matrix whose first `numbers` columns have more than two values."""

    def fit_transform(self, X: pd.DataFrame, targets: Array, context: Any, params: Params) -> Array:
        self.scaled = ScaledEncoder(context, ranked=params["ranked"])
        matrix = self.scaled.fit_transform(X, targets)
        varied = ((matrix > matrix.min(axis=0)) & (matrix < matrix.max(axis=0))).any(axis=0)
        self.order, self.numbers = np.argsort(~varied, kind="stable"), int(np.clip(varied.sum(), 1, MOST_EMBEDDED))
        self.scale = (1 + varied[self.order]).astype(np.float32)
        return np.asarray(matrix[:, self.order] * self.scale)

    def transform(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.scaled.transform(X)[:, self.order] * self.scale)


def priors(targets: Array, classes: bool) -> Array:
    """The outputs that give each class its share, as a bias."""
    shares = targets.mean(axis=0).clip(1e-4, 1 - 1e-4)[None, :, None]
    return np.asarray(np.log(shares / (1 - shares if shares.size == 1 else 1)) * classes)


def losses(found: Array, y: Array, context: Any) -> Array:
    if not context.classes:
        return np.asarray(abs(found - y)[:, 0] ** (1 if wants_median(context) else 2))
    return np.asarray(-np.log(1e-5 + (1 - abs(found - y) if y.shape[1] == 1 else found * y).sum(axis=1)))


@dataclass(frozen=True)
class Network:
    forward: Forward
    schedule: Schedule
    defaults: Callable[[int, bool], Params]
    """For so many rows, on a GPU or not."""
    patience: float
    """Training ends at this many times the length that was best."""

    def start(self, X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, Inputs, Descent, Params]:
        torch = torch_on_gpu(context) if params.get("gpu", True) else None
        params = DEFAULTS | self.defaults(len(y), torch is not None) | params
        params["epochs"] *= params["effort"]
        target, inputs = Target(y, context, params["power"]), Inputs()
        x = inputs.fit_transform(X, target.matrix(y), context, params)
        params |= {"numbers": inputs.numbers, "classes": context.classes}
        descent = Descent(self.forward, x, target.matrix(y), row_weights(X, context), context, params, torch)
        return target, inputs, descent, params

    def settle(self, X: pd.DataFrame, y: Array, context: Any, params: Params) -> Params:
        deadline = time.monotonic() + 0.7 * context.seconds
        X, y = subsample((DEFAULTS | params)["rows"], X, y, context)
        split = holdout(five_folds(X, y, context) == 0, y, context)
        if not split or "stop" in params:
            return {}
        target, inputs, descent, params = self.start(X[split[0]], y[split[0]], context, params)
        held, truth = subsample(MOST_HELD, X[split[1]], y[split[1]], context)
        x, truth, counts = descent.put(inputs.transform(held)), target.matrix(truth), row_weights(held, context)
        known = np.isfinite(truth[:, 0])  # a held value may lie outside the range of the power or the log
        least, stop, epochs = np.inf, 1.0, params["epochs"]
        for progress, done in descent.run(self.schedule, 1, max(0.01, deadline - time.monotonic())):
            loss = (counts * losses(descent.predict(x), truth, context))[known].mean()
            if loss < least:
                least, stop, epochs = loss, progress, done / progress
            if progress > self.patience * stop + 0.07:
                break
        # These too, since the length holds only for them, and a later fit may have another device.
        sizes = {name: params[name] for name in ("members", "width", "batch", "rate", "decay")}
        return sizes | {"stop": round(stop, 4), "epochs": round(epochs, 2), "effort": 1}

    def fit(self, X: pd.DataFrame, y: Array, context: Any, params: Params) -> Any:
        deadline = time.monotonic() + 0.85 * context.seconds
        X, y = subsample((DEFAULTS | params)["rows"], X, y, context)
        target, inputs, descent, params = self.start(X, y, context, params)
        for _ in descent.run(self.schedule, params["stop"], max(0.01, deadline - time.monotonic())):
            pass
        step = len(y) // 5000 + 1
        target.unbias(y[::step], lambda: descent.predict(descent.x[::step]))
        return target, inputs, descent.weights(), params

    def predict(self, model: Any, X: pd.DataFrame) -> Any:
        target, inputs, weights, params = model
        return target.predict(
            X, lambda rows: outputs(self.forward, weights, inputs.transform(rows), target.classes, params)
        )
