"""Tries a fitted model the way it would be delivered: saved, loaded elsewhere, and asked about other sets of rows."""

from __future__ import annotations

import mmap
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from contract import Context, Fault, Floats, load_script, predictions
from numpy.typing import NDArray
from steps import CHARTS, files_in

SUBSET = 48
BYTES_A_SECOND = 100e6
NEIGHBOURS = (
    "A row's prediction depends on its neighbours: it changed when the row was predicted alone or among other rows. "
    "Learn encodings, fill values and scales in fit, and only apply them in predict."
)


def save(model: Any, path: Path) -> None:
    try:
        with path.open("wb") as file:
            cloudpickle.dump(model, file)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise Fault("The model that fit returned cannot be pickled:") from error


def drop_files_named_in(pickled: Path, home: Path, temporary: Path) -> None:
    """A model may hold a path in the step's folders that it never opens, so the files go and the model is asked."""
    with pickled.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(home.name.encode()) < 0:
            return
    for path in files_in(home, hidden=False) + files_in(temporary):
        if path != pickled and path.is_file() and path.suffix not in CHARTS:
            path.unlink()


def check_deliverable(
    module: ModuleType, model: Any, X: pd.DataFrame, expected: Floats, context: Context, home: Path, temporary: Path
) -> float:
    """Raises a Fault unless the model gives `expected` for X. Returns the seconds to save, send and load it.

    `home` and `temporary` are the step's own folders, whose files may be deleted.
    """
    with tempfile.TemporaryDirectory(dir=home) as elsewhere:
        os.chdir(elsewhere)  # files that fit left behind are not delivered
        try:
            started = time.monotonic()
            save(model, Path("model.pkl"))
            drop_files_named_in(Path(elsewhere, "model.pkl"), home, temporary)
            fresh = load_script(Path(str(module.__file__)))  # nor are globals that it set
            try:
                with open("model.pkl", "rb") as file:
                    loaded = pickle.load(file)
            except Exception as error:
                raise Fault("The model that fit returned cannot be loaded from its pickle:") from error
            seconds = time.monotonic() - started + os.path.getsize("model.pkl") / BYTES_A_SECOND
            try:
                if not is_steady(fresh, loaded, X, expected, context):
                    raise Fault(NEIGHBOURS)
            except Exception as error:
                check_whole_frame(fresh, loaded, X, expected, context)
                if isinstance(error, Fault):
                    raise Fault(NEIGHBOURS) from None
                raise Fault("predict works on a whole fold, but fails on a few rows or a single one:") from error
            return seconds
        finally:
            os.chdir(home)
            sys.modules["script"] = module


def is_steady(module: ModuleType, model: Any, X: pd.DataFrame, expected: Floats, context: Context) -> bool:
    def changed(rows: NDArray[np.intp]) -> int:
        found = predictions(module, model, X.take(rows).reset_index(drop=True), context)
        return count_changed(found, expected[rows], tolerance(expected, context))

    rows = np.random.default_rng(0).permutation(len(X))[: min(SUBSET, max(1, len(X) // 2))]
    # The row with the most blanks shows a fill value that is taken from the frame.
    blankest = rows[X.take(rows).isna().to_numpy().sum(axis=1).argmax()]
    # Rounding can tip the odd row over a split or a tie, so two in the subset are forgiven.
    return changed(rows) <= 2 and not any(changed(np.array([row])) for row in {blankest, rows[1 % len(rows)], rows[-1]})


def check_whole_frame(module: ModuleType, model: Any, X: pd.DataFrame, expected: Floats, context: Context) -> None:
    """Tells a model that did not survive being saved from one that looks at a row's neighbours."""
    advice = "Keep all that predict needs in the model, not in globals or files"
    try:
        found = predictions(module, model, X.copy(), context)
    except Fault:
        raise
    except Exception as error:
        raise Fault(f"predict fails once the model is pickled and loaded. {advice}:") from error
    if count_changed(found, expected, tolerance(expected, context)):
        raise Fault(f"predict gives other answers once the model is pickled and loaded. {advice}, and use no chance.")


def tolerance(expected: Floats, context: Context) -> Floats | float:
    share = 0.02 if context.device == "cuda" else 0.002  # half precision rounds by batch
    return share if context.classes else share * expected.std(axis=0) + 1e-6 * np.abs(expected).max(axis=0)


def count_changed(found: Floats, expected: Floats, allowed: Floats | float) -> int:
    return int((np.abs(found - expected) > allowed).reshape(len(found), -1).any(axis=1).sum())
