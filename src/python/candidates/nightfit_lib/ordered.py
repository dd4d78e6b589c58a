"""Lets a script for a number give the probabilities of classes that are in order, such as ratings."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nightfit_lib.features import Array
from nightfit_lib.sampling import five_folds
from nightfit_lib.target import Target, row_weights
from nightfit_lib.wrapping import Script, Step, call, wrap


def for_a_number(context: Any) -> Any:
    return replace(context, classes=0, names=(), loss="squared", seconds=context.seconds / 5)


def in_order(script: Script) -> None:
    """The model is the mean of five fits. What its value says of the classes is learnt out of fold."""
    predict_number = script["predict"]

    def value(model: Any, X: pd.DataFrame, context: Any) -> Array:
        return np.reshape(call(predict_number, for_a_number(context), model, X), (-1, 1))

    def settle(inner: Step, context: Any, X: pd.DataFrame, y: Array, /, **params: Any) -> Any:
        return inner(for_a_number(context), X, y.astype(float), **params)

    def fit(inner: Step, context: Any, X: pd.DataFrame, y: Array, /, **params: Any) -> Any:
        part, models, values = five_folds(X, y, context), [], np.zeros((len(y), 1))
        for held in (part == k for k in np.unique(part)):
            models.append(inner(for_a_number(context), X[~held], y[~held].astype(float), **params))
            values[held] = value(models[-1], X[held], context)
        target, link = Target(y, context), make_pipeline(StandardScaler(), LogisticRegression(C=3, max_iter=300))
        link.fit(values, target.encode(y), logisticregression__sample_weight=row_weights(X, context))
        return target, models, link

    def predict(_: Step, context: Any, model: Any, X: pd.DataFrame) -> Any:
        target, models, link = model
        return target.decode(link.predict_proba(np.mean([value(one, X, context) for one in models], axis=0)))

    def space(inner: Step, context: Any, trial: Any) -> Any:
        return inner(for_a_number(context), trial)

    wrap(script, settle=settle, fit=fit, predict=predict, space=space)
