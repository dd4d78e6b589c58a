"""The roles of a frame's columns, those that a script added included."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "timedelta64")
DATED = ("datetime64", "datetime", "date")
# Strings are text where most differ and they have more spaces than this, on average.
TEXT_SPACES = 3


def role_of(column: "pd.Series[Any]", declared: str | None = None) -> str:
    kind = types.infer_dtype(column)
    if kind == "empty" and declared:
        return declared
    if kind in NUMERIC:
        return "number"
    if kind in DATED:
        return "date"
    if declared in ("category", "text", "file"):
        return declared
    some = column.dropna().iloc[:2000].astype(str)
    return "text" if 2 * some.nunique() > len(some) and some.str.count(" ").mean() > TEXT_SPACES else "category"


def roles_of(X: pd.DataFrame, context: Any = None) -> dict[str, str]:
    """The roles of `context` that X still has, and then those of the columns that were added to X.

    A column of the table that is missing from `context.roles` was left out on purpose.
    """
    declared = context.roles if context else {}
    table = set(getattr(context, "columns", None) or X.columns) if context else set()
    names = [name for name in declared if name in X] + [
        name for name in X if name not in declared and name not in table
    ]
    return {name: role_of(X[name], declared.get(name)) for name in names}


def as_role(column: "pd.Series[Any]", role: str) -> "pd.Series[Any]":
    """In the type that the table's own columns of that role have."""
    if role == "number":
        if column.dtype.kind == "m":
            return pd.Series(column.dt.total_seconds().to_numpy() / 86400, column.index)
        numbers = column if column.dtype == float else pd.to_numeric(column, errors="coerce").astype(float)
        return numbers.where(np.isfinite(numbers)) if np.isinf(numbers.to_numpy()).any() else numbers
    if role == "date":
        return column if column.dtype == "datetime64[us]" else pd.to_datetime(column, utc=True).dt.tz_localize(None)
    if types.infer_dtype(column) == "string":
        return column
    # Whole numbers become floats where a blank is among them, and must stay the same category.
    words = [f"{one:.15g}" if isinstance(one, float) else str(one) for one in column.astype(object)]
    return pd.Series(words, column.index, dtype="str").where(column.notna().to_numpy())


def as_roles(X: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({name: as_role(X[name], role) for name, role in roles.items()}, index=X.index)
