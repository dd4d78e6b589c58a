"""CatBoost's symmetric trees on the GPU, one fold at a time. The model predicts on the CPU."""

import time
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost
from catboost.utils import get_gpu_device_count
from nightfit_lib.boosting import StopAt, catboost_params, predict_catboost, settle_trees, tree_inputs
from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.gpu import device_for
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target, row_weights, suggest_power

DEFAULTS = {"learning_rate": 0.05, "depth": 6, "border_count": 128, "boosting_type": "Plain"}
# By default it takes all of the GPU's free memory, which another slot may share.
ON_GPU = {"task_type": "GPU", "devices": "0", "gpu_ram_part": 0.5}


def try_gpu() -> None:
    if get_gpu_device_count() == 0:
        raise RuntimeError("it has no CUDA build, or finds no driver for it")


def set_up(X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, TableEncoder, Array, Params, str]:
    params = {name: value for name, value in (DEFAULTS | params).items() if name not in ("rows", "trees")}
    target, columns, matrix = tree_inputs(X, y, context, params.pop("power", 0), cells=2e8)
    device = device_for(context, "catboost", try_gpu)
    params |= catboost_params(target, context)
    return target, columns, matrix, params | (ON_GPU if device == "cuda" else {}), device


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, _, matrix, params, device = set_up(X, y, context, params)
    coded = target.encode(y)

    def grow(train: Array, valid: Array, most: int, rate: float) -> int:
        model = CatBoost(params | {"learning_rate": rate, "iterations": most, "early_stopping_rounds": 30})
        return int(model.fit(matrix[train], coded[train], eval_set=(matrix[valid], coded[valid])).tree_count_)

    return settle_trees(grow, X, y, context, params["learning_rate"], device)


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, **params: Any) -> Any:
    deadline = time.monotonic() + context.seconds
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params, device = set_up(X, y, context, params)
    callbacks = None if device == "cuda" else [StopAt(deadline)]
    model = CatBoost(params | {"iterations": trees})
    model.fit(matrix, target.encode(y), sample_weight=row_weights(X, context), callbacks=callbacks)
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: model.predict(matrix[::step], thread_count=context.threads))
    return target, columns, model


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_catboost(model, X, context)


def space(trial: Any, context: Any) -> Params:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.1, log=True),
        "depth": trial.suggest_int("depth", 5, 10),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 0.5, 30, log=True),
        "random_strength": trial.suggest_float("random_strength", 0.1, 10, log=True),
        "border_count": trial.suggest_categorical("border_count", [32, 128, 254]),
        "power": suggest_power(trial, context),
    }
