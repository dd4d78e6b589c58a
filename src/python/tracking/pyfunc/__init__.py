"""What MLflow loads: a thin cover on the predict.py of a run's model/ folder."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


class Served:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, rows: Any, params: Any = None) -> Any:
        """A row for each of `rows`, as predict.py gives it."""
        if isinstance(rows, dict):  # of columns, or of one row, whose cells may be lists
            columns = all(np.iterable(cell) and not isinstance(cell, (str, bytes, dict)) for cell in rows.values())
            cells = {name: list(cell) if columns else np.asarray(cell).tolist() for name, cell in rows.items()}
            rows = cells if columns else [cells]
        return self.model.predict(pd.DataFrame(rows))


def _load_pyfunc(folder: str) -> Served:
    """Every model calls its files predict.py and contract.py, so they are kept from other models and the caller."""
    names = [path.stem for path in Path(folder).glob("*.py")]
    others = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    sys.path.insert(0, folder)
    try:
        return Served(importlib.import_module("predict").Model(folder))
    finally:
        sys.path.remove(folder)
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(others)
