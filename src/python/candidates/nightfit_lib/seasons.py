"""Seasonal effects that the series share as far as they are alike, each kept as far as it repeats."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from nightfit_lib.features import Array
from nightfit_lib.panel import Panel
from nightfit_lib.spacing import days_after_easter, step_days

TINY = 1e-12


@dataclass(frozen=True)
class Cycle:
    phases: Array
    """For each step of the history and the forecasts; -1 where it does not apply."""
    width: int
    """The steps that are averaged first."""
    prior: float
    """The share of the variance that is believed to repeat, until two rounds show it."""
    needs: int
    """The steps of history."""


def cycles_of(panel: Panel, trust: float) -> list[Cycle]:
    """The seasons, broad before sharp, and with dates the days that move within them."""
    days, dates = step_days(panel.forecast), panel.dates
    steps = np.arange(-panel.length, panel.reach)
    cycles = []
    for season in panel.forecast.seasons:
        if dates is None or season * days < 300:
            widths = [season // 24 * 2 + 1, 1] if season >= 40 else [1]
            cycles += [Cycle(steps % season, width, trust, season) for width in widths]
            continue
        if 1 <= days < 2:
            phases = np.asarray(31 * dates.month + dates.day - 32)
        else:  # a year is no whole number of weeks
            phases = np.round(steps % (season if days > 30 else 365.2425 / days)).astype(np.int64) % season
        widths = sorted({season // parts // 2 * 2 + 1 for parts in (12, 52, 365)}, reverse=True)
        year = [Cycle(phases, width, trust if 60 * width >= season else trust / 4, season) for width in widths]
        if days <= 7:
            near = days_after_easter(dates) // max(1, int(days)) + (2 if days > 2 else 7)
            year.insert(-1, Cycle(np.where((near >= 0) & (near <= (2 if days > 2 else 14)), near, -1), 1, 0.6, season))
        if 1 <= days < 2:  # such as a month's fourth Thursday
            weekday = 35 * (dates.month - 1) + 7 * ((dates.day - 1) // 7) + dates.day_of_week
            year.append(Cycle(np.asarray(weekday), 1, 0, 2 * season))
        cycles += year
    if dates is not None and 1 <= days < 2:  # such as pay days
        cycles.insert(1, Cycle(np.asarray(dates.day - 1), 1, 0, 90))
    return cycles


def groupings_of(panel: Panel) -> list[Array]:
    """Ways to pool the series, the broadest first: all together, and by each key that several share."""
    count = len(panel.codes)
    shared = [codes for codes in panel.codes.T if 1 < codes.max() + 1 <= count / 2]
    return [np.zeros(count, dtype=np.int64), *sorted(shared, key=np.max)] if count > 1 else []


def moving_mean(values: Array, seen: Array, width: int) -> Array:
    """Centred, over the cells that are `seen`. The others hold zeros."""
    total, count = (ndimage.uniform_filter1d(part, width, mode="constant") for part in (values, seen))
    return np.asarray(total / np.maximum(count, 0.5 / width))


def pooling(groups: Array, weights: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix((weights.astype(np.float32), (groups, np.arange(len(groups)))))


def seasonal_effects(
    rest: Array, seen: Array, recency: Array, cycles: list[Cycle], pools: list[tuple[Array, Array]], steps: int
) -> Array:
    """For the first `steps`, from detrended values with zeros in the gaps. A pool is groups and the series' weights."""
    total = np.zeros((len(rest), steps), dtype=np.float32)
    for groups, weights in pools:
        pool = pooling(groups, weights)
        mass = pool @ seen
        means, present = pool @ rest / np.maximum(mass, TINY), (mass > 0).astype(np.float32)
        effects = own_effects(means, present, recency, cycles, steps, pooled=True)[groups]
        rest = rest - seen * effects[:, : rest.shape[1]]
        total += effects
    return total + own_effects(rest, seen, recency, cycles, steps, pooled=False)


def own_effects(rest: Array, seen: Array, recency: Array, cycles: list[Cycle], steps: int, pooled: bool) -> Array:
    total, length = np.zeros((len(rest), steps), dtype=np.float32), rest.shape[1]
    for cycle in cycles:
        if cycle.needs <= length:
            band = rest if cycle.width == 1 else seen * moving_mean(rest, seen, cycle.width)
            prior = cycle.prior**0.5 if pooled else cycle.prior
            effects = shrunk_means(band, seen, recency, cycle, prior)[:, cycle.phases[:steps]]
            rest = rest - seen * effects[:, :length]
            total += effects
    return total


def shrunk_means(values: Array, seen: Array, recency: Array, cycle: Cycle, prior: float) -> Array:
    """Each phase's mean, drawn to zero by the noise between its rounds. A last column of zeros serves phase -1."""
    phases = cycle.phases[: values.shape[1]]
    at, count = np.flatnonzero(phases >= 0), cycle.phases.max() + 2

    def by_phase(cells: Array, power: int) -> Array:
        summing = sparse.csr_matrix((recency[at] ** power, (at, phases[at])), shape=(len(phases), count))
        return np.asarray(cells @ summing)

    mass = np.maximum(by_phase(seen, 1), TINY)
    means, squares = by_phase(values, 1) / mass, by_phase(values**2, 1)
    # The share of one round's noise that is left in the mean.
    left = np.where(mass > TINY, by_phase(seen, 2) / mass**2, 1).clip(TINY, 1)
    scatter, freedom = (squares - mass * means**2).clip(0), mass * (1 - left)
    variance = squares.sum(axis=1) / mass.sum(axis=1) + TINY
    found = (1 - scatter.sum(axis=1) / (freedom.sum(axis=1) + TINY) / variance).clip(-1, 1)
    pairs, doubt = (1 / left - 1).sum(axis=1) / cycle.width, min(30, count / 2 / cycle.width)
    usual = (pairs @ found + doubt * prior) / (pairs.sum() + doubt)
    repeats = ((pairs * found + doubt * usual) / (pairs + doubt)).clip(0, 0.98)
    signal, noise = (repeats * variance)[:, None], ((1 - repeats) * variance)[:, None] * left
    # A holiday stands out in every round, however little the other days repeat.
    spike = np.where(left < 0.99, means**2 - left * scatter / (freedom + TINY) - 4 * noise, 0)
    signal = np.maximum(signal, spike)
    return np.asarray(means * signal / (signal + noise + TINY), dtype=np.float32)
