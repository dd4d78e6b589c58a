"""LightGBM corrects the smoothed forecast of every step directly, from lags, the calendar and the known columns.

It learns on backtests, where each row has only the lags that its origin had.
"""

import time
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, TableEncoder
from nightfit_lib.panel import Panel
from nightfit_lib.smoothing import Cells, Outlook, Smoother, suggest_smoothing
from nightfit_lib.spacing import days_after_easter

PARALLEL = True
DEFAULTS = {"learning_rate": 0.08, "num_leaves": 31, "feature_fraction": 0.6, "min_data_in_leaf": 100, "lambda_l2": 5}
MOST_TREES = 800
# So many known columns are also compared with their own past.
COMPARED = 8


class Features:
    def __init__(self, smoother: Smoother, X: pd.DataFrame, y: Array, context: Any) -> None:
        self.smoother, panel = smoother, smoother.panel
        own = (context.forecast.time, *context.forecast.series)
        roles = {name: role for name, role in context.roles.items() if name not in own}
        self.encoder = TableEncoder(replace(context, roles=roles))
        self.known = self.encoder.fit_transform(X, y[:, None])
        self.past = [panel.spread(column).astype(np.float32) for column in self.known[0].T[:COMPARED]]
        self.z = np.where(smoother.seen > 0, smoother.z, np.nan)
        self.calendar = np.zeros((panel.length + panel.reach, 0))
        if (dates := panel.dates) is not None:
            parts = np.array([dates.hour, dates.day_of_week, dates.day, dates.day_of_year])
            self.calendar = np.column_stack([*parts, days_after_easter(dates).clip(-50, 64)])

    def of(self, cells: Cells, numbers: Array, codes: Array) -> Array:
        """Lags are given as their distance from the smoothed forecast, so that all series are on one scale."""
        smoother, outlook, series, ahead = self.smoother, cells.outlook, cells.series, cells.ahead
        origin, centre = outlook.origin, smoother.centre(cells)

        def before(matrix: Array, season: int, rounds: int = 0, beside: int = 0) -> Array:
            at = origin + ahead - season * (ahead // season + 1 + rounds) + beside
            return np.where((at >= 0) & (at < origin), matrix[series, at.clip(0, origin - 1)], np.nan)

        def lately(matrix: Array, steps: int) -> Array:
            window = matrix[:, max(0, origin - steps) : origin]
            return np.asarray((np.nansum(window, axis=1) / np.isfinite(window).sum(axis=1).clip(1))[series])

        short, long, span = smoother.panel.forecast.season, smoother.lag, int(smoother.span)
        lags = [before(self.z, 1), *(before(self.z, short, rounds) for rounds in range(3))]
        lags += [before(self.z, long, 0, beside) for beside in (-1, 0, 1)]
        floor = self.z[:, max(0, origin - span) : origin] == 0
        columns = [
            *(ahead, centre, np.log(smoother.unit[series]), outlook.seasonal[series, ahead]),
            *(one[series] for one in (outlook.noise, floor.mean(axis=1))),
            lately(smoother.seen, 4),
            *(lag - centre for lag in lags),
            *(column - lately(past, span) for column, past in zip(numbers.T, self.past, strict=False)),
            *(column - before(past, long) for column, past in zip(numbers.T, self.past, strict=False)),
        ]
        # Not the part that all series share, by which trees would learn each origin's luck.
        levels = [outlook.recent[series, :, 1:].sum(axis=2), outlook.slope[series, 1:]]
        parts = [*columns, *levels, self.calendar[origin + ahead], numbers, codes, smoother.panel.codes[series]]
        return np.column_stack(parts).astype(np.float32)

    def labelled(self, cells: Cells) -> tuple[Array, Array, Array, Array]:
        """The features, the correction that is needed, its weight, and the origin and the step of each cell."""
        smoother = self.smoother
        rows, guess = cells.of(smoother.panel.rows), smoother.values(cells)
        truth, weights = cells.of(smoother.panel.values), smoother.importance(cells, guess)
        if smoother.loss == "squared_log":
            needed, weights = (
                np.log1p(truth) - np.log1p(guess),
                weights * (1 + guess) / smoother.stretch(guess, cells.series),
            )
        else:
            needed = (truth - guess) / smoother.stretch(guess, cells.series)
        when = cells.outlook.origin + np.column_stack([0 * cells.ahead, cells.ahead])
        power = 2 if smoother.loss.startswith("squared") else 1
        return self.of(cells, *(part[rows] for part in self.known)), needed, weights**power, when


def stop_at(deadline: float) -> Any:
    def check(state: Any) -> None:
        if time.monotonic() > deadline:
            raise lgb.callback.EarlyStopException(state.iteration, state.evaluation_result_list)

    return check


def boost(features: Features, backtests: list[Cells], params: Params, deadline: float) -> lgb.Booster | None:
    """As many trees as help on the latest origins, when grown on the steps before those. That may be none."""
    if len(backtests) < 3:
        return None
    matrix, needed, weights, when = map(np.concatenate, zip(*map(features.labelled, backtests), strict=True))
    cut = backtests[-max(1, len(backtests) // 4)].outlook.origin
    early, late = np.flatnonzero(when[:, 1] < cut), np.flatnonzero(when[:, 0] >= cut)
    if len(early) < 40 or min(weights[early].sum(), weights[late].sum()) == 0:
        return None
    params = params | {"min_data_in_leaf": min(params["min_data_in_leaf"], 5 + len(early) // 50)}
    categories = features.known[1].shape[1] + len(features.smoother.panel.keys)
    last = list(range(matrix.shape[1] - categories, matrix.shape[1]))
    data = lgb.Dataset(matrix, needed, weight=weights / weights.mean(), categorical_feature=last, params=params)
    curves: Any = {}
    halfway = time.monotonic() + 0.4 * (deadline - time.monotonic())
    callbacks: Any = [lgb.record_evaluation(curves), lgb.early_stopping(25, verbose=False), stop_at(halfway)]
    lgb.train(params, data.subset(early.tolist()), MOST_TREES, [data.subset(late.tolist())], callbacks=callbacks)
    (curve,) = curves["valid_0"].values()
    plain = np.average(np.abs(needed[late]) ** (2 if params["objective"] == "l2" else 1), weights=weights[late])
    if min(curve) >= plain:
        return None
    return lgb.train(params, data, round(1.2 * (1 + int(np.argmin(curve)))), callbacks=[stop_at(deadline)])


def fit(
    X: pd.DataFrame,
    y: Array,
    context: Any,
    cells: int = 100_000,
    seasons: list[int] | None = None,
    **params: Any,
) -> Any:
    deadline = time.monotonic() + context.seconds
    panel = Panel(X, y, context)
    if seasons is not None:
        panel.forecast = SimpleNamespace(**vars(panel.forecast) | {"seasons": seasons})
    smoothing = {name: params.pop(name) for name in ("memory", "shift", "trust") if name in params}
    smoother = Smoother(panel, context, **smoothing)
    features = Features(smoother, X, y, context)
    backtests = smoother.backtests(min(cells, 3e7 / (30 + sum(part.shape[1] for part in features.known))))
    smoother.learn(backtests)
    objective = "l2" if context.loss.startswith("squared") else "l1"
    fixed = {"objective": objective, "boost_from_average": False, "max_bin": 127, "feature_pre_filter": False}
    fixed |= {"cat_l2": 30, "force_col_wise": True, "num_threads": context.threads, "verbose": -1}
    booster = boost(features, backtests, DEFAULTS | params | fixed, deadline)
    del features.known
    outlook, _ = smoother.outlook(panel.length, panel.reach)
    return panel, smoother.forecasts(outlook), booster and (features, outlook, booster)


def corrected(trees: tuple[Features, Outlook, lgb.Booster], X: pd.DataFrame, guess: Array, threads: int) -> Array:
    features, outlook, booster = trees
    smoother = features.smoother
    cells = Cells(outlook, *smoother.panel.locate(X))
    change = np.asarray(booster.predict(features.of(cells, *features.encoder.transform(X)), num_threads=threads))
    if smoother.loss == "squared_log":
        return np.asarray(np.expm1(np.log1p(guess) + change).clip(0))
    values = guess + change * smoother.stretch(guess, cells.series)
    return np.asarray(values.clip(0) if smoother.logs else values)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    panel, forecasts, trees = model
    answers, (series, ahead) = panel.answer(forecasts, X), panel.locate(X)
    later = np.flatnonzero((series >= 0) & (ahead >= 0))
    for at in range(0, len(later) if trees else 0, 200_000):
        rows = later[at : at + 200_000]
        answers[rows] = corrected(trees, X.take(rows), answers[rows], context.threads)
    return answers


def space(trial: Any) -> Params:
    return suggest_smoothing(trial) | {
        "learning_rate": trial.suggest_float("learning_rate", 0.03, 0.15, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 8, 200, log=True),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 20, 500, log=True),
        "feature_fraction": trial.suggest_float("feature_fraction", 0.3, 1),
    }
