"""Gives a script the most telling pairs of numbers, and counts and means within categories and their crosses."""

from typing import Any

import pandas as pd

from nightfit_lib.features import Array
from nightfit_lib.pairs import Pair, choose_pairs, pair_columns
from nightfit_lib.within import Within, fit_within
from nightfit_lib.wrapping import Script, add_columns

MOST_PAIRS = 40
Generated = tuple[list[Pair], Within]


def columns(generated: Generated, X: pd.DataFrame, statistics: Array) -> pd.DataFrame:
    pairs, within = generated
    named = pd.DataFrame(statistics, columns=[str(one) for one in within.statistics])
    return pd.concat([pair_columns(pairs, X), named], axis=1)


def learn(X: pd.DataFrame, y: Array, context: Any) -> tuple[Generated, pd.DataFrame]:
    within, statistics = fit_within(X, y, context)
    generated = choose_pairs(X, y, context, MOST_PAIRS), within
    return generated, columns(generated, X, statistics)


def with_generated(script: Script) -> None:
    """Each fit chooses and learns its columns on its own rows."""
    add_columns(script, learn, lambda generated, X, _: columns(generated, X, generated[1].transform(X)))
