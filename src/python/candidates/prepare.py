"""What the built-in candidates share. A candidate's script is the files that it imports from here, and then its own."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

Array = NDArray[Any]
Params = dict[str, Any]


def at_most(rows: float, X: pd.DataFrame, y: Array, context: Any) -> tuple[pd.DataFrame, Array]:
    """A random sample of a large table, with a few rows of every class."""
    if len(y) <= rows:
        return X, y
    shuffled = np.random.default_rng(0).permutation(len(y))
    few = [shuffled[y[shuffled] == k][:5] for k in range(context.classes)]
    kept = np.unique(np.concatenate([shuffled[: int(rows)], *few]))
    return X.take(kept), y[kept]


def fifths(X: pd.DataFrame, y: Array, context: Any) -> Array:
    """Numbers the rows 0 to 4 for holding some out: by time with the latest at 0, by group, or else evenly in y."""
    if context.order is not None:
        return np.argsort(np.argsort(-context.order[X.index], kind="stable")) * 5 // len(y)
    if context.groups is not None and len(np.unique(context.groups[X.index])) >= 5:
        return np.asarray(np.unique(context.groups[X.index], return_inverse=True)[1] % 5)
    return np.argsort(np.argsort(y, kind="stable")) % 5


class Target:
    """Numbers the classes that are present from 0, or standardises values: skewed ones to a `power`, 0 for the log."""

    def __init__(self, y: Array, context: Any, power: float = 0) -> None:
        self.classes, self.power, self.shift, self.lift = context.classes, 1.0, 0.0, 1.0
        if self.classes:
            self.present = np.unique(y)
            return
        if context.metric == "rmsle":
            self.power, self.shift = 0, 1
        elif y.min() > 0 and abs(skew(np.log(y))) < skew(y) - 0.5:
            self.power = power
        values = self.bend(y)
        self.centre, self.scale = values.mean(), values.std() or 1.0
        self.top = values.max() + self.scale
        self.wants_mean = self.power != 1 and context.metric in ("rmse", "r2")

    def bend(self, y: Array) -> Array:
        return np.asarray(y**self.power if self.power else np.log(y + self.shift))

    def encode(self, y: Array) -> Array:
        return np.searchsorted(self.present, y) if self.classes else (self.bend(y) - self.centre) / self.scale

    def matrix(self, y: Array) -> Array:
        """One column for values or two classes, and else one for each class."""
        coded = self.encode(y)[:, None]
        many = self.classes and len(self.present) > 2
        return np.asarray(coded == np.arange(len(self.present)) if many else coded, dtype=np.float32)

    def unbias(self, y: Array, fitted: Callable[[], Array]) -> None:
        """Undoing a power or a log gives the median, and squared error wants the mean."""
        if not self.classes and self.wants_mean:
            self.lift = y.mean() / self.decode(fitted()).mean()

    def decode(self, raw: Array) -> Array:
        if not self.classes:
            values = np.ravel(raw).astype(float) * self.scale + self.centre
            if self.power == 0:
                values = np.exp(np.minimum(values, self.top)) - self.shift
            elif self.power != 1:
                values = np.clip(values, 0, self.top) ** (1 / self.power)
            return np.asarray(self.lift * values)
        raw = raw.reshape(len(raw), -1)
        full = np.full((len(raw), self.classes), 1e-6)
        full[:, self.present] += np.hstack([1 - raw, raw]) if raw.shape[1] == 1 else raw
        return np.asarray(full / full.sum(axis=1, keepdims=True))

    def answer(self, X: pd.DataFrame, raw: Callable[[pd.DataFrame], Array]) -> Array:
        return np.concatenate([self.decode(raw(X.iloc[at : at + 10_000])) for at in range(0, len(X), 10_000)])


def skew(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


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


class Columns:
    """Turns a table into numbers, with NaN for blanks, and category codes, with 0 for rare and unseen values."""

    def __init__(self, context: Any, levels: int = 24, cells: float = 1e12) -> None:
        """`cells` bounds the size of the codes once they are made one-hot."""
        self.roles = {name: role for name, role in context.roles.items() if role != "file"}
        self.most_levels, self.cells = levels, cells

    def learn(self, X: pd.DataFrame, targets: Array) -> tuple[Array, Array]:
        of_role = {role: [name for name in X if self.roles.get(name) == role] for role in ("category", "text")}
        self.compound = [name for name in of_role["category"] if X[name].nunique() > 30]
        self.words = {}
        for name in of_role["text"]:
            vectorizer = CountVectorizer(binary=True, token_pattern=r"\w+", max_features=60 // len(of_role["text"]) + 4)
            # The made-up row keeps the vocabulary from being empty.
            self.words[name] = vectorizer.fit([*X[name].fillna("").iloc[:: len(X) // 5000 + 1], "_"])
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

    def apply(self, X: pd.DataFrame) -> tuple[Array, Array]:
        numbers, categories = self.expand(X)
        codes = []
        for at, (column, (levels, size)) in enumerate(zip(categories, self.levels, strict=True)):
            rank = levels.get_indexer(pd.Index(column))
            codes.append(np.where(rank < size, rank + 1, 0))
            if at in self.means:
                sums = self.means[at][rank]
                numbers += [np.log1p(sums[:, 0]), *(sums[:, 1:] / (sums[:, :1] + 5)).T]
        return stack(numbers, len(X), np.float32)[:, self.varied], stack(codes, len(X), np.int16)[:, 1:]

    def expand(self, X: pd.DataFrame) -> tuple[list[Array], list["pd.Series[str]"]]:
        numbers: list[Array] = []
        categories = []
        dates: list[Array] = []
        for name, role in self.roles.items():
            column = X[name]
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
