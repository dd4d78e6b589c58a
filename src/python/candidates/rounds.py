import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Params, fifths

Grow = Callable[[Array, Array, int, float], int]


def settle_trees(grow: Grow, X: pd.DataFrame, y: Array, context: Any, rate: float, device: str) -> Params:
    """Searches at three times the learning rate. `grow` takes rows to train and stop on, most trees and rate."""
    train = fifths(X, y, context) != 0
    valid = ~train & np.isin(y, y[train]) if context.classes else ~train
    if np.ptp(y[train]) == 0 or not valid.any():
        return {}
    fast = min(3 * rate, max(rate, 0.3))
    # CatBoost takes no callback on a GPU, so the time is kept by the pace of a short run.
    most, ceiling = (100, 1500) if device == "cuda" else (10, 150)
    for _ in range(2):
        started = time.monotonic()
        best = grow(train, valid, most, fast)
        each = (time.monotonic() - started) / min(most, best + 30)
        if best + 30 <= most:
            break
        most = int(np.clip(context.seconds / 2 / each, most, ceiling))
    wanted = 1.2 * best * fast / rate
    trees = max(20, min(wanted, 2 * ceiling, context.seconds / 2 / each))
    return {"trees": round(trees), "learning_rate": min(rate * max(1, wanted / trees), fast)}
