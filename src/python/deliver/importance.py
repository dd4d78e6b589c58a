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
    """Runs in a process of its own, which ends after `seconds` whatever it has done."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    deadline = time.monotonic() + seconds
    module = load_script(script)
    rows, y = table.sample(round(probe["share"] * len(table.train)))
    context = table.context(threads, min(member["seconds"], 0.6 * seconds), rows)
    model = call(module.fit, context, table.frame(rows), y, **json.loads(member["params"]))

    def predict(frames: list[pd.DataFrame]) -> Floats:
        return predictions(module, model, pd.concat(frames, ignore_index=True), table.context(threads, seconds))

    def timed(count: int) -> float:
        started = time.monotonic()
        predict([table.frame(asked[:count])])
        return time.monotonic() - started

    random = np.random.default_rng(0)
    valid = random.permutation(table.valid)
    asked = np.tile(valid[: probe["rows"]["most"]], REPEATS)[: probe["rows"]["most"]]
    names: list[str | None] = [None, *table.roles]
    # What a call costs whatever its size is left out, since many columns share a call.
    few = min(len(asked), 300)
    fixed = min(timed(1), timed(1))
    per_row = max(timed(few) - fixed, 1e-6) / few
    count = int(0.7 * (deadline - time.monotonic() - fixed) / per_row / len(names))
    if count < min(len(valid), probe["rows"]["fewest"]):
        return
    asked = asked[:count]
    X = table.frame(asked)

    def shuffled(name: str | None) -> pd.DataFrame:
        frame = X.copy()
        if name is not None:
            frame[name] = X[name].take(random.permutation(len(X))).reset_index(drop=True)
        return frame

    step = max(1, BATCH_CELLS // X.size)
    parts = [predict([shuffled(name) for name in names[at : at + step]]).ravel() for at in range(0, len(names), step)]
    np.concatenate([asked, *parts]).astype("<f8").tofile(out)
