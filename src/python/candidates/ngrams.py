"""Linear models on the character and word n-grams of text. A second model joins their scores with the other columns."""

import re
from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Params, Target, at_most
from scaled import Scaled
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
        views = [
            {"analyzer": "char_wb", "ngram_range": (1, longest), "lowercase": not shapes},
            {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
        ]
        self.vectorizers = [[TfidfVectorizer(**common, **view) for view in views] for _ in names]

    def matrix(self, X: pd.DataFrame, learn: bool = False) -> Any:
        parts = []
        for name, (by_letter, by_word) in zip(self.names, self.vectorizers, strict=True):
            # The mark gives blank cells something in common, so no vocabulary is empty.
            texts = [f"^ {text[:5000]}" for text in X[name].fillna("")]
            if self.shapes:
                texts = [re.sub(r"\d", "0", text) for text in texts]
            for vectorizer, seen in ((by_letter, [text[:600] for text in texts]), (by_word, texts)):
                parts.append(vectorizer.fit_transform(seen) if learn else vectorizer.transform(seen))
        return sparse.hstack(parts, format="csr", dtype=np.float64) / len(parts) ** 0.5


def line(grams: Any, targets: Array, classes: int, C: float, bayes: float) -> tuple[Array, Array]:
    """Weights and offsets for each target column. `bayes` scales each n-gram by its naive Bayes evidence first."""
    weights, offsets = np.zeros((grams.shape[1], targets.shape[1]), np.float32), np.zeros(targets.shape[1])
    everywhere = np.bincount(grams.indices, minlength=grams.shape[1])
    for at, y in enumerate(targets.T):
        if np.ptp(y) == 0:
            continue
        scale, model = np.ones(grams.shape[1]), Ridge(1 / C, solver="sparse_cg", tol=1e-3)
        if classes:
            inside = np.bincount(grams[y == 1].indices, minlength=grams.shape[1]) + 1.0
            outside = everywhere - inside + 2
            scale = (0.1 + np.abs(np.log(inside / inside.sum() / (outside / outside.sum())))) ** bayes
            model = LinearSVC(C=C, dual=True, tol=0.01, random_state=0)
        scaled = sparse.csr_matrix((grams.data * scale[grams.indices], grams.indices, grams.indptr), grams.shape)
        model.fit(scaled, y)
        weights[:, at], offsets[at] = np.ravel(model.coef_) * scale, np.ravel(model.intercept_)[0]
    return weights, offsets


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 100_000, **params: Any) -> Any:
    params = {"longest": 4, "shapes": False, "C": 1.0, "bayes": 0.5, "trees": False, "rest": 0.3} | params
    names = [name for name, role in context.roles.items() if role == "text"]
    length = sum(X[name].str.len().fillna(0).clip(upper=1000).mean() for name in names)
    X, y = at_most(min(rows, CHARACTERS / (1 + length)), X, y, context)
    target, scaled, grams = (
        Target(y, context),
        Scaled(context, bends=3),
        Grams(names, params["longest"], params["shapes"]),
    )
    targets, matrix = target.matrix(y), grams.matrix(X, learn=True)
    how = (context.classes, params["C"], params["bayes"])
    scores, part = np.zeros(targets.shape), np.argsort(np.argsort(y, kind="stable")) % 5
    for k in range(5):
        weights, offsets = line(matrix[part != k], targets[part != k], *how)
        scores[part == k] = matrix[part == k] @ weights + offsets
    joined = np.hstack([3 * scores, params["rest"] * scaled.learn(X, targets)])
    if params["trees"]:
        kind = ExtraTreesClassifier if context.classes else ExtraTreesRegressor
        second = kind(
            100, min_samples_leaf=3 + len(y) // 5000, max_features=0.4, n_jobs=context.threads, random_state=0
        )
    else:
        second = LogisticRegression(max_iter=200) if context.classes else Ridge()
    second.fit(joined, target.encode(y))
    target.unbias(y, lambda: second.predict(joined))
    learned = second.predict_proba if context.classes else second.predict
    return target, scaled, grams, line(matrix, targets, *how), params["rest"], learned


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, grams, (weights, offsets), rest, learned = model

    def raw(rows: pd.DataFrame) -> Any:
        return learned(np.hstack([3 * (grams.matrix(rows) @ weights + offsets), rest * scaled.apply(rows)]))

    return target.answer(X, raw)


def space(trial: Any) -> Params:
    return {
        "longest": trial.suggest_int("longest", 3, 6),
        "shapes": trial.suggest_categorical("shapes", [True, False]),
        "C": trial.suggest_float("C", 0.1, 10, log=True),
        "bayes": trial.suggest_float("bayes", 0, 1),
        "trees": trial.suggest_categorical("trees", [True, False]),
        "rest": trial.suggest_float("rest", 0.03, 2, log=True),
    }
