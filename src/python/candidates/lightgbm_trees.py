"""LightGBM, with the number of trees found once by early stopping."""

import time
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target, row_weights, suggest_power, wants_median

PARALLEL = True
DEFAULTS = {"learning_rate": 0.03, "feature_fraction": 0.5, "bagging_fraction": 0.8, "bagging_freq": 1, "lambda_l2": 1}


def set_up(X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, TableEncoder, Array, Params]:
    params = {name: value for name, value in (DEFAULTS | params).items() if name not in ("rows", "search", "trees")}
    target, columns = Target(y, context, params.pop("power", 0)), TableEncoder(context)
    matrix = np.hstack(columns.fit_transform(X, target.matrix(y)))
    if not context.classes:
        params |= {"objective": "huber", "alpha": 0.2} if wants_median(context) else {"objective": "l2"}
    elif len(target.present) > 2:
        params |= {"objective": "multiclass", "num_class": len(target.present), "max_delta_step": 2}
    else:
        params |= {"objective": "binary"}
    params["min_data_in_leaf"] = min(params.get("min_data_in_leaf", 20), 1 + len(y) // 30)
    params |= {"min_data_per_group": 10, "cat_l2": 5, "force_col_wise": True, "feature_pre_filter": False}
    return target, columns, matrix, params | {"num_threads": context.threads, "verbose": -1}


def dataset(matrix: Array, y: Array, weights: Array, columns: TableEncoder, params: Params) -> lgb.Dataset:
    categories = list(range(matrix.shape[1] - len(columns.sizes), matrix.shape[1]))
    return lgb.Dataset(matrix, y, weight=weights, categorical_feature=categories, params=params)


def stop_at(deadline: float) -> Any:
    def check(state: Any) -> None:
        if time.monotonic() > deadline:
            raise lgb.callback.EarlyStopException(state.iteration, state.evaluation_result_list)

    return check


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    """Searches at three times the learning rate, which needs a third of the trees."""
    if not params.get("search", True) or len(y) < 30:
        return {}
    started = time.monotonic()
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params = set_up(X, y, context, params)
    rate = params["learning_rate"]
    params["learning_rate"] = min(3 * rate, max(rate, 0.2))
    part = five_folds(X, y, context)
    repeats = 1 if context.order is not None else int(np.clip(6000 // len(y), 1, 5))
    folds = [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(repeats)]
    callbacks = [lgb.early_stopping(30, verbose=False), stop_at(started + context.seconds / 2)]
    rows = dataset(matrix, target.encode(y), row_weights(X, context), columns, params)
    curves: Any = lgb.cv(params, rows, 1500, folds, callbacks=callbacks)
    best = 1 + int(np.argmin(next(iter(curves.values()))))
    each = (time.monotonic() - started) / (best + 30) / repeats
    wanted = 1.15 * best * params["learning_rate"] / rate
    trees = max(10, min(wanted, context.seconds / 2 / each))
    return {"trees": round(trees), "learning_rate": min(rate * max(1, wanted / trees), params["learning_rate"])}


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 100, **params: Any) -> Any:
    deadline = time.monotonic() + context.seconds
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params = set_up(X, y, context, params)
    rows = dataset(matrix, target.encode(y), row_weights(X, context), columns, params)
    booster = lgb.train(params, rows, trees, callbacks=[stop_at(deadline)])
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: np.asarray(booster.predict(matrix[::step], num_threads=context.threads)))
    return target, columns, booster


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    target, columns, booster = model
    return target.predict(
        X, lambda rows: booster.predict(np.hstack(columns.transform(rows)), num_threads=context.threads)
    )


def space(trial: Any, context: Any) -> Params:
    return {
        "search": True,
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.06, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 3, 200, log=True),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 2, 100, log=True),
        "feature_fraction": trial.suggest_float("feature_fraction", 0.1, 1),
        "bagging_fraction": trial.suggest_float("bagging_fraction", 0.5, 1),
        "lambda_l2": trial.suggest_float("lambda_l2", 0.01, 50, log=True),
        "extra_trees": trial.suggest_categorical("extra_trees", [True, False]),
        "max_cat_to_onehot": trial.suggest_categorical("max_cat_to_onehot", [4, 32]),
        "power": suggest_power(trial, context),
    }
