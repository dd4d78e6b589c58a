"""XGBoost on the GPU, one fold at a time. The model predicts on the CPU."""

import time
from typing import Any

import numpy as np
import pandas as pd
import xgboost as xgb
from nightfit_lib.boosting import settle_trees, tree_inputs
from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.gpu import device_for
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target, row_weights, suggest_power, wants_median

DEFAULTS = {"learning_rate": 0.04, "max_depth": 8, "subsample": 0.8, "colsample_bytree": 0.6, "min_child_weight": 5}


def try_gpu() -> None:
    trees = xgb.train({"device": "cuda", "verbosity": 0}, xgb.DMatrix(np.eye(2), [0, 1]), 1)
    if '"device":"cuda' not in trees.save_config():
        raise RuntimeError("it has no CUDA build, or finds no driver for it")


def set_up(X: pd.DataFrame, y: Array, context: Any, params: Params) -> tuple[Target, TableEncoder, Array, Params]:
    params = {name: value for name, value in (DEFAULTS | params).items() if name not in ("rows", "trees")}
    target, columns, matrix = tree_inputs(X, y, context, params.pop("power", 0), cells=2e8)
    if not context.classes:
        params |= {"objective": "reg:absoluteerror" if wants_median(context) else "reg:squarederror"}
    elif len(target.present) > 2:
        params |= {"objective": "multi:softprob", "num_class": len(target.present)}
    else:
        params |= {"objective": "binary:logistic"}
    params["min_child_weight"] = min(params["min_child_weight"], len(y) / 200)
    device = device_for(context, "xgboost", try_gpu)
    return target, columns, matrix, params | {"device": device, "tree_method": "hist", "nthread": context.threads}


def stop_at(deadline: float) -> Any:
    callback = xgb.callback.TrainingCallback
    return type("StopAt", (callback,), {"after_iteration": lambda *_: time.monotonic() > deadline})()


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, _, matrix, params = set_up(X, y, context, params)
    coded = target.encode(y)

    def grow(train: Array, valid: Array, most: int, rate: float) -> int:
        rows, held = (xgb.DMatrix(matrix[part], coded[part], nthread=context.threads) for part in (train, valid))
        options: Params = {"evals": [(held, "held")], "early_stopping_rounds": 30, "verbose_eval": False}
        return 1 + int(xgb.train(params | {"learning_rate": rate}, rows, most, **options).best_iteration)

    return settle_trees(grow, X, y, context, params["learning_rate"], params["device"])


def fit(X: pd.DataFrame, y: Array, context: Any, trees: int = 200, **params: Any) -> Any:
    deadline = time.monotonic() + context.seconds
    X, y = subsample(params.get("rows", np.inf), X, y, context)
    target, columns, matrix, params = set_up(X, y, context, params)
    rows = xgb.DMatrix(matrix, target.encode(y), weight=row_weights(X, context), nthread=context.threads)
    # The trees alone, without the settings that name the GPU.
    saved = xgb.train(params, rows, trees, callbacks=[stop_at(deadline)]).save_raw("ubj")
    step = len(y) // 5000 + 1
    target.unbias(y[::step], lambda: load(saved, context).inplace_predict(matrix[::step]))
    return target, columns, saved


def load(saved: bytearray, context: Any) -> Any:
    return xgb.Booster({"nthread": context.threads}, model_file=saved)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    target, columns, saved = model
    trees = load(saved, context)
    return target.predict(X, lambda rows: trees.inplace_predict(columns.one_hot(*columns.transform(rows))))


def space(trial: Any, context: Any) -> Params:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.08, log=True),
        "max_depth": trial.suggest_int("max_depth", 4, 12),
        "min_child_weight": trial.suggest_float("min_child_weight", 0.5, 100, log=True),
        "subsample": trial.suggest_float("subsample", 0.5, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.2, 1),
        "reg_lambda": trial.suggest_float("reg_lambda", 0.1, 50, log=True),
        "max_bin": trial.suggest_categorical("max_bin", [64, 256, 1024]),
        "power": suggest_power(trial, context),
    }
