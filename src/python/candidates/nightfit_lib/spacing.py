"""A forecast's times as step numbers, and back. src/problem/forecast/spacing.ts numbers them by the same rules."""

from typing import Any

import numpy as np
import pandas as pd
from dateutil.easter import easter

from nightfit_lib.features import Array

MILLISECONDS = {"second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000, "week": 604_800_000}


def step_numbers(times: "pd.Series[Any]", forecast: Any) -> Array:
    """Counted from the run's last labelled time, with NaN for a blank."""
    if forecast.step == "step":
        return np.asarray(np.floor((times.to_numpy(float) - forecast.end) / forecast.every + 0.5))
    end, blank = np.datetime64(int(forecast.end), "ms"), times.isna().to_numpy()
    moments = np.where(blank, end, times.to_numpy("datetime64[ms]"))
    if forecast.step == "business day":
        days = np.busday_offset(moments.astype("datetime64[D]"), 0, roll="backward")
        apart = np.busday_count(end.astype("datetime64[D]"), days).astype(float)
    elif forecast.step == "month":
        apart = (moments.astype("datetime64[M]") - end.astype("datetime64[M]")).astype(float)
    else:
        apart = (moments - end).astype(float) / MILLISECONDS[forecast.step]
    return np.where(blank, np.nan, np.floor(apart / forecast.every + 0.5))


def dates_at(steps: Array, forecast: Any) -> pd.DatetimeIndex | None:
    """None where the steps are mere numbers. A month is given by its first day."""
    if forecast.step == "step":
        return None
    end = np.datetime64(int(forecast.end), "ms")
    if forecast.step == "business day":
        return pd.DatetimeIndex(np.busday_offset(end.astype("datetime64[D]"), steps))
    if forecast.step == "month":
        return pd.DatetimeIndex((end.astype("datetime64[M]") + steps * forecast.every).astype("datetime64[ms]"))
    return pd.DatetimeIndex(end + np.round(steps * forecast.every * MILLISECONDS[forecast.step]).astype(np.int64))


def step_days(forecast: Any) -> float:
    """About how many days a step is; 0 for a mere number."""
    days = {"step": 0, "business day": 1.4, "month": 30.44} | {unit: ms / 864e5 for unit, ms in MILLISECONDS.items()}
    return float(forecast.every * days[forecast.step])


def days_after_easter(dates: pd.DatetimeIndex) -> Array:
    """Of the date's own year. It is the one widespread holiday that moves by weeks."""
    years, which = np.unique(dates.year, return_inverse=True)
    sundays = np.array([easter(int(year)) for year in years], dtype="datetime64[D]")
    return np.asarray((dates.to_numpy().astype("datetime64[D]") - sundays[which]).astype(np.int64))
