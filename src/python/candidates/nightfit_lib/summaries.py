"""Numbers that sum up a file of any kind: its size, its words, and the columns of numbers in it."""

import os
import re
import zlib
from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.embedding_cache import EmbeddingCache
from nightfit_lib.features import Array
from nightfit_lib.file_vectors import embed_files, replace_files

READ_BYTES, COLUMNS, BUCKETS = 200_000, 12, 48
NUMBER = re.compile(rb"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
STATISTICS = 8
WIDTH = 3 + BUCKETS + COLUMNS * STATISTICS


def statistics(column: Array) -> list[float]:
    values = column[np.isfinite(column)].clip(-1e30, 1e30)
    if len(values) < 2:
        return [values[0] if len(values) else np.nan] * STATISTICS
    return [values.mean(), values.std(), abs(np.diff(values)).mean(), *np.percentile(values, [0, 25, 50, 75, 100])]


def summarise(path: str) -> Array:
    """From the file's start. Column k is the k-th number of each line, or of each row of a NumPy array."""
    numbers = np.full(WIDTH, np.nan)
    try:
        with open(path, "rb") as file:
            start = file.read(READ_BYTES)
        numbers[0] = os.path.getsize(path)
        if start.startswith(b"\x93NUMPY"):
            array = np.atleast_1d(np.load(path, mmap_mode="r"))
            rows = array.reshape(len(array), -1)
            table = (rows if len(rows) >= rows.shape[1] else rows.T)[:READ_BYTES, :COLUMNS].astype(float)
            numbers[1:3] = rows.shape
        elif b"\0" in start:
            return numbers
        else:
            lines, words = start.splitlines(), re.findall(rb"[A-Za-z_\x80-\xff]+", start)
            table = pd.DataFrame([NUMBER.findall(line)[:COLUMNS] for line in lines]).to_numpy(float, na_value=np.nan)
            counts = np.bincount([zlib.crc32(word) % BUCKETS for word in words], minlength=BUCKETS)
            numbers[1 : 3 + BUCKETS] = [len(lines), len(words), *counts]
        found = [value for column in table.T for value in statistics(column)]
        numbers[3 + BUCKETS : 3 + BUCKETS + len(found)] = found
    except (OSError, ValueError, TypeError):
        pass
    return numbers


def embed_summaries(X: pd.DataFrame, context: Any) -> Array:
    cache = EmbeddingCache(context, "summaries", np.float32)
    return embed_files(cache, X, context, lambda: lambda paths: np.array([summarise(path) for path in paths]))


def read_as_numbers(script: dict[str, Any]) -> None:
    replace_files(script, embed_summaries, "number")
