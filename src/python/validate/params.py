"""Chooses an attempt's params: a point of its `space`, and what its `settle` finds."""

from __future__ import annotations

import json
import warnings
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, Fault, call


def as_params(value: Any, source: str) -> dict[str, Any]:
    """Params are stored as JSON, so the folds get them just as a later refit will."""
    if not isinstance(value, dict):
        raise Fault(f"{source} returned a {type(value).__name__}, where a dict of params is needed.")
    try:
        params: dict[str, Any] = json.loads(json.dumps(value, allow_nan=False, default=plain))
    except (TypeError, ValueError):
        raise Fault(f"{source} may return only finite numbers, strings, booleans, None, lists and dicts.") from None
    return params


def plain(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    raise TypeError


def settled(module: ModuleType, X: pd.DataFrame, y: Any, context: Context, params: dict[str, Any]) -> dict[str, Any]:
    if not callable(getattr(module, "settle", None)):
        return {}
    return as_params(call(module.settle, context, X, y, **params), "settle")


def suggest(module: ModuleType, tune: dict[str, Any], context: Context) -> tuple[dict[str, Any], str]:
    """The next params, and the point that they were made from, as a later call takes it in `trials`."""
    import optuna
    from optuna.distributions import distribution_to_json, json_to_distribution

    if not callable(getattr(module, "space", None)):
        raise Fault("The module does not define space(trial), so it cannot be tuned.")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sampler = optuna.samplers.TPESampler(seed=tune["seed"], n_startup_trials=6, multivariate=True)
        study = optuna.create_study(sampler=sampler)
        for earlier in tune["trials"]:
            point = json.loads(earlier["point"])
            ranges = {name: json_to_distribution(text) for name, text in point["ranges"].items()}
            study.add_trial(optuna.trial.create_trial(params=point["at"], distributions=ranges, value=earlier["loss"]))
        trial = study.ask()
        params = as_params(call(module.space, context, trial), "space")
    texts = {name: distribution_to_json(distribution) for name, distribution in trial.distributions.items()}
    return params, json.dumps({"at": trial.params, "ranges": texts})
