"""Turns columns of text, and of sets of items, into sparse matrices of hashed n-grams.

The hashing is in NumPy, since scikit-learn's vectorizers make a Python string of every n-gram and take most of a fit.
"""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nightfit_lib.features import Array

BITS = 21
MIXER = np.uint64(0x9E3779B97F4A7C15)
# Chinese and Japanese have no spaces, so each of their signs is a word.
WORD = re.compile(r"[^\W\u3040-\u9fff]+|\S")
# In characters: how much of a document is read, how much of a table, and how much of that is also spelt out.
DOCUMENT, READ, SPELT = 20_000, 20_000_000, 4_000_000
PAIRED = 30
# The length of a row in each view of a set. Its pairs say the most.
SET_LENGTHS = (0.7, 0.7, 1.4)
PLURAL = re.compile(r"(?<=\w{3})(es|s|e)\b")
CHUNK = 2000

Tokens = tuple[Array, Array]
"""The tokens of all cells end to end as numbers, and the row of each."""


def text_names(context: Any) -> list[str]:
    return [name for name, role in context.roles.items() if role == "text"]


def readable_rows(X: pd.DataFrame, context: Any) -> float:
    """How many such rows fit in memory."""
    lengths = (X[name].fillna("").str.len().clip(upper=DOCUMENT).mean() for name in text_names(context))
    return float(READ / (1 + sum(lengths)))


def items_in(cell: str) -> list[str]:
    """nightfit spells every set as a JSON list of strings."""
    try:
        return [str(item).lower() for item in json.loads(cell)] if cell.startswith('["') else []
    except ValueError:
        return []


def tokens_of(cells: Sequence[Sequence[str]]) -> Tokens:
    which, distinct = pd.factorize(np.array(list(chain.from_iterable(cells)), dtype=object))
    codes = np.array([1 + zlib.crc32(token.encode(errors="replace")) for token in distinct], dtype=np.uint64)
    return codes[which], np.repeat(np.arange(len(cells), dtype=np.uint64), [len(cell) for cell in cells])


def letters_of(texts: Sequence[str]) -> Tokens:
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    return codes, np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) for text in texts])


def mixed(hashes: Array) -> Array:
    return np.asarray((hashes ^ (hashes >> np.uint64(29))) * MIXER)


def keyed(rows: Array, hashes: Array) -> Array:
    return np.asarray(rows << np.uint64(BITS) | hashes >> np.uint64(64 - BITS))


def runs(tokens: Tokens, shortest: int, longest: int) -> Iterator[Array]:
    """The keys of the runs of so many neighbouring tokens."""
    codes, rows = tokens
    hashes = np.zeros(len(codes) + 1, np.uint64)
    for skip in range(longest):
        hashes = mixed(hashes[:-1] + codes[skip:])
        if skip + 1 >= shortest:
            yield keyed(rows[skip:], hashes)[rows[skip:] == rows[: len(hashes)]]


def pairs(tokens: Tokens) -> Iterator[Array]:
    """The keys of every two tokens of a cell, in either order."""
    codes, rows = mixed(tokens[0]), tokens[1]
    for gap in range(1, PAIRED):
        yield keyed(rows[gap:], mixed(codes[gap:] + codes[:-gap]))[rows[gap:] == rows[:-gap]]


def counted(keys: Iterator[Array], rows: int) -> Any:
    distinct, counts = np.unique(np.concatenate(list(keys)).view(np.int64), return_counts=True)
    starts = np.searchsorted(distinct, np.arange(rows + 1, dtype=np.int64) << BITS)
    columns = (distinct & (2**BITS - 1)).astype(np.int32)
    return sparse.csr_matrix((counts.astype(np.float32), columns, starts), shape=(rows, 2**BITS))


def text_views(cells: list[str], longest: int, shapes: bool, spelt: int) -> Iterator[Iterator[Array]]:
    """Words and punctuation, pairs of those, and short and long runs of letters in the case that they have."""
    texts = [re.sub(r"\d", "0", cell[:DOCUMENT]) if shapes else cell[:DOCUMENT] for cell in cells]
    words = tokens_of([["^", *WORD.findall(text if shapes else text.lower()), "$"] for text in texts])
    yield from (runs(words, 1, 1), runs(words, 2, 2))
    if longest:
        letters = letters_of([f" {text[:spelt]} " for text in texts])
        yield from (runs(letters, 1, 3), runs(letters, 4, max(4, longest)))


def set_views(cells: list[str], paired: bool) -> Iterator[Iterator[Array]]:
    """Whole items, the words in them, and pairs of those, with which a linear model works like a kernel machine."""
    sets = [items_in(cell) for cell in cells]
    words = [list(dict.fromkeys(re.findall(r"\w+", PLURAL.sub("", " ".join(items))))) for items in sets]
    yield from (runs(tokens_of(sets), 1, 1), runs(tokens_of(words), 1, 1))
    if paired:
        yield pairs(tokens_of([some[:PAIRED] for some in words]))


class Grams:
    """Several views of each text column. A view is a sparse matrix of TF-IDF, whose rows have about one length."""

    def __init__(self, context: Any, longest: int = 5, shapes: bool = False) -> None:
        """Runs of letters go up to `longest`; with 0 there are none, nor a set's pairs.

        With `shapes`, words keep their case and all digits are alike.
        """
        self.names, self.longest, self.shapes = text_names(context), longest, shapes

    def counts(self, X: pd.DataFrame) -> Iterator[tuple[Any, float]]:
        for name, is_set in zip(self.names, self.sets, strict=True):
            column, chunks = X[name].fillna("").tolist(), []
            for at in range(0, len(column), CHUNK):
                cells = column[at : at + CHUNK]
                if is_set:
                    views = set_views(cells, self.longest > 0)
                else:
                    views = text_views(cells, self.longest, self.shapes, self.spelt)
                chunks.append([counted(keys, len(cells)) for keys in views])
            for at, view in enumerate(zip(*chunks, strict=True)):
                yield sparse.vstack(view, format="csr"), SET_LENGTHS[at] if is_set and self.longest else 1

    def fit_transform(self, X: pd.DataFrame, columns: float, fewest: int = 1) -> list[Any]:
        """Keeps up to `columns` n-grams in each view, of those in the `fewest` rows or more."""
        self.sets = [all(map(items_in, X[name].dropna().head(200))) for name in self.names]
        self.rows, self.spelt = len(X), SPELT // (len(X) * len(self.names)) + 20
        views, self.kept = [], []
        for counts, length in self.counts(X):
            found = np.bincount(counts.indices, minlength=1)
            found[0] += fewest * (found.max() < fewest)  # so that no view is empty
            common = np.flatnonzero(found >= fewest)
            common = np.sort(common[np.argsort(-found[common], kind="stable")[: int(columns) + 1]]).astype(np.int32)
            self.kept.append((common, found[common].astype(np.int32)))
            views.append(length * self.weigh(counts, common, found[common]))
        return views

    def transform(self, X: pd.DataFrame) -> list[Any]:
        """A new row counts itself among those with an n-gram, as a training row did, so both are scaled alike."""
        views = zip(self.counts(X), self.kept, strict=True)
        return [length * self.weigh(counts, common, found + 1) for (counts, length), (common, found) in views]

    def weigh(self, counts: Any, common: Array, found: Array) -> Any:
        """What is not kept still counts in a row's length, as if that row alone had it."""
        places = np.zeros(2**BITS, np.int32)
        places[common] = np.arange(1, len(common) + 1)
        place = places[counts.indices]
        rarity = (1 + np.log((2 + self.rows) / (1 + np.r_[1, found]))).astype(np.float32)
        values = (1 + np.log(counts.data)) * rarity[place]
        rows = np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, values**2)).astype(np.float32)[rows]
        starts = np.r_[0, np.cumsum(place > 0)][counts.indptr]
        return sparse.csr_matrix((values[place > 0], place[place > 0] - 1, starts), (counts.shape[0], len(common)))
