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
        if isinstance(rows, dict) and self.is_one_row(rows):
            rows = [{name: np.asarray(cell).tolist() for name, cell in rows.items()}]
        elif isinstance(rows, dict):
            rows = {name: list(column) for name, column in rows.items()}
        return self.model.predict(pd.DataFrame(rows))

    def is_one_row(self, cells: dict[str, Any]) -> bool:
        """Otherwise they are columns. A flat list is one cell where training had lists or vectors there."""
        features = self.model.facts["schema"]["features"]
        listed = {one["item"]["of"] if "item" in one else one["name"] for one in features if {"list", "item"} & {*one}}
        if not all(map(is_sequence, cells.values())):
            return True
        return cells.keys() <= listed and not any(is_sequence(item) for cell in cells.values() for item in cell)


def is_sequence(cell: Any) -> bool:
    return bool(np.iterable(cell)) and not isinstance(cell, (str, bytes, dict))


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
