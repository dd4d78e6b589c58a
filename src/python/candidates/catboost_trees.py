"""CatBoost's symmetric trees, on one-hot categories or with `native` on its own statistics of them and their pairs."""

import time
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost, Pool
from nightfit_lib.boosting import StopAt, catboost_params, predict_catboost, tree_inputs
from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.sampling import five_folds, holdout, subsample
from nightfit_lib.target import Target, row_weights, suggest_power

PARALLEL = True
DEFAULTS = {"learning_rate": 0.04, "depth": 6, "border_count": 64, "rsm": 0.4}


class NativeEncoder(TableEncoder):
    def one_hot(self, numbers: Array, codes: Array) -> Any:
        """The codes stay whole, as the frame's last columns."""
        return pd.concat([pd.DataFrame(numbers), pd.DataFrame(codes.astype(np.int32))], axis=1, ignore_index=True)


def set_up(X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, TableEncoder, Any, Params]:
    params = {name: value for name, value in (DEFAULTS | params).items() if name not in ("rows", "trees")}
    power = params.pop("power", 0)
    if not params.pop("native", False):
        target, columns, matrix = tree_inputs(X, y, context, power, cells=1e8)
        return target, columns, matrix, params | catboost_params(target, context)
    target, columns = Target(y, context, power), NativeEncoder(context, levels=10_000)
    numbers, codes = columns.fit_transform(X, target.matrix(y))
    params |= {"cat_features": [numbers.shape[1] + at for at in range(codes.shape[1])], "max_ctr_complexity": 2}
    return target, columns, columns.one_hot(numbers, codes), params | catboost_params(target, context)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    """Searches at four times the learning rate, which needs a quarter of the trees."""
    if len(y) < 30:
        return {}
    started = time.monotonic()
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, _, matrix, params = set_up(X, y, context, params)
    y, rate = target.encode(y), params["learning_rate"]
    fast = params | {"learning_rate": min(4 * rate, max(rate, 0.3)), "iterations": 600, "early_stopping_rounds": 25}
    part, weights = five_folds(X, y, context), row_weights(X, context)
    bests, grown = [], 0
    for k in range(1 if context.order is not None else int(np.clip(4000 // len(y), 1, 3))):
        split = holdout(part == k, y, context)
        if not split:
            return {}
        train, valid = (
            Pool(matrix[rows], y[rows], params.get("cat_features"), weight=weights[rows], thread_count=context.threads)
            for rows in split
        )
        model, stop = CatBoost(fast), StopAt(started + context.seconds / 2)
        model.fit(train, eval_set=valid, callbacks=[stop])
        bests.append(model.tree_count_)
        grown += model.tree_count_ + 25
    wanted = 1.2 * float(np.mean(bests)) * fast["learning_rate"] / rate
    affordable = context.seconds / 3 * grown / (time.monotonic() - started)
    trees = max(20, min(wanted, 1200 * DEFAULTS["learning_rate"] / rate, affordable))
    return {"trees": round(trees), "learning_rate": min(rate * max(1, wanted / trees), fast["learning_rate"])}


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, **params: Any) -> Any:
    deadline = time.monotonic() + context.seconds
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params = set_up(X, y, context, params)
    model = CatBoost(params | {"iterations": trees})
    model.fit(matrix, target.encode(y), sample_weight=row_weights(X, context), callbacks=[StopAt(deadline)])
    target.unbias(y, lambda: model.predict(matrix, thread_count=context.threads))
    return target, columns, model


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_catboost(model, X, context)


def space(trial: Any, context: Any) -> Params:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.015, 0.08, log=True),
        "depth": trial.suggest_int("depth", 3, 9),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 0.5, 30, log=True),
        "random_strength": trial.suggest_float("random_strength", 0.1, 10, log=True),
        "rsm": trial.suggest_float("rsm", 0.1, 1),
        "border_count": trial.suggest_categorical("border_count", [32, 128, 254]),
        "power": suggest_power(trial, context),
    }
