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
# The first files of a function hold the folds' rows. Later ones would hold shuffled rows, which seldom come again.
MOST_FILES = 4
# The seconds that this process was spared, for the runner to foresee the finish. That has other training rows, so it
# finds no columns that were learnt from them.
SPARED = {"learnt": 0.0, "of a row": 0.0}
# As in library.ts. What follows it differs between a trial, its import and the shared set, and the function does not.
ADDED = b"\n\n# Added by nightfit"


def row_hashes(X: pd.DataFrame) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(X, index=False), np.uint64)


class ColumnCache:
    """Of one function, and what it is told of the training rows. Its columns for a row follow from that row's cells."""

    def __init__(self, folder: Path, function: Callable[..., Any], *told: Any) -> None:
        self.folder = folder
        self.kind = "of a row" if all(part is None for part in told) else "learnt"
        source = Path(inspect.unwrap(function).__globals__["__file__"]).read_bytes()
        self.key = hashlib.sha256(source.partition(ADDED)[0].strip())
        self.key.update(function.__qualname__.encode())
        for part in told:
            self.key.update(b"" if part is None else row_hashes(pd.DataFrame(part)).tobytes())

    def columns(self, X: pd.DataFrame, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """From a file that has all of X's rows, or else from `make`."""
        rows = row_hashes(X)
        name = f"features-{hashlib.sha256(self.key.digest() + repr(list(X)).encode()).hexdigest()[:32]}"
        paths = list(self.folder.glob(f"{name}-*.parquet"))
        for path in paths:
            with suppress(OSError, ValueError):
                places = pd.read_parquet(path, columns=[], use_threads=False).index.get_indexer(pd.Index(rows))
                if (places >= 0).all():
                    found = pd.read_parquet(path, use_threads=False).take(places).set_axis(X.index)
                    SPARED[self.kind] += len(X) * int(path.stem.rpartition("-")[2]) / 1e9
                    return found
        started = time.monotonic()
        found = make()
        if (seconds := time.monotonic() - started) > DEAR and len(paths) < MOST_FILES:
            which, nanoseconds_a_row = hashlib.sha256(rows.tobytes()).hexdigest()[:16], round(1e9 * seconds / len(X))
            path = self.folder / f"{name}-{which}-{nanoseconds_a_row}.parquet"
            # It fails for a column of mixed types, or on a full disk.
            with suppress(OSError, ValueError, TypeError, NotImplementedError):
                kept = found.set_axis(pd.Index(rows))
                kept[~kept.index.duplicated()].to_parquet(part := path.with_suffix(f".{os.getpid()}.incomplete"))
                part.replace(path)
        return found
