"""Lets a script for one target learn several, with a model for each."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.wrapping import Script, Step, wrap

# What `settle` measured of the host, which the controller reads from the top of the params.
PACES = ("load_seconds", "row_seconds")


class Constant:
    """The model of a target that has one value in the training rows, on which most libraries fail."""

    def __init__(self, value: Any, classes: int) -> None:
        self.row = np.abs(np.eye(classes)[value] - 1e-6) if classes else np.array([value])


def each_target(context: Any) -> Iterator[Any]:
    """A context for one target after another, each with its share of the time that the earlier ones left."""
    deadline, count = time.monotonic() + context.seconds, len(context.targets)
    for done, names in enumerate(context.targets.values()):
        seconds = max((deadline - time.monotonic()) / (count - done), context.seconds / count / 2)
        own = {"targets": {}, "names": names, "classes": len(names), "seconds": seconds}
        yield type(context)(**vars(context) | own)


def settle(inner: Step, context: Any, X: pd.DataFrame, y: Any, /, **params: Any) -> dict[str, Any]:
    params.pop("each_target", None)
    found: list[dict[str, Any]] = [
        inner(one, X.copy(), column.copy(), **params) if np.ptp(column) else {}
        for column, one in zip(y.T, each_target(context), strict=True)
    ]
    return {"each_target": found} | {name: found[0][name] for name in PACES if name in found[0]}


def fit(inner: Step, context: Any, X: pd.DataFrame, y: Any, /, **params: Any) -> list[Any]:
    settled = params.pop("each_target", [{}] * len(context.targets))
    return [
        inner(one, X.copy(), column.copy(), **params | own) if np.ptp(column) else Constant(column[0], one.classes)
        for column, one, own in zip(y.T, each_target(context), settled, strict=True)
    ]


def predict(inner: Step, context: Any, models: list[Any], X: pd.DataFrame) -> list[Any]:
    return [
        np.tile(model.row, (len(X), 1)) if isinstance(model, Constant) else inner(one, model, X.copy())
        for model, one in zip(models, each_target(context), strict=True)
    ]


def space(inner: Step, context: Any, trial: Any) -> Any:
    return inner(next(each_target(context)), trial)


def for_each_target(script: Script) -> None:
    """Ends a script. Each target settles for itself, and all share the tuned params."""
    wrap(script, lambda context: context.targets, settle=settle, fit=fit, predict=predict, space=space)
