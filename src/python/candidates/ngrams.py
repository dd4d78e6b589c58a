"""Linear models on the character and word n-grams of text. A second model joins their scores with the other columns."""

import re
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder, text_counts
from nightfit_lib.sampling import five_folds, subsample
from nightfit_lib.target import Target
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

PARALLEL = True
CHARACTERS = 6_000_000


class Grams:
    def __init__(self, names: list[str], longest: int, shapes: bool) -> None:
        self.names, self.shapes = names, shapes
        common = {"sublinear_tf": True, "dtype": np.float32, "min_df": 2, "max_features": 200_000 // len(names)}
        views: list[Params] = [
            {"analyzer": "char_wb", "ngram_range": (1, longest), "lowercase": not shapes},
            {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
        ]
        self.vectorizers = [[TfidfVectorizer(**common, **view) for view in views] for _ in names]

    def views(self, X: pd.DataFrame, learn: bool = False) -> list[Any]:
        parts = []
        for name, (by_letter, by_word) in zip(self.names, self.vectorizers, strict=True):
            # The mark gives blank cells something in common, so no vocabulary is empty.
            texts = [f"^ {text[:5000]}" for text in X[name].fillna("")]
            if self.shapes:
                texts = [re.sub(r"\d", "0", text) for text in texts]
            for vectorizer, seen in ((by_letter, [text[:600] for text in texts]), (by_word, texts)):
                parts.append(vectorizer.fit_transform(seen) if learn else vectorizer.transform(seen))
        return parts

    def counts(self, X: pd.DataFrame) -> Array:
        return np.hstack([np.log1p([text_counts(text) for text in X[name].fillna("")]) for name in self.names])


def side_by_side(views: list[Any]) -> Any:
    return sparse.hstack(views, format="csr", dtype=np.float64) / len(views) ** 0.5


class Scorers:
    """For each target column: a linear SVM or ridge on all views, and naive Bayes on each."""

    def __init__(self, views: list[Any], targets: Array, classes: int, C: float) -> None:
        grams = side_by_side(views)
        self.weights = np.zeros((grams.shape[1], targets.shape[1]), np.float32)
        self.offsets = np.zeros(targets.shape[1])
        for at in np.flatnonzero(np.ptp(targets, axis=0)):
            model = LinearSVC(C=C, dual=True, tol=0.01, random_state=0) if classes else Ridge(1 / C, tol=1e-3)
            model.fit(grams, targets[:, at])
            self.weights[:, at], self.offsets[at] = np.ravel(model.coef_), np.ravel(model.intercept_)[0]
        flags = (targets > 0).astype(np.float32)
        self.odds = []
        for view in views:
            inside, outside = (view.sign().T @ side + 0.1 for side in (flags, 1 - flags))
            self.odds.append(np.log(inside / inside.sum(axis=0) / (outside / outside.sum(axis=0))))

    def scores(self, views: list[Any]) -> Array:
        pairs = zip(views, self.odds, strict=True)
        bayes = [view.sign() @ odds / np.sqrt(1 + np.diff(view.indptr))[:, None] for view, odds in pairs]
        return np.hstack([side_by_side(views) @ self.weights + self.offsets, *bayes])


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 100_000, **params: Any) -> Any:
    params = {"longest": 4, "shapes": False, "C": 1.0, "trees": False, "rest": 0.3} | params
    names = [name for name, role in context.roles.items() if role == "text"]
    length = sum(X[name].str.len().fillna(0).clip(upper=1000).mean() for name in names)
    X, y = subsample(min(rows, CHARACTERS / (1 + length)), X, y, context)
    target, grams = Target(y, context), Grams(names, params["longest"], params["shapes"])
    targets, views = target.matrix(y), grams.views(X, learn=True)
    scorers = Scorers(views, targets, context.classes, params["C"])
    # The second model must see scores like those of new rows, so each comes from scorers that never saw its row.
    scores = np.zeros((len(y), targets.shape[1] * (1 + len(views))))
    part = five_folds(X, y, context)
    for k in np.unique(part):
        others = Scorers([view[part != k] for view in views], targets[part != k], context.classes, params["C"])
        scores[part == k] = others.scores([view[part == k] for view in views])
    scaled = ScaledEncoder(context, bends=3)
    rest = scaled.fit_transform(X, targets)
    joined = np.hstack([scores, grams.counts(X), rest])
    scale = np.r_[1.5 / (scores.std(axis=0) + 1e-3), np.ones(6 * len(names)), np.full(rest.shape[1], params["rest"])]
    centre = joined.mean(axis=0)
    if params["trees"]:
        kind = ExtraTreesClassifier if context.classes else ExtraTreesRegressor
        second = kind(100, min_samples_leaf=3 + len(y) // 5000, max_features=0.4, n_jobs=context.threads)
    else:
        second = LogisticRegression(max_iter=300) if context.classes else Ridge()
    second.fit((joined - centre) * scale, target.encode(y))
    target.unbias(y, lambda: second.predict((joined - centre) * scale))
    return target, grams, scorers, scaled, centre, scale, second.predict_proba if context.classes else second.predict


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, grams, scorers, scaled, centre, scale, learned = model

    def raw(rows: pd.DataFrame) -> Any:
        joined = np.hstack([scorers.scores(grams.views(rows)), grams.counts(rows), scaled.transform(rows)])
        return learned((joined - centre) * scale)

    return target.predict(X, raw)


def space(trial: Any) -> Params:
    return {
        "longest": trial.suggest_int("longest", 3, 6),
        "shapes": trial.suggest_categorical("shapes", [True, False]),
        "C": trial.suggest_float("C", 0.1, 10, log=True),
        "trees": trial.suggest_categorical("trees", [True, False]),
        "rest": trial.suggest_float("rest", 0.03, 2, log=True),
    }
