"""Keeps the columns that a function of features was slow to make."""

import hashlib
import inspect
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Columns that took more seconds than this are kept.
DEAR = 0.5
# So many files of one function are searched, the largest first.
MOST_FILES = 8


def row_hashes(X: pd.DataFrame) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(X, index=False), np.uint64)


class ColumnCache:
    """Of one function, and what it is told of the training rows. Its columns for a row follow from that row's cells."""

    def __init__(self, folder: Path, function: Callable[..., Any], *told: Any) -> None:
        self.folder = folder
        self.key = hashlib.sha256(Path(inspect.unwrap(function).__globals__["__file__"]).read_bytes())
        self.key.update(function.__qualname__.encode())
        for part in told:
            self.key.update(b"" if part is None else row_hashes(pd.DataFrame(part)).tobytes())

    def columns(self, X: pd.DataFrame, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """From a file that has all of X's rows, or else from `make`."""
        rows = row_hashes(X)
        name = f"features-{hashlib.sha256(self.key.digest() + repr(list(X)).encode()).hexdigest()[:32]}"
        with suppress(OSError, ValueError):
            paths = sorted(self.folder.glob(f"{name}-*.parquet"), key=lambda path: -path.stat().st_size)
            for path in paths[:MOST_FILES]:
                places = pd.read_parquet(path, columns=[], use_threads=False).index.get_indexer(pd.Index(rows))
                if (places >= 0).all():
                    return pd.read_parquet(path, use_threads=False).take(places).set_axis(X.index)
        started = time.monotonic()
        found = make()
        if time.monotonic() - started > DEAR:
            path = self.folder / f"{name}-{hashlib.sha256(rows.tobytes()).hexdigest()[:16]}.parquet"
            # It fails for a column of mixed types, or on a full disk.
            with suppress(OSError, ValueError, TypeError, NotImplementedError):
                kept = found.set_axis(pd.Index(rows))
                kept[~kept.index.duplicated()].to_parquet(part := path.with_suffix(f".{os.getpid()}.incomplete"))
                part.replace(path)
        return found
