"""Fits a member on one fold, and predicts that fold's own rows with one column after another shuffled.

importance.f64 holds the rows' positions, their predictions as they are, and then those for each shuffled column.
"""

from __future__ import annotations

import json
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Floats, call, load_script, predictions
from table import Table

# A small fold is shuffled up to this often, which evens out the luck of one shuffle.
REPEATS = 5
BATCH_CELLS = 2_000_000


def shuffle_columns(
    table: Table, script: Path, member: dict[str, Any], probe: dict[str, Any], threads: int, seconds: float, out: Path
) -> None:
    """Runs in a process of its own, which aims at the probe's seconds and ends after `seconds` whatever it has done."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    began = time.monotonic()
    module = load_script(script)
    rows, y = table.sample(round(probe["share"] * len(table.train)))
    context = table.context(threads, min(member["seconds"], 0.6 * probe["seconds"]), rows)
    model = call(module.fit, context, table.frame(rows), y, **json.loads(member["params"]))

    def predict(frames: list[pd.DataFrame]) -> Floats:
        return predictions(module, model, pd.concat(frames, ignore_index=True), table.context(threads, seconds))

    def shuffled(X: pd.DataFrame, name: str) -> pd.DataFrame:
        frame = X.copy()
        frame[name] = X[name].take(random.permutation(len(X))).reset_index(drop=True)
        return frame

    def timed(count: int) -> float:
        """Of shuffled rows, which no cache knows."""
        X = table.frame(asked[:count])
        mixed = shuffled(X, str(X[names].nunique().idxmax()))
        started = time.monotonic()
        try:
            predict([mixed])
        except Exception:
            predict([X])
        return time.monotonic() - started

    random = np.random.default_rng(0)
    valid = random.permutation(table.valid)
    asked = np.tile(valid[: probe["rows"]["most"]], REPEATS)[: probe["rows"]["most"]]
    names = list(table.roles)
    # What a call costs whatever its size is left out, since many columns share a call.
    few = min(len(asked), 300)
    fixed = min(timed(1), timed(1))
    per_row = max(timed(few) - fixed, 1e-6) / few
    count = int(0.7 * (began + probe["seconds"] - time.monotonic() - fixed) / per_row / (len(names) + 1))
    asked = asked[: max(count, min(len(valid), probe["rows"]["fewest"]))]
    X = table.frame(asked)
    whole = predict([X]).ravel()

    def predict_shuffled(some: list[str]) -> Floats:
        try:
            return predict([shuffled(X, name) for name in some]).ravel()
        except Exception:  # A model may refuse rows that cannot occur, and then only that column goes unmeasured.
            if len(some) == 1:
                return np.full(len(whole), np.nan)
            return np.concatenate([predict_shuffled([name]) for name in some])

    step = max(1, BATCH_CELLS // X.size)
    parts = [predict_shuffled(names[at : at + step]) for at in range(0, len(names), step)]
    np.concatenate([asked, whole, *parts]).astype("<f8").tofile(out)
