"""CatBoost's symmetric trees on the GPU, one fold at a time. The model predicts on the CPU."""

import time
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost
from catboost.utils import get_gpu_device_count
from gpu import device_for
from prepare import Array, Columns, Params, Target, at_most
from rounds import settle_trees
from symmetric import StopAt, ask_trees, flat, loss_for

DEFAULTS = {"learning_rate": 0.05, "depth": 6, "border_count": 128, "boosting_type": "Plain"}
QUIET = {"allow_writing_files": False, "logging_level": "Silent"}
# By default it takes all of the GPU's free memory, which another slot may share.
ON_GPU = {"task_type": "GPU", "devices": "0", "gpu_ram_part": 0.5}


def try_gpu() -> None:
    if get_gpu_device_count() == 0:
        raise RuntimeError("it has no CUDA build, or finds no driver for it")


def set_up(X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, Columns, Array, Params, str]:
    params = {name: value for name, value in (DEFAULTS | params).items() if name not in ("rows", "trees")}
    target, columns = Target(y, context, params.pop("power", 0)), Columns(context, levels=16, cells=2e8)
    matrix = flat(columns, *columns.learn(X, target.matrix(y)))
    params["loss_function"] = loss_for(target, context)
    device = device_for(context, "catboost", try_gpu)
    params |= QUIET | {"thread_count": context.threads, "leaf_estimation_iterations": 1}
    return target, columns, matrix, params | (ON_GPU if device == "cuda" else {}), device


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    X, y = at_most(params.get("rows", np.inf), X, y, context)
    target, _, matrix, params, device = set_up(X, y, context, params)
    coded = target.encode(y)

    def grow(train: Array, valid: Array, most: int, rate: float) -> int:
        model = CatBoost(params | {"learning_rate": rate, "iterations": most, "early_stopping_rounds": 30})
        return int(model.fit(matrix[train], coded[train], eval_set=(matrix[valid], coded[valid])).tree_count_)

    return settle_trees(grow, X, y, context, params["learning_rate"], device)


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, **params: Any) -> Any:
    deadline = time.monotonic() + context.seconds
    X, y = at_most(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params, device = set_up(X, y, context, params)
    callbacks = None if device == "cuda" else [StopAt(deadline)]
    model = CatBoost(params | {"iterations": trees}).fit(matrix, target.encode(y), callbacks=callbacks)
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: model.predict(matrix[::step], thread_count=context.threads))
    return target, columns, model


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return ask_trees(model, X, context)


def space(trial: Any, context: Any) -> Params:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.1, log=True),
        "depth": trial.suggest_int("depth", 5, 10),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 0.5, 30, log=True),
        "random_strength": trial.suggest_float("random_strength", 0.1, 10, log=True),
        "border_count": trial.suggest_categorical("border_count", [32, 128, 254]),
        "power": 1 if context.classes else trial.suggest_categorical("power", [0, 0.5, 1]),
    }
