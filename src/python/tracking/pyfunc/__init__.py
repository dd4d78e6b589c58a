"""What MLflow loads: a thin cover on the predict.py of a run's model/ folder."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# Where MLflow holds rows to a signature: in Python, and in its server.
ENFORCERS = {"mlflow.pyfunc": "_validate_prediction_input", "mlflow.pyfunc.scoring_server": "invocations"}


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


def leave_cells_to_the_model(description: Path) -> None:
    """No column type of MLflow's takes both whole numbers and blanks, and the model reads and checks its own cells.

    So this model's signature is shown and not enforced. Under an MLflow that lacks these functions it is enforced.
    """
    if "mlflow.pyfunc" not in sys.modules or not description.exists():
        return
    ours = importlib.import_module("mlflow.models").Model.load(str(description)).get_input_schema()

    def without_ours(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapped(*arguments: Any, **named: Any) -> Any:
            return function(*(None if type(one) is type(ours) and one in spared else one for one in arguments), **named)

        spared: list[Any] = []
        vars(wrapped)["nightfit_schemas"] = spared
        return wrapped

    for name, attribute in ENFORCERS.items():
        if function := getattr(sys.modules.get(name), attribute, None):
            if not hasattr(function, "nightfit_schemas"):
                setattr(sys.modules[name], attribute, function := without_ours(function))
            vars(function)["nightfit_schemas"].append(ours)


def _load_pyfunc(folder: str) -> Served:
    """Every model calls its files predict.py and contract.py, so they are kept from other models and the caller."""
    leave_cells_to_the_model(Path(folder).parent / "MLmodel")
    names = [path.stem for pattern in ("*.py", "machinery/*.py") for path in Path(folder).glob(pattern)]
    others = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    before = list(sys.path)
    sys.path.insert(0, folder)
    try:
        return Served(importlib.import_module("predict").Model(folder))
    finally:
        sys.path[:] = before
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(others)
