"""The function in `--metric FILE.py`, called with labels and predictions as nightfit holds them."""

import inspect
import runpy
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Floats
from numpy.typing import NDArray
from predict import typed_labels


class Unusable(Exception):
    """The file breaks its contract. The message follows the file's name."""


class UserMetric:
    def __init__(self, path: Path) -> None:
        names = runpy.run_path(str(path), run_name="metric")
        if not callable(names.get("score")):
            raise Unusable("defines no function score(y_true, y_pred)")
        if names.get("GREATER_IS_BETTER") not in (True, False):
            raise Unusable("does not set GREATER_IS_BETTER to True or False")
        self.function = names["score"]
        self.greater_is_better = bool(names["GREATER_IS_BETTER"])
        self.needs_probabilities = bool(names.get("NEEDS_PROBABILITIES"))
        parameters = inspect.signature(self.function).parameters
        self.takes_rows, self.takes_weights = "rows" in parameters, "sample_weight" in parameters
        self.schema: dict[str, Any] = {"classes": []}

    def score(self, y: NDArray[Any], given: NDArray[Any], rows: pd.DataFrame, weights: Floats | None = None) -> float:
        """`y` and `given` hold class numbers, values or probabilities, with several targets' side by side."""
        more: dict[str, Any] = {}
        if self.takes_rows:
            # `assign` makes a copy, which the function may change.
            more["rows"] = rows.assign(**({} if weights is None else {self.schema["weight"]: weights}))
        if self.takes_weights:
            more["sample_weight"] = np.ones(len(y)) if weights is None else weights.copy()
        if self.needs_probabilities:
            result = self.function(flat(y.astype(np.int64)), flat(given.copy()), **more)
        else:
            result = self.function(self.spelt(y), self.spelt(given), **more)
        if np.ndim(result) != 0 or np.asarray(result).dtype.kind not in "biuf" or not np.isfinite(result):
            raise Unusable(f"returned {' '.join(repr(result).split())[:60]}, and not one finite number")
        return float(result)

    def spelt(self, values: NDArray[Any]) -> NDArray[Any]:
        """Classes as the training file has them."""
        targets = zip(self.schema.get("several", [self.schema]), values.reshape(len(values), -1).T, strict=True)
        columns = [typed_labels(one)[column.astype(int)] if one["classes"] else column for one, column in targets]
        return flat(np.column_stack(columns))


def with_numbers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A whole column for `rows`. Scripts get some numbers as text, such as a series' key."""
    if column.dtype.kind == "O":
        with suppress(ValueError):
            numbers = pd.to_numeric(column)
            if numbers.nunique() == column.nunique():
                return numbers
    return column


def flat(matrix: NDArray[Any]) -> NDArray[Any]:
    return matrix[:, 0] if matrix.shape[1:] == (1,) else matrix
