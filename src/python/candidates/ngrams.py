"""Linear models on the n-grams of text and sets. A second model joins their scores with the other columns."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.grams import Grams, readable_rows
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target, row_weights
from nightfit_lib.targets import Constant, each_target
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

PARALLEL = True
DEFAULTS = {"longest": 5, "shapes": False, "C": 1.0, "lean": 0.0, "smoothing": 0.02, "trees": False, "rest": 0.3}
# The most weights of one model on one view of all the text columns.
WEIGHTS = 2e6
# Each target column has a model in each fold, so with more of them there are three folds and not five.
FEW_COLUMNS = 4


def side_by_side(views: list[Any]) -> Any:
    return sparse.hstack(views, format="csr", dtype=np.float64) / len(views) ** 0.5


def log_odds(view: Any, flags: Array, weights: Array, smoothing: float) -> Array:
    """Naive Bayes for each column of flags. An n-gram that these rows lack says nothing."""
    inside = view.T @ (flags * weights[:, None])
    total = (view.T @ weights)[:, None]
    shares = [side + smoothing for side in (inside, (total - inside).clip(0))]
    return np.asarray(np.log(shares[0] / shares[0].sum(axis=0) / (shares[1] / shares[1].sum(axis=0))) * (total > 0))


class Scorers:
    """For each target column: a linear SVM or ridge on all views, and naive Bayes on each."""

    def __init__(self, views: list[Any], grams: Any, targets: Array, weights: Array, params: Params) -> None:
        """Rows of weight 0 are held out."""
        flags = (targets > 0).astype(np.float32)
        self.odds = [log_odds(view, flags, weights, params["smoothing"]) for view in views]
        self.slopes = np.zeros((grams.shape[1], targets.shape[1]), np.float32)
        self.offsets = np.zeros(targets.shape[1])
        for at, column in enumerate(targets.T):
            if len(np.unique(column[weights > 0])) < 2:
                continue
            # With `lean`, an n-gram is penalised less the more that naive Bayes makes of it.
            leaning, scale = grams, np.ones(grams.shape[1])
            if params["lean"]:
                scale = np.abs(np.concatenate([odds[:, at] for odds in self.odds])) ** params["lean"]
                leaning = sparse.csr_matrix(
                    (grams.data * scale[grams.indices], grams.indices, grams.indptr), grams.shape
                )
            if (column == flags[:, at]).all():
                model = LinearSVC(C=params["C"], dual=True, tol=0.3, random_state=0)
            else:
                model = Ridge(0.5 / params["C"], tol=1e-2)
            model.fit(leaning, column, sample_weight=weights)
            self.slopes[:, at], self.offsets[at] = scale * np.ravel(model.coef_), np.ravel(model.intercept_)[0]

    def scores(self, views: list[Any]) -> Array:
        bayes = [view @ odds for view, odds in zip(views, self.odds, strict=True)]
        return np.hstack([side_by_side(views) @ self.slopes + self.offsets, *bayes])


def overlaps(X: pd.DataFrame, names: list[str]) -> Array:
    """The share of each text's words that another column of its row has, as a question and its answer may."""
    words = [[set(text[:2000].lower().split()) for text in X[name].fillna("")] for name in names[:4] if names[1:]]
    shares = [
        [(len(a & b) / (1 + len(a)), len(a & b) / (1 + len(b))) for a, b in zip(*two, strict=True)]
        for two in combinations(words, 2)
    ]
    return np.hstack([np.zeros((len(X), 0)), *map(np.array, shares)])


def fit_second(joined: Array, y: Array, target: Target, weights: Array, trees: bool, threads: int) -> Any:
    if np.ptp(y) == 0:
        return Constant(y[0], target.classes)
    if trees:
        kind = ExtraTreesClassifier if target.classes else ExtraTreesRegressor
        second = kind(100, min_samples_leaf=3 + len(y) // 5000, max_features=0.3, n_jobs=threads, random_state=0)
    else:
        second = LogisticRegression(max_iter=100, tol=1e-3) if target.classes else Ridge()
    second.fit(joined, target.encode(y), sample_weight=weights)
    target.unbias(y, lambda: second.predict(joined))
    return second.predict_proba if target.classes else second.predict


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 200_000, **params: Any) -> Any:
    """Several targets share the n-grams, and each one's second model sees the scores of all."""
    params, ys = DEFAULTS | params, y.reshape(len(y), -1)
    contexts = list(each_target(context)) if context.targets else [context]
    X, first = subsample(min(rows, readable_rows(X, context)), X, ys[:, 0], contexts[0])
    ys, part = ys[X.index], five_folds(X, first, context)
    weights = row_weights(X, context).astype(np.float32)
    each = [Target(column, one) for column, one in zip(ys.T, contexts, strict=True)]
    targets = np.hstack([target.matrix(column) for column, target in zip(ys.T, each, strict=True)])
    grams = Grams(context, params["longest"], params["shapes"])
    views = grams.fit_transform(X, WEIGHTS / targets.shape[1] / len(grams.names))
    together = side_by_side(views)
    # The second model must see scores like those of new rows, so each comes from scorers that never saw its row.
    part = part // 2 if targets.shape[1] > FEW_COLUMNS else part
    scores = np.zeros((len(X), targets.shape[1] * (1 + len(views))), np.float32)
    for k in np.unique(part):
        others = Scorers(views, together, targets, weights * (part != k), params)
        scores[part == k] = others.scores([view[part == k] for view in views])
    scorers, scaled = Scorers(views, together, targets, weights, params), ScaledEncoder(context, bends=3)
    scores = np.hstack([scores, overlaps(X, grams.names)])
    centre, scale = scores.mean(axis=0), 1 / (scores.std(axis=0) + 1e-3)
    joined = np.hstack([(scores - centre) * scale, params["rest"] * scaled.fit_transform(X, targets)])
    seconds = [
        fit_second(joined, column, target, weights, params["trees"], context.threads)
        for column, target in zip(ys.T, each, strict=True)
    ]
    return each, seconds, grams, scorers, scaled, centre, scale, params["rest"]


def predict(model: Any, X: pd.DataFrame) -> Any:
    each, seconds, grams, scorers, scaled, centre, scale, rest = model

    def answers(rows: pd.DataFrame) -> list[Array]:
        scores = np.hstack([scorers.scores(grams.transform(rows)), overlaps(rows, grams.names)])
        joined = np.hstack([(scores - centre) * scale, rest * scaled.transform(rows)])
        return [
            np.tile(second.row, (len(rows), 1)) if isinstance(second, Constant) else target.decode(second(joined))
            for target, second in zip(each, seconds, strict=True)
        ]

    batches = [answers(X.iloc[at : at + 5000]) for at in range(0, len(X), 5000)]
    found = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
    return found if len(found) > 1 else found[0]


def space(trial: Any) -> Params:
    return {
        "longest": trial.suggest_int("longest", 4, 7),
        "shapes": trial.suggest_categorical("shapes", [True, False]),
        "C": trial.suggest_float("C", 0.1, 5, log=True),
        "lean": trial.suggest_categorical("lean", [0, 0.5, 1]),
        "smoothing": trial.suggest_float("smoothing", 0.003, 0.3, log=True),
        "trees": trial.suggest_categorical("trees", [True, False]),
        "rest": trial.suggest_float("rest", 0.03, 2, log=True),
    }
