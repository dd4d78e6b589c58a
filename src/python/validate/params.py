"""Chooses an attempt's params: a point of its `space`, and what its `settle` finds."""

from __future__ import annotations

import json
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, Fault, call

# Two points nearer than this, for each of up to four dimensions that are scaled from 0 to 1, make near-copies.
NEAR = 0.025
# How many points are drawn in search of a new one: where Optuna expects the best, and then anywhere.
GUIDED, RANDOM = 6, 100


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


def unlikeness(trial: Any, other: dict[str, Any]) -> float:
    """Over 1 where the trial's point is no near-copy of the other."""
    if not other or set(other) != set(trial.params):
        return np.inf if other or trial.params else 0.0
    gaps = []
    for name, span in trial.distributions.items():
        one, two = trial.params[name], other[name]
        if hasattr(span, "choices") or one == two:
            gaps.append(float(one != two))
        else:
            scale = np.log if span.log else float
            gaps.append((scale(one) - scale(two)) / (scale(span.high) - scale(span.low) or 1))
    return float(np.sqrt(np.mean(np.square(gaps)))) / NEAR / min(len(gaps), 4)


def suggest(module: ModuleType, tune: dict[str, Any], context: Context) -> tuple[dict[str, Any], str]:
    """The next params, and the point that they were made from, as a later call takes it in `trials`."""
    import optuna
    from optuna.distributions import distribution_to_json, json_to_distribution

    if not callable(getattr(module, "space", None)):
        raise Fault("The module does not define space(trial), so it cannot be tuned.")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    points = [json.loads(earlier["point"]) for earlier in tune["trials"]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sampler = optuna.samplers.TPESampler(seed=tune["seed"], n_startup_trials=6, multivariate=True)
        guided = optuna.create_study(sampler=sampler)
        for point, earlier in zip(points, tune["trials"], strict=True):
            ranges = {name: json_to_distribution(text) for name, text in point["ranges"].items()}
            guided.add_trial(optuna.trial.create_trial(params=point["at"], distributions=ranges, value=earlier["loss"]))
        blind = optuna.create_study(sampler=optuna.samplers.RandomSampler(tune["seed"]))
        for study in [guided] * GUIDED + [blind] * RANDOM:
            trial = study.ask()
            params = as_params(call(module.space, context, trial), "space")
            asked = SimpleNamespace(params=trial.params, distributions=trial.distributions)  # each read copies them
            if all(unlikeness(asked, point["at"]) > 1 for point in points):
                texts = {name: distribution_to_json(span) for name, span in asked.distributions.items()}
                return params, json.dumps({"at": asked.params, "ranges": texts})
    raise Fault("Its space has no point left that is unlike those tried, so its tuning ends.")
