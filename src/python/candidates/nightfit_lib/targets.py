"""Lets a script for one target learn several, with a model for each."""

import inspect
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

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


def call(function: Callable[..., Any], context: Any, /, *arguments: Any, **params: Any) -> Any:
    if "context" in inspect.signature(function).parameters:
        params["context"] = context
    return function(*arguments, **params)


def settle_each(settle: Callable[..., Any], X: pd.DataFrame, y: Any, context: Any, **params: Any) -> dict[str, Any]:
    params.pop("each_target", None)
    found: list[dict[str, Any]] = [
        call(settle, one, X.copy(), column.copy(), **params) if np.ptp(column) else {}
        for column, one in zip(y.T, each_target(context), strict=True)
    ]
    return {"each_target": found} | {name: found[0][name] for name in PACES if name in found[0]}


def fit_each(fit: Callable[..., Any], X: pd.DataFrame, y: Any, context: Any, **params: Any) -> list[Any]:
    settled = params.pop("each_target", [{}] * len(context.targets))
    return [
        call(fit, one, X.copy(), column.copy(), **params | own) if np.ptp(column) else Constant(column[0], one.classes)
        for column, one, own in zip(y.T, each_target(context), settled, strict=True)
    ]


def predict_each(predict: Callable[..., Any], models: list[Any], X: pd.DataFrame, context: Any) -> list[Any]:
    return [
        np.tile(model.row, (len(X), 1)) if isinstance(model, Constant) else call(predict, one, model, X.copy())
        for model, one in zip(models, each_target(context), strict=True)
    ]


def space_of_all(space: Callable[..., Any], trial: Any, context: Any) -> Any:
    return call(space, next(each_target(context)), trial)


def wrap(function: Callable[..., Any], several: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*arguments: Any, context: Any = None, **params: Any) -> Any:
        if context is None:  # the script's own call
            return function(*arguments, **params)
        if not context.targets:
            return call(function, context, *arguments, **params)
        return several(function, *arguments, context=context, **params)

    return wrapped


def for_each_target(script: dict[str, Any]) -> None:
    """Wraps the functions among a script's globals. Each target settles for itself, and all share the tuned params."""
    steps: dict[str, Callable[..., Any]] = {
        "settle": settle_each,
        "fit": fit_each,
        "predict": predict_each,
        "space": space_of_all,
    }
    script.update({step: wrap(script[step], several) for step, several in steps.items() if step in script})
