"""How a script is loaded and called. Validation and the delivered model share this, so they cannot differ."""

from __future__ import annotations

import inspect
import linecache
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray
from related import Tables

Floats = NDArray[np.float64]
SCRIPT = "script.py"
LIBRARY = "nightfit_lib"


class Fault(Exception):
    """The script broke the contract. The message is one sentence for its author, and holds no cell value."""


@dataclass(frozen=True)
class Context:
    classes: int
    metric: str
    roles: dict[str, str]
    threads: int
    device: str
    seconds: float
    cache: Path
    groups: NDArray[np.int64] | None = None
    order: NDArray[np.int64] | None = None
    names: tuple[str, ...] = ()
    """Of the classes, by their numbers."""
    loss: str = "squared"
    """What the metric rewards. Classes: log, ordinal. Values: squared, squared_log, absolute, [symmetric_]relative."""
    weights: Floats | None = None
    """Under --weight: one for each row given to fit, with a mean of 1."""
    targets: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The names of each target's classes, where there are several targets. `classes` is then the most that one has."""
    forecast: SimpleNamespace | None = None
    """Of a forecast: time, series, step, every, horizon, season, seasons, end and until."""
    tables: Tables = field(default_factory=Tables)
    """The related tables, each as a DataFrame of what the rows of X know."""
    columns: tuple[str, ...] = ()
    """Those of the table itself, whatever a script has since added to X or taken out of `roles`."""
    Fault: ClassVar[type[Exception]] = Fault
    """For nightfit_lib, which cannot import this file."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", self.columns or tuple(self.roles))

    def with_tables(self, tables: Tables) -> Context:
        roles = {name: role for name, role in self.roles.items() if name not in tables.links}
        return replace(self, tables=tables, roles=roles, columns=(*roles, *tables.links))

    def with_classes(self, names: Sequence[str], targets: dict[str, Sequence[str]] | None = None) -> Context:
        """For one target with these classes, or else for several."""
        each = {name: tuple(classes) for name, classes in (targets or {}).items()}
        most = max(map(len, each.values()), default=len(names))
        return replace(self, classes=most, names=() if each else tuple(names), targets=each)


def forecast_in(facts: dict[str, Any]) -> SimpleNamespace | None:
    return SimpleNamespace(**facts["forecast"]) if "forecast" in facts else None


def time_of(forecast: SimpleNamespace, time: float) -> Any:
    """A forecast's `end` or `until` as its time column holds it."""
    return time if forecast.step == "step" else pd.Timestamp(int(time), unit="ms").as_unit("us")


def load_script(path: Path) -> ModuleType:
    """Runs the file afresh as the module `script`, which is where pickles look for its classes."""
    source = path.read_text(encoding="utf-8")
    linecache.cache[SCRIPT] = (len(source), None, source.splitlines(keepends=True), SCRIPT)
    module = ModuleType("script")
    module.__file__ = str(path)
    sys.modules["script"] = module
    exec(compile(source, SCRIPT, "exec", dont_inherit=True), module.__dict__)
    for signature in ("fit(X, y, **params)", "predict(model, X)"):
        if not callable(getattr(module, signature.partition("(")[0], None)):
            raise Fault(f"The module does not define {signature}.")
    return module


def precompute_of(module: ModuleType) -> Callable[..., Any] | None:
    """The script's `precompute`, unless that is a helper of the same name."""
    hook = getattr(module, "precompute", None)
    return hook if callable(hook) and list(inspect.signature(hook).parameters)[1:] == ["context"] else None


def call(function: Callable[..., Any], context: Context, /, *arguments: Any, **params: Any) -> Any:
    if "context" in inspect.signature(function).parameters:
        X = next((one for one in arguments if isinstance(one, pd.DataFrame)), None)
        params["context"] = context if X is None else replace(context, tables=context.tables.known_to(X))
    return function(*arguments, **params)


def read_parquet(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:  # no threads, since the process may fork next
        frame: pd.DataFrame = file.read(use_threads=False).to_pandas(use_threads=False)
    return frame


def typed(frame: pd.DataFrame, roles: dict[str, str], folder: Path = Path()) -> pd.DataFrame:
    """The columns of `roles`, in that order, with the types that scripts are promised. Paths start from `folder`."""
    absent = [name for name in roles if name not in frame.columns]
    if absent:
        raise ValueError(f"The table lacks the columns {absent}.")
    columns = {name: typed_column(frame[name], role, folder) for name, role in roles.items()}
    return pd.DataFrame(columns, index=frame.index).reset_index(drop=True)


def typed_column(column: pd.Series[Any], role: str, folder: Path) -> pd.Series[Any]:
    if role == "file":
        start = folder.resolve()  # the same in every job, whose data/ is a link
        column = column.astype(object).map(lambda path: os.path.join(start, str(path)), na_action="ignore")
    if role == "number":
        numbers = pd.to_numeric(column, errors="coerce").astype("float64")
        return numbers.where(np.isfinite(numbers))
    if role == "date":
        return pd.to_datetime(column, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")
    if pd.api.types.is_float_dtype(column):  # pandas reads whole-number codes as floats where one is blank
        column = column.map(lambda code: f"{code:.15g}", na_action="ignore")
    return column.astype("str").where(column.notna())


def predictions(module: ModuleType, model: Any, X: pd.DataFrame, context: Context) -> Floats:
    """The script's answer, checked: (n,) for values and for two classes, else (n, k). Several targets' side by side."""
    rows, answer = len(X), call(module.predict, context, model, X)
    if answer is None:
        raise Fault("predict returned None.")
    if not context.targets:
        return checked(answer, rows, context)
    parts = zip(by_target(answer, context.targets), context.targets.values(), strict=True)
    return np.column_stack([checked(part, rows, context.with_classes(names)) for part, names in parts])


def by_target(answer: Any, targets: dict[str, tuple[str, ...]]) -> Sequence[Any]:
    """Each target's part of a list of arrays, of a dict or DataFrame with their names, or of a matrix."""
    if isinstance(answer, (dict, pd.DataFrame)) and set(answer) == set(targets):
        return [answer[name] for name in targets]
    if isinstance(answer, (list, tuple)) and [hasattr(part, "shape") for part in answer] == [True] * len(targets):
        return answer
    widths = [len(names) if len(names) > 2 else 1 for names in targets.values()]
    with suppress(TypeError, ValueError, RuntimeError):
        values = np.array(answer, dtype=np.float64)
        if values.shape[1:] == (sum(widths),):
            return np.split(values, np.cumsum(widths)[:-1], axis=1)
    matrix = f"an array of shape (n, {len(widths)}), or " if max(widths) == 1 else ""
    raise Fault(f"predict must answer {len(widths)} targets: return {matrix}a list with one array for each target.")


def checked(answer: Any, rows: int, context: Context) -> Floats:
    classes = context.classes
    if classes and isinstance(answer, pd.DataFrame):
        answer = in_class_order(answer, context.names or tuple(map(str, range(classes))))
    try:
        values: Floats = np.array(answer, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError, RuntimeError):
        raise Fault(f"predict returned a {type(answer).__name__} that is not an array of numbers.") from None
    if len(values) != rows:
        raise Fault(f"predict returned too {'few' if len(values) < rows else 'many'} rows: {len(values)} for {rows}.")
    if values.ndim > 2:
        raise Fault(f"predict returned an array of {values.ndim} dimensions, where one or two are needed.")
    values = values.reshape(rows, -1)
    width = values.shape[1]
    if classes == 0 and width != 1:
        raise Fault(f"predict returned {width} columns, where regression needs one value a row.")
    if classes and width != classes and (classes, width) != (2, 1):
        amount = "few" if width < classes else "many"
        raise Fault(f"predict returned too {amount} class columns: {width} for {classes} classes.")
    for name, found in (("NaN", np.isnan(values)), ("infinity", np.isinf(values))):
        if found.any():
            raise Fault(f"predict returned {name} for {found.any(axis=1).sum()} of {rows} rows.")
    return probabilities(values) if classes else values[:, 0]


def in_class_order(frame: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    """Columns are matched by the classes' numbers or names, perhaps after a prefix. Any others go by position."""
    numbers = [str(number) for number in range(len(names))]
    labels = [f"{label:.15g}" if isinstance(label, float) else str(label) for label in frame.columns]
    numbered = pd.api.types.is_numeric_dtype(frame.columns) and set(labels) <= set(numbers)
    if numbered and len(labels) == 1:  # pandas calls a nameless column 0
        return frame

    def spellings(words: Sequence[str]) -> list[list[str]]:
        folded = [word.strip().casefold() for word in words]
        return [list(words), folded, [re.sub(r"^(p|prob|proba|probability|class)[ _]", "", word) for word in folded]]

    for known in [numbers] if numbered else [list(names), numbers]:
        for given, wanted in zip(spellings(labels), spellings(known), strict=True):
            if sorted(given) == sorted(set(wanted)) == sorted(wanted):
                return frame.iloc[:, [given.index(name) for name in wanted]]
            if len(wanted) == 2 and given in (wanted[:1], wanted[1:]):
                return frame if given == wanted[1:] else 1 - frame
    if len(labels) == len(names) and set(labels) & set(names):
        raise Fault("predict returned a DataFrame in which only some columns are named after classes.")
    return frame


def probabilities(values: Floats) -> Floats:
    if values.min() < -1e-4 or values.max() > 1 + 1e-4:
        raise Fault("predict returned values that are not probabilities: some are below 0 or above 1.")
    values = values.clip(0, 1)
    if values.shape[1] == 1:
        return values[:, 0]
    totals = values.sum(axis=1, keepdims=True)
    if np.abs(totals - 1).max() > 0.02:
        raise Fault("predict returned values that are not probabilities: a row's columns do not add up to 1.")
    values /= totals
    return values[:, 1] if values.shape[1] == 2 else values
