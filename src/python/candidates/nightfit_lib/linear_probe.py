"""A linear or kernel model on embeddings, joined with the other columns."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from nightfit_lib.embedding_cache import EmbeddingCache
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.sampling import five_folds, holdout, subsample
from nightfit_lib.target import Target, row_weights, suggest_power

warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are capped to bound the time

Embed = Callable[[pd.DataFrame, Any, Params], Array]
DEFAULTS = {"rows": 50_000, "kernel": False, "gamma": 0.5, "even": 1.0, "rest": 0.3, "power": 0}


class ProbeInputs:
    """Scales the vectors to a length of about 1 and joins the other columns. `kernel` maps them to RBF features."""

    def fit_transform(self, vectors: Array, X: pd.DataFrame, targets: Array, context: Any, params: Params) -> Array:
        self.centre, spread = vectors.mean(axis=0), vectors.std(axis=0)
        scale = (spread + 0.2 * spread.mean() + 1e-9) ** params["even"]
        self.scale = scale * (np.linalg.norm(spread / scale) or 1)
        self.scaled, self.kernel = ScaledEncoder(context, bends=3), None
        rest = self.scaled.fit_transform(X, targets)
        self.rest = params["rest"] / max(1, float(np.linalg.norm(rest.std(axis=0))))
        joined = self.join(vectors, rest)
        if not params["kernel"]:
            return joined
        landmarks = min(len(X), 300 + len(X) // 5, 2000, 40_000_000 // len(X))
        self.kernel = Nystroem(gamma=params["gamma"], n_components=landmarks, random_state=0)
        return np.asarray(self.kernel.fit_transform(joined.astype(float)), np.float32)

    def join(self, vectors: Array, rest: Array) -> Array:
        return np.hstack([(vectors - self.centre) / self.scale, self.rest * rest], dtype=np.float32)

    def transform(self, vectors: Array, X: pd.DataFrame) -> Array:
        joined = self.join(vectors, self.scaled.transform(X))
        return np.asarray(self.kernel.transform(joined.astype(float))) if self.kernel else joined


def linear_model(context: Any, C: float) -> Any:
    return LogisticRegression(C=C, max_iter=150, tol=2e-5) if context.classes else Ridge(30 / C)


def settle_probe(
    embed: Embed, cache: EmbeddingCache, X: pd.DataFrame, y: Array, context: Any, params: Params
) -> Params:
    """Encodes the rows, and relaxes the penalty for as long as held-out rows gain from it."""
    params = DEFAULTS | params
    X, y = subsample(params["rows"], X, y, context)
    vectors = embed(X, context, params)
    # The finish is planned by this, since the test rows are not in the cache.
    found = cache.pace()
    if "C" in params or len(y) < 30:
        return found
    few, y = subsample(5000, X, y, context)
    target = Target(y, context, params["power"])
    matrix = ProbeInputs().fit_transform(
        vectors[X.index.get_indexer(few.index)], few, target.matrix(y), context, params
    )
    held, y = five_folds(few, y, context) == 0, target.encode(y)
    split = holdout(held, y, context)
    if not split:
        return found
    train, valid = split
    best = (np.inf, 30.0)
    for C in 4.0 ** np.arange(7):
        model = linear_model(context, C).fit(matrix[train], y[train])
        if context.classes:
            loss = log_loss(y[valid], model.predict_proba(matrix[valid]), labels=model.classes_)
        else:
            loss = np.mean((model.predict(matrix[valid]) - y[valid]) ** 2)
        if loss >= best[0]:
            break
        best = (loss, C)
    return found | {"C": best[1]}


def fit_probe(embed: Embed, X: pd.DataFrame, y: Array, context: Any, params: Params) -> Any:
    params = DEFAULTS | params
    X, y = subsample(params["rows"], X, y, context)
    target, inputs = Target(y, context, params["power"]), ProbeInputs()
    matrix = inputs.fit_transform(embed(X, context, params), X, target.matrix(y), context, params)
    model = linear_model(context, params.get("C", 30)).fit(matrix, target.encode(y), row_weights(X, context))
    target.unbias(y, lambda: model.predict(matrix))
    return params, target, inputs, model.predict_proba if context.classes else model.predict


def predict_probe(embed: Embed, model: Any, X: pd.DataFrame, context: Any) -> Any:
    params, target, inputs, learned = model
    return target.predict(X, lambda rows: learned(inputs.transform(embed(rows, context, params), rows)))


def probe_space(trial: Any, context: Any) -> Params:
    return {
        "C": trial.suggest_float("C", 1, 10_000, log=True),
        "kernel": trial.suggest_categorical("kernel", [True, False]),
        "gamma": trial.suggest_float("gamma", 0.1, 2, log=True),
        "even": trial.suggest_float("even", 0, 1),
        "rest": trial.suggest_float("rest", 0.05, 3, log=True),
        "power": suggest_power(trial, context),
    }
