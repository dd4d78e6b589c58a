"""A forecast's history as a matrix, with a row for each series and a column for each step."""

from typing import Any

import numpy as np
import pandas as pd

from nightfit_lib.features import Array
from nightfit_lib.spacing import dates_at, step_numbers

# A larger panel loses its oldest steps.
MOST_CELLS = 20_000_000
# The rounds of Tukey's median polish.
POLISHES = 4


class Panel:
    """`values` has NaN in the gaps. Forecasts are a matrix too, of the `reach` steps after its `length`."""

    def __init__(self, X: pd.DataFrame, y: Array, context: Any) -> None:
        self.forecast = forecast = context.forecast
        self.keys = [pd.Index(X[name].unique()) for name in forecast.series]
        codes = self.key_codes(X)
        combined, firsts, series = np.unique(self.combine(codes), return_index=True, return_inverse=True)
        self.series = pd.Index(combined)
        self.codes = codes[firsts]
        """Each series' place in each of `keys`."""
        steps = step_numbers(X[forecast.time], forecast).astype(np.int64)
        self.length = int(min(np.ptp(steps) + 1, max(MOST_CELLS // len(combined), 2 * forecast.season)))
        self.first = int(steps.max()) + 1 - self.length
        # A backtest may follow a gap, or be longer than a short horizon.
        self.reach: int = forecast.horizon + max(16, forecast.horizon // 4)
        self.dates = dates_at(self.first + np.arange(self.length + self.reach), forecast)
        kept = np.flatnonzero(steps >= self.first)
        self.rows = np.full((len(combined), self.length), -1, dtype=np.int32)
        """The row of X that each cell is from, or -1."""
        self.rows[series[kept], steps[kept] - self.first] = kept
        self.values = self.spread(y)
        self.weights = None if context.weights is None else self.spread(context.weights)

    def spread(self, column: Array) -> Array:
        """A column of the rows that it was made from, in the shape of `values`."""
        return np.append(np.asarray(column, dtype=float), np.nan)[self.rows]

    def key_codes(self, X: pd.DataFrame) -> Array:
        codes = np.zeros((len(X), len(self.keys)), dtype=np.int64)
        for at, (name, known) in enumerate(zip(self.forecast.series, self.keys, strict=True)):
            which, distinct = pd.factorize(X[name], use_na_sentinel=False)
            codes[:, at] = known.get_indexer(pd.Index(distinct))[which]
        return codes

    def combine(self, codes: Array) -> Array:
        combined = np.zeros(len(codes), dtype=np.int64)
        for column, known in zip(codes.T, self.keys, strict=True):
            combined = combined * (len(known) + 1) + column + 1
        return combined

    def locate(self, X: pd.DataFrame) -> tuple[Array, Array]:
        """Each row's series, -1 for a new one, and its column among the forecasts, which is negative in the history.

        Past `reach` the last season comes round again. A row with no time is taken for the next step.
        """
        series = self.series.get_indexer(pd.Index(self.combine(self.key_codes(X))))
        steps = step_numbers(X[self.forecast.time], self.forecast) - self.first - self.length
        ahead = np.nan_to_num(steps).clip(-self.length, 1e15).astype(np.int64)
        season = self.forecast.season if self.forecast.season <= self.reach else 1
        return series, np.where(ahead < self.reach, ahead, self.reach - season + (ahead - self.reach) % season)

    def answer(self, forecasts: Array, X: pd.DataFrame) -> Array:
        """Looks the rows up. A new series gets a guess from those that share a key with it."""
        series, ahead = self.locate(X)
        column = ahead.clip(0)
        past = self.values[series, self.length + ahead.clip(max=-1)]
        answers = np.where((ahead < 0) & ~np.isnan(past), past, forecasts[series, column])
        new = np.flatnonzero(series < 0)
        if len(new):
            answers[new] = self.by_keys(forecasts, self.key_codes(X.take(new)), column[new])
        # To smape the least answer above a true 0 is as wrong as any.
        zeros = np.flatnonzero(~np.nan_to_num(self.values).any(axis=1))
        return np.asarray(np.where(np.isin(series, zeros), 0, answers))

    def by_keys(self, forecasts: Array, codes: Array, column: Array) -> Array:
        """The median forecast, scaled by each known key as the series with that key are."""
        rest = np.arcsinh(forecasts)
        usual = np.median(rest, axis=0)
        rest, guess = rest - usual, usual[column]
        for own, asked in POLISHES * list(zip(self.codes.T, codes.T, strict=True)):
            effects = pd.DataFrame(rest).groupby(own).median().to_numpy()
            rest -= effects[own]
            guess += np.where(asked >= 0, effects[asked, column], 0)
        return np.asarray(np.sinh(guess).clip(forecasts.min(), forecasts.max()))

    def seasonal_naive(self, season: int) -> Array:
        """The latest value at the same point of the season; failing that, the latest of all."""
        season = min(season, self.length)
        cycles = np.pad(self.values, ((0, 0), (-self.length % season, 0)), constant_values=np.nan)
        last = latest(cycles.reshape(len(cycles), -1, season).swapaxes(1, 2))
        filled = np.where(np.isnan(last), np.nan_to_num(latest(self.values))[:, None], last)
        return np.asarray(filled[:, np.arange(self.reach) % season])


def latest(values: Array) -> Array:
    """The last number along the last axis."""
    back = np.argmax(~np.isnan(values[..., ::-1]), axis=-1)
    return np.take_along_axis(values, (values.shape[-1] - 1 - back)[..., None], axis=-1)[..., 0]
