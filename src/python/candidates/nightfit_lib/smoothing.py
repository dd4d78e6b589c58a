"""Forecasts as seasons, a level and a damped trend, on the log scale where the target is not negative."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nightfit_lib.features import Array
from nightfit_lib.panel import Panel
from nightfit_lib.seasons import TINY, cycles_of, groupings_of, moving_mean, pooling, seasonal_effects

# Before any backtest: the weights of the three recent levels that last, of those that fade, and of the trend.
LASTING, FADING, TREND = (0.0, 0.1, 0.4), (0.25, 0.2, 0.05), (0.6, 0.4, 0.2)
# A weight is halfway from that to what the backtests say once they hold this many independent windows.
DOUBT = 4
# The cells that all of a fit's backtests may read, and the fewest and most backtests.
BACKTEST_CELLS, BACKTESTS = 12e6, (6, 40)


@dataclass
class Outlook:
    """What the steps before `origin` say of the next. A part is what all series share, what a key's do, or neither."""

    origin: int
    seasonal: Array
    """For each series and step ahead."""
    level: Array
    recent: Array
    """How far three shorter levels lie from that: series by level by part."""
    slope: Array
    """Series by part."""
    noise: Array
    offset: Array
    """From the mean to the answer that the loss rewards."""
    count: Array


@dataclass
class Cells:
    """Steps that an outlook forecasts."""

    outlook: Outlook
    series: Array
    ahead: Array

    def of(self, matrix: Array) -> Array:
        return np.asarray(matrix[self.series, self.outlook.origin + self.ahead])


class Smoother:
    """`memory` is the half-life of a season's shape, in the longest seasons. `shift` keeps small values off the log's
    edge. `trust` is the share of a season that is believed to repeat, until two rounds of it show that.
    """

    def __init__(self, panel: Panel, context: Any, memory: float = 3, shift: float = 0.05, trust: float = 0.6) -> None:
        self.panel, self.loss = panel, context.loss
        values, forecast = panel.values, panel.forecast
        self.seen = (~np.isnan(values)).astype(np.float32)
        count, plain = self.seen.sum(axis=1).clip(1), np.nan_to_num(values)
        size = np.abs(plain).sum(axis=1) / count
        size = np.where(size > 0, size, 1e-3 * size.mean() + TINY)
        self.logs = bool(-plain[plain < 0].sum() <= 0.002 * np.abs(plain).sum())
        small = (values < 0.2 * size[:, None]).sum(axis=1) / count
        self.unit = size * np.minimum(1, shift + 3 * small) if self.logs else size
        self.z = (self.seen * self.warp(plain, np.arange(len(plain))[:, None])).astype(np.float32)

        self.longest = max([season for season in forecast.seasons if season <= panel.length], default=1)
        self.span = max(4, min(max(forecast.horizon, self.longest / 2, 8), panel.length / 2))
        short = min(forecast.season, self.longest)
        # Values this far apart are in the same season, so their difference is trend.
        self.lag = short * max(1, round((self.longest if self.longest >= 12 else self.span) / short))
        self.half_life = memory * max(self.longest, 12)
        self.cycles, self.groupings = cycles_of(panel, trust), groupings_of(panel)
        self.weights = np.concatenate([np.repeat(LASTING, 3), np.repeat(FADING, 3), TREND])

    def warp(self, y: Array, series: Array) -> Array:
        return np.asarray(np.log1p(y.clip(0) / self.unit[series]) if self.logs else y / self.unit[series])

    def unwarp(self, z: Array, series: Array) -> Array:
        return np.asarray(self.unit[series] * (np.expm1(z.clip(0, 30)) if self.logs else z))

    def stretch(self, y: Array, series: Array) -> Array:
        """How much the value moves for each unit on the warped scale."""
        return np.asarray(self.unit[series] + (y.clip(0) if self.logs else 0))

    def damped(self, steps: Array) -> Array:
        reach = 2 * max(self.span, self.lag)
        return np.asarray(reach * np.tanh(steps / reach))

    def outlook(self, origin: int, reach: int) -> tuple[Outlook, Array]:
        """And the history less its seasons."""
        z, seen, lag = self.z[:, :origin], self.seen[:, :origin], self.lag
        age = np.arange(origin, dtype=np.float32)[::-1]

        def fading(half_life: float) -> Array:
            return np.asarray(np.maximum(0.5 ** (age / half_life), 1e-12), dtype=np.float32)

        def mean(values: Array, present: Array, weights: Array, doubt: float = 1e-30) -> Array:
            return np.asarray(values @ weights / (present @ weights + doubt))

        both = seen[:, 1:] * seen[:, :-1]
        noise = ((both * np.diff(z) ** 2).sum(axis=1) + 0.1) / (both.sum(axis=1) + 0.1) / 2
        precision = 1 / (noise + 0.3 * np.median(noise))
        both = seen[:, lag:] * seen[:, :-lag]
        rises = both * (z[:, lag:] - z[:, :-lag])
        slope = mean(rises, both, fading(max(lag, 2 * self.span))[lag:], lag / 8) / lag

        seasonal = np.zeros((len(z), origin + reach), dtype=np.float32)
        if self.cycles:
            level = z + seen * np.outer(slope, age).astype(np.float32)
            width = min(origin, max(self.longest, 31 if len(self.cycles) > 1 else 1))
            # Near the ends the window stays inside, and so spans a whole season.
            inside = np.arange(origin).clip(width // 2, origin - (width + 1) // 2)
            rest = seen * (level - moving_mean(level, seen, width)[:, inside])
            pools = [(groups, precision) for groups in self.groupings]
            seasonal = seasonal_effects(rest, seen, fading(self.half_life), self.cycles, pools, origin + reach)
        adjusted = seen * (z - seasonal[:, :origin])

        present = seen @ fading(self.span)
        slopes = self.parts(slope, precision * present)
        level = adjusted + seen * np.outer(slopes @ [1, 0.8, 0.5], self.damped(age)).astype(np.float32)
        levels = [mean(level, seen, fading(half_life)) for half_life in np.geomspace(0.7, self.span, 4)]
        recent = np.stack([self.parts(one - levels[-1], precision * present) for one in levels[:-1]], axis=1)
        errors, weights = seen * (level - levels[-1][:, None]), fading(2 * self.span)
        squares = errors * errors
        second, third = mean(squares, seen, weights), mean(squares * errors, seen, weights)
        offset = self.offset(second, third)
        ahead = seasonal[:, origin:].copy()
        return Outlook(origin, ahead, levels[-1], recent, slopes, second**0.5, offset, seen.sum(axis=1)), adjusted

    def parts(self, values: Array, weights: Array) -> Array:
        shared = np.zeros((len(values), 2))
        for at, groups in enumerate(self.groupings):
            pool = pooling(groups, weights)
            rest = values - shared.sum(axis=1)
            shared[:, min(at, 1)] += (pool @ rest / (pool @ np.ones(len(values)) + 1e-30))[groups]
        if not self.groupings:
            shared[:, 0] = values
        return np.column_stack([shared, values - shared.sum(axis=1)])

    def offset(self, second: Array, third: Array) -> Array:
        """By the errors' second and third moments."""
        if self.loss in ("squared", "squared_log"):
            return second / 2 * (self.logs and self.loss == "squared")
        median = (-third / (6 * second + TINY)).clip(-0.5 * second**0.5, 0.5 * second**0.5)
        return np.asarray(median - second * (self.logs and self.loss == "relative"))

    def terms(self, cells: Cells) -> Array:
        """What `weights` weigh."""
        outlook, ahead = cells.outlook, cells.ahead[:, None]
        recent = outlook.recent.reshape(len(outlook.level), -1)[cells.series]
        fade = 1 / (1 + ahead / (self.span / 8))
        return np.hstack([recent, fade * recent, self.damped(1 + ahead) * outlook.slope[cells.series]])

    def centre(self, cells: Cells) -> Array:
        """The mean on the warped scale."""
        outlook, series = cells.outlook, cells.series
        return np.asarray(
            outlook.seasonal[series, cells.ahead] + outlook.level[series] + self.terms(cells) @ self.weights
        )

    def values(self, cells: Cells) -> Array:
        return self.unwarp(self.centre(cells) + cells.outlook.offset[cells.series], cells.series)

    def backtests(self, rows: float) -> list[Cells]:
        """About so many labelled cells, from origins that each have the longest season before them."""
        length, horizon = self.panel.length, self.panel.forecast.horizon
        most = int(np.clip(BACKTEST_CELLS / self.z.size, *BACKTESTS))
        first = max(self.longest + self.longest // 8, length // 4, 4, length - most * max(horizon, self.longest // 8))
        last = length - max(1, min(horizon, (length - first) // 4))
        origins = np.unique(np.linspace(first, last, most).astype(int)) if first <= last else np.array([])
        random, found = np.random.default_rng(0), []
        for origin in origins:
            outlook, _ = self.outlook(origin, horizon)
            series, ahead = np.nonzero(self.seen[:, origin : origin + horizon] * (outlook.count >= 3)[:, None])
            picked = np.sort(random.permutation(len(series))[: int(rows / len(origins)) + 1])
            found += [Cells(outlook, series[picked], ahead[picked])] if len(picked) else []
        return found

    def importance(self, cells: Cells, guess: Array) -> Array:
        """What an error of one on the warped scale costs at each labelled cell; for a squared loss, its root."""
        truth, cost = cells.of(self.panel.values), self.stretch(guess, cells.series)
        if self.loss == "relative":
            cost = np.where(truth == 0, 0, cost / np.maximum(np.abs(truth), 0.05 * cost))
        elif self.loss == "symmetric_relative":
            cost = cost / np.maximum(np.abs(guess), 0.3 * cost)
        elif self.loss == "squared_log":
            cost = cost / (1 + guess.clip(0))
        weights = 1 if self.panel.weights is None else cells.of(self.panel.weights)
        return np.asarray(cost * weights ** (0.5 if self.loss.startswith("squared") else 1))

    def learn(self, backtests: list[Cells]) -> None:
        """Moves `weights` towards those with the least absolute error in the backtests."""
        if not backtests:
            return
        every = 1 + sum(len(cells.series) for cells in backtests) // 100_000
        some = [Cells(cells.outlook, cells.series[::every], cells.ahead[::every]) for cells in backtests]
        terms = np.vstack([self.terms(cells) for cells in some])
        errors = np.concatenate([cells.of(self.z) - self.centre(cells) for cells in some])
        cost = np.concatenate([self.importance(cells, self.values(cells)) for cells in some])
        windows = min(len(some), (self.panel.length - some[0].outlook.origin) / self.panel.forecast.horizon)
        # What all series share is seen once in a window, however many they are.
        witnesses = [1, sum(groups.max() + 1 for groups in self.groupings[1:]) + 1, len(self.z)]
        pull = DOUBT / windows / np.tile(np.sqrt(witnesses), len(self.weights) // 3)
        change = np.zeros(len(self.weights))
        for _ in range(4):
            misses = np.abs(errors - terms @ change)
            weighted = terms.T * (cost / (misses + 0.5 * np.median(misses) + 1e-6))
            gram = weighted @ terms
            ridge = np.diag(pull * gram.diagonal() + 1e-9 * gram.trace() + TINY)
            change = np.linalg.solve(gram + ridge, weighted @ errors)
        self.weights = self.weights + change.clip(-1, 1)

    def forecasts(self, outlook: Outlook) -> Array:
        """For every series and step ahead."""
        series = np.arange(len(outlook.level))
        steps = range(outlook.seasonal.shape[1])
        return np.column_stack([self.values(Cells(outlook, series, np.full(len(series), ahead))) for ahead in steps])


def suggest_smoothing(trial: Any) -> dict[str, float]:
    return {
        "memory": trial.suggest_float("memory", 1, 12, log=True),
        "shift": trial.suggest_float("shift", 0.01, 1, log=True),
        "trust": trial.suggest_float("trust", 0.1, 0.9),
    }
