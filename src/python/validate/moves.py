"""Measures how far a fitted model's predictions move when a column is shuffled. That needs no labels, so a fold can."""

from __future__ import annotations

import functools
import inspect
import io
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from contract import LIBRARY, Context, Floats, predictions

FEWEST_ROWS, MOST_ROWS = 24, 500
MOST_CELLS = 2_000_000
# It is given up after this many times the seconds that it was meant to take.
OVERRUN = 4


class TooSlow(BaseException):
    """No Exception, so that a script's own handlers let it pass."""


def measure_moves(
    module: ModuleType, model: Any, X: pd.DataFrame, context: Context, seconds: float
) -> list[tuple[str, float]]:
    """The mean move for each input, and for each column that the script adds. Empty where that fails."""
    moves: list[tuple[str, float]] = []
    deadline = time.monotonic() + seconds
    quiet = io.StringIO()
    with suppress(Exception, TooSlow), redirect_stdout(quiet), redirect_stderr(quiet), limited(OVERRUN * seconds):
        X = X.take(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]).reset_index(drop=True)
        columns = [*context.roles, *added_columns(module, model, X.head(2), context)]
        most = min(len(X), MOST_CELLS // (len(columns) * (len(columns) + 1)))
        # A few rows show what more would cost.
        rows = min(len(X), FEWEST_ROWS)
        while rows <= most and len(columns) > 1:
            started = time.monotonic()
            moves = shuffle_each(module, model, X.head(rows), context, columns)
            now = time.monotonic()
            more = min(most, int(rows * (deadline - now) / (now - started)))
            if more < 2 * rows:
                break
            rows = more
    return moves


def added_columns(module: ModuleType, model: Any, X: pd.DataFrame, context: Context) -> list[str]:
    frames: list[pd.DataFrame] = []
    if feature_makers(module):
        with after_features(module, frames.append):
            predictions(module, model, X.copy(), context)
    names = (name for frame in frames if len(frame) == len(X) for name in frame if name not in X)
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def shuffle_each(
    module: ModuleType, model: Any, X: pd.DataFrame, context: Context, columns: list[str]
) -> list[tuple[str, float]]:
    """Predicts one frame, which has a block of X's rows for each column, and a last one as they are."""
    count = len(X)

    def shuffle(frame: pd.DataFrame, names: list[str]) -> None:
        for name in (name for name in names if name in frame and len(frame) == len(blocks)):
            order, start = np.arange(len(frame)), count * columns.index(name)
            order[start : start + count] = np.roll(order[start : start + count], 1)
            frame[name] = frame[name].array.take(order)

    blocks = X.take(np.tile(np.arange(count), len(columns) + 1)).reset_index(drop=True)
    shuffle(blocks, [name for name in columns if name in X])
    with after_features(module, lambda frame: shuffle(frame, [name for name in columns if name not in X])):
        values: Floats = predictions(module, model, blocks, context).reshape(len(columns) + 1, count, -1)
    # Targets in different units count alike.
    scale = 1 if context.classes else np.maximum(values[-1].std(axis=0), 1e-12)
    moved = (np.abs(values[:-1] - values[-1]) / scale).mean(axis=(1, 2))
    return [(str(name)[:200], float(move)) for name, move in zip(columns, moved, strict=True)]


def feature_makers(module: ModuleType) -> list[tuple[dict[str, Any], str]]:
    """Where added columns pass: a script's own `features`, and the library's way of adding them around a learner."""
    places = [(module, "features"), (sys.modules.get(f"{LIBRARY}.wrapping"), "as_roles")]
    return [(vars(owner), name) for owner, name in places if inspect.isfunction(getattr(owner, name, None))]


@contextmanager
def after_features(module: ModuleType, change: Callable[[pd.DataFrame], None]) -> Iterator[None]:
    """Meanwhile each frame with added columns is first given to `change`."""

    def changing(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def changed(*arguments: Any, **named: Any) -> Any:
            if isinstance(frame := function(*arguments, **named), pd.DataFrame):
                change(frame)
            return frame

        return changed

    with ExitStack() as undo:
        for names, name in feature_makers(module):
            undo.callback(names.update, {name: names[name]})
            names[name] = changing(names[name])
        yield


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> NoReturn:
        raise TooSlow

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
