"""Puts code around a script's functions. Every ending of a script, such as `as_grades(globals())`, uses this."""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.columns import as_roles, roles_of

Script = dict[str, Any]
Step = Callable[..., Any]
# How many arguments each takes before its context.
STEPS = {"settle": 2, "fit": 2, "predict": 2, "space": 1, "precompute": 1}


def call(function: Step, context: Any, /, *arguments: Any, **params: Any) -> Any:
    if "context" in inspect.signature(function).parameters:
        params["context"] = context
    return function(*arguments, **params)


def wrap(script: Script, applies: Callable[[Any], Any] = lambda _: True, **around: Step) -> None:
    """Replaces the named functions among a script's globals, for the contexts that `applies` picks.

    Each of `around` is called as `(inner, context, *arguments, **params)`, and calls `inner(context, ...)` likewise.
    """

    def wrapped(function: Step, outer: Step, /, *arguments: Any, context: Any = None, **params: Any) -> Any:
        if context is None:  # the script's own call
            return function(*arguments, **params)
        inner = partial(call, function)
        return (partial(outer, inner) if applies(context) else inner)(context, *arguments, **params)

    script.update({step: partial(wrapped, script[step], outer) for step, outer in around.items() if step in script})


def widened(context: Any, X: pd.DataFrame, added: pd.DataFrame, roles: dict[str, str]) -> tuple[Any, pd.DataFrame]:
    more = as_roles(added, roles).set_axis(X.index)
    return replace(context, roles=context.roles | roles), pd.concat([X, more], axis=1)


def add_columns(
    script: Script,
    learn: Callable[[pd.DataFrame, Any, Any], tuple[Any, pd.DataFrame]],
    apply: Callable[[Any, pd.DataFrame, Any], pd.DataFrame],
) -> None:
    """Gives a script more columns, whose roles follow from their types.

    `learn(X, y, context)` returns what the model keeps and the training rows' new columns. `apply(kept, X, context)`
    returns those of other rows.
    """

    def trained(inner: Step, context: Any, X: pd.DataFrame, y: Any, /, **params: Any) -> tuple[Any, Any, Any]:
        kept, added = learn(X, y, context)
        roles = roles_of(added)
        return kept, inner(*widened(context, X, added, roles), y, **params), roles

    def predict(inner: Step, context: Any, model: Any, X: pd.DataFrame) -> Any:
        kept, fitted, roles = model
        context, X = widened(context, X, apply(kept, X, context), roles)
        return inner(context, fitted, X)

    wrap(script, settle=lambda *given, **params: trained(*given, **params)[1], fit=trained, predict=predict)


def keep_settled(script: Script, given: str, found: str) -> None:
    """Ends a script, whose `settle` then gives `found` for the params `given` (both JSON). An importer settles anew."""

    def settle(inner: Step, context: Any, /, *arguments: Any, **params: Any) -> Any:
        return json.loads(found) if params == json.loads(given) else inner(context, *arguments, **params)

    if script["__name__"] == "script":
        wrap(script, settle=settle)


def renumbered(context: Any, X: pd.DataFrame, y: Any) -> tuple[Any, pd.DataFrame, Any]:
    """Some of the training rows, as if they were all: counted from 0, with their own weights, groups and order."""
    arrays = {name: getattr(context, name) for name in ("weights", "groups", "order")}
    own = {name: values[X.index] for name, values in arrays.items() if values is not None}
    return replace(context, **own), X.reset_index(drop=True), np.asarray(y)


def as_import(script: Script, params: str = "{}") -> None:
    """Ends a script that another imports, which then finds these params (JSON) as its defaults.

    The importer gets a module of its own, so the script's functions still call each other as they were written.
    """
    module, defaults = ModuleType(script["__name__"]), json.loads(params)

    def imported(step: str, /, *arguments: Any, context: Any = None, **params: Any) -> Any:
        if len(arguments) > STEPS[step]:
            arguments, (context,) = arguments[: STEPS[step]], arguments[STEPS[step] :]
        if context is None:
            if "settle" in script or "context" in inspect.signature(script[step]).parameters:
                raise TypeError(f"An imported {step} needs the context: declare `context` yourself, and pass it on.")
            if step != "fit":
                return script[step](*arguments, **params)
            return script[step](arguments[0].reset_index(drop=True), np.asarray(arguments[1]), **defaults | params)
        if step == "space":
            return call(script[step], context, *arguments)
        # Whether strings are text shows only in many rows, so that is left to the encoders, which remember it.
        found = roles_of(arguments[step == "predict"], context)
        roles = {name: role for name, role in found.items() if role != "text" or name in context.roles}
        context = replace(context, roles=roles)
        if step in ("predict", "precompute"):
            return call(script[step], context, *arguments)
        # It is settled by its caller or else in fit, and always on the caller's rows.
        mark = f"{module.__name__.rpartition('.')[2]} is settled"
        params, (context, X, y) = defaults | params, renumbered(context, *arguments)
        if step == "settle":
            params.pop(mark, None)
            return call(script[step], context, X, y, **params) | {mark: True}
        if not params.pop(mark, False) and "settle" in script:
            context = replace(context, seconds=context.seconds / 2)
            params |= call(script["settle"], context, X.copy(), y.copy(), **params)
        return call(script[step], context, X, y, **params)

    steps = {step: partial(imported, step) for step in STEPS if callable(script.get(step))}
    vars(module).update(script | steps, PARAMS=defaults, __all__=list(steps))
    sys.modules[module.__name__] = module
