"""A linear probe on the statistics of each sound's log-mel spectrum."""

from typing import Any

import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.linear_probe import fit_probe, predict_probe, probe_space, settle_probe
from nightfit_lib.sounds import embed_spectra, spectra_cache

PARALLEL = True


def embed(X: pd.DataFrame, context: Any, params: Params) -> Array:
    return embed_spectra(X, context)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return settle_probe(embed, spectra_cache(context), X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_probe(embed, X, y, context, params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_probe(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return probe_space(trial, context)
