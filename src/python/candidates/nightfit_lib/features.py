"""Turns a table of any columns into a matrix."""

import re
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from nightfit_lib.columns import as_role, roles_of

Array = NDArray[Any]
Params = dict[str, Any]


def code_parts(code: str) -> tuple[str, str, float, float]:
    """A code such as B/12/P gives its first and last letters and its first and last numbers."""
    letters = re.findall(r"[^\W\d_]+", code[:100]) or [""]
    numbers = re.findall(r"\d{1,15}", code[:100]) or ["nan"]
    return (
        letters[0],
        letters[-1] if len(letters) > 1 else "",
        float(numbers[0]),
        float((numbers[1:2] and numbers[-1]) or "nan"),
    )


def text_counts(text: str) -> list[float]:
    start = text[:1000]
    digits, capitals, letters = (sum(map(test, start)) for test in (str.isdigit, str.isupper, str.isalpha))
    longest_number = max(map(len, re.findall(r"\d+", start)), default=0)
    marks = len(start) - digits - letters - start.count(" ")
    return [len(text), text.count(" "), digits, longest_number, marks, capitals / (1 + letters)]


class TableEncoder:
    """Turns a table into numbers, with NaN for blanks, and category codes, with 0 for rare and unseen values."""

    def __init__(self, context: Any, levels: int = 24, cells: float = 1e12) -> None:
        """`cells` bounds the size of the codes once they are made one-hot."""
        self.given = SimpleNamespace(roles=context.roles, columns=getattr(context, "columns", None))
        self.most_levels, self.cells = levels, cells

    def fit_transform(self, X: pd.DataFrame, targets: Array) -> tuple[Array, Array]:
        self.roles = {name: role for name, role in roles_of(X, self.given).items() if role != "file"}
        of_role = {role: [name for name in X.columns if self.roles.get(name) == role] for role in ("category", "text")}
        self.compound = [name for name in of_role["category"] if X[name].nunique() > 30]
        self.words = {}
        for name in of_role["text"]:
            vectorizer = CountVectorizer(binary=True, token_pattern=r"\w+", max_features=60 // len(of_role["text"]) + 4)
            # The made-up row keeps the vocabulary from being empty.
            self.words[name] = vectorizer.fit([*as_role(X[name].iloc[:: len(X) // 5000 + 1], "text").fillna(""), "_"])
        numbers, categories = self.expand(X)
        most = min(self.most_levels, max(4, int(self.cells / len(X) / (1 + len(categories)))))
        self.levels, self.means, codes = [], {}, []
        targets = (targets - targets.mean(axis=0))[:, np.argsort(-targets.var(axis=0))[:8]]
        part = np.random.default_rng(0).permutation(len(X)) % 10
        for at, column in enumerate(categories):
            counts = column.value_counts()
            self.levels.append((counts.index, min(most, int((counts >= 3).sum()))))
            rank = counts.index.get_indexer(pd.Index(column))
            codes.append(np.where(rank < self.levels[at][1], rank + 1, 0))
            if len(counts) > most:
                # Each training row gets the target's mean and the count without itself, as a new row will.
                sums = np.zeros((10, len(counts) + 1, targets.shape[1] + 1))
                np.add.at(sums, (part, rank), np.column_stack([np.ones(len(X)), targets]))
                self.means[at] = sums.sum(axis=0)
                others = self.means[at][rank] - sums[part, rank]
                numbers += [np.log(self.means[at][rank, 0]), *(others[:, 1:] / (others[:, :1] + 5)).T]
        matrix = stack(numbers, len(X), np.float32)
        self.varied = np.isnan(matrix).any(axis=0) & ~np.isnan(matrix).all(axis=0) | (np.ptp(matrix, axis=0) > 0)
        self.varied[0] |= not self.varied.any()
        self.sizes = [size + 1 for _, size in self.levels]
        return matrix[:, self.varied], stack(codes, len(X), np.int16)[:, 1:]

    def transform(self, X: pd.DataFrame) -> tuple[Array, Array]:
        numbers, categories = self.expand(X)
        codes = []
        for at, (column, (levels, size)) in enumerate(zip(categories, self.levels, strict=True)):
            rank = levels.get_indexer(pd.Index(column))
            codes.append(np.where(rank < size, rank + 1, 0))
            if at in self.means:
                sums = self.means[at][rank]
                numbers += [np.log1p(sums[:, 0]), *(sums[:, 1:] / (sums[:, :1] + 5)).T]
        return stack(numbers, len(X), np.float32)[:, self.varied], stack(codes, len(X), np.int16)[:, 1:]

    def one_hot(self, numbers: Array, codes: Array) -> Array:
        """One matrix, for a model that knows no categories."""
        return np.hstack([numbers, one_hot(codes, self.sizes)])

    def expand(self, X: pd.DataFrame) -> tuple[list[Array], list["pd.Series[str]"]]:
        numbers: list[Array] = []
        categories = []
        dates: list[Array] = []
        for name, role in self.roles.items():
            column = as_role(X[name], role)
            if role == "number":
                numbers.append(column.to_numpy(float).clip(-1e30, 1e30))
            elif role == "date":
                days = ((column - pd.Timestamp("2020-01-01").as_unit("s")).dt.total_seconds() / 86400).to_numpy(float)
                parts = [column.dt.day_of_week, column.dt.month, column.dt.day, column.dt.day_of_year]
                numbers += [days, days % 1, *(part.to_numpy(float) for part in parts), *(days - d for d in dates[:3])]
                dates.append(days)
            elif role == "text":
                texts = column.fillna("").tolist()
                numbers += [*np.array([text_counts(text) for text in texts]).T]
                numbers += [*self.words[name].transform(texts).astype(np.int8).toarray().T]
            else:
                categories.append(column.fillna(""))
            if name in self.compound:
                which, codes = pd.factorize(categories[-1])
                split = pd.DataFrame([code_parts(code) for code in codes]).take(which)
                categories += [split[0], split[1]]
                numbers += [split[2].to_numpy(), split[3].to_numpy()]
        return numbers, categories


def stack(columns: list[Array], rows: int, dtype: Any) -> Array:
    """The first column is zeros, so that there is always one."""
    return np.array([np.zeros(rows), *columns], dtype=dtype).T


def one_hot(codes: Array, sizes: list[int]) -> Array:
    hot = np.zeros((len(codes), sum(sizes)), dtype=np.float32)
    hot[np.arange(len(codes))[:, None], codes + np.cumsum([0, *sizes])[:-1]] = 1
    return hot


class ScaledEncoder:
    """A matrix for models that need one scale and no blanks. `bends` adds that many ramps for each number."""

    def __init__(self, context: Any, bends: int = 0, ranked: float = 0.5) -> None:
        self.columns = TableEncoder(context, levels=max(6, min(32, 2000 // max(1, len(context.roles)))), cells=4e7)
        self.bends, self.ranked = bends, ranked

    def fit_transform(self, X: pd.DataFrame, targets: Array) -> Array:
        numbers, codes = self.columns.fit_transform(X, targets)
        self.gappy = np.isnan(numbers).any(axis=0)
        self.curves, self.knots = [], []
        bends = min(self.bends, 600 // numbers.shape[1])
        for column in numbers.T:
            known = column[~np.isnan(column)]
            values, counts = np.unique(known if len(known) else [0.0], return_counts=True)
            ranks = (counts.cumsum() - counts / 2) / counts.sum()
            values = values.astype(float)
            centre = np.average(values, weights=counts)
            plain = (values - centre) / (np.average((values - centre) ** 2, weights=counts) ** 0.5 or 1)
            # Between the value, with its outliers drawn in, and its rank. A flag keeps the scale of a category.
            curve = (1 - self.ranked) * 3 * np.arcsinh(plain / 3) + self.ranked * 12**0.5 * (ranks - 0.5)
            curve = curve if len(values) > 2 else 2.0 * np.arange(len(values))
            curve -= np.average(curve, weights=counts)
            thin = np.unique(np.linspace(0, len(values) - 1, 200).astype(int))
            self.curves.append((values[thin], curve[thin]))
            knots = np.unique(curve[[0, *np.searchsorted(ranks[:-1], np.linspace(0, 1, bends + 1))]])
            self.knots.append(knots if len(knots) > 2 else knots[:1])
        matrix = self.encode(numbers, codes)
        self.centre = matrix.mean(axis=0)
        self.used = np.ptp(matrix, axis=0) > 0
        self.used[0] = True
        return np.asarray((matrix - self.centre)[:, self.used])

    def transform(self, X: pd.DataFrame) -> Array:
        return np.asarray((self.encode(*self.columns.transform(X)) - self.centre)[:, self.used])

    def encode(self, numbers: Array, codes: Array) -> Array:
        parts = [np.isnan(numbers[:, self.gappy]), one_hot(codes, self.columns.sizes)]
        for column, curve, knots in zip(numbers.T, self.curves, self.knots, strict=True):
            value = np.nan_to_num(np.interp(column, *curve)).astype(np.float32)[:, None]
            widths = np.diff(knots)
            parts += [value / 2, (np.clip(value - knots[:-1], 0, widths) / np.sqrt(2 * widths)).astype(np.float32)]
        return np.concatenate(parts, axis=1, dtype=np.float32)
