"""A linear probe on each image's colours, and on how strongly it answers fixed filters anywhere in it."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.embedding_cache import EmbeddingCache
from nightfit_lib.features import Array, Params
from nightfit_lib.images import embed_images, read_images
from nightfit_lib.linear_probe import fit_probe, predict_probe, probe_space, settle_probe
from scipy import fft

PARALLEL = True
DEFAULTS = {"size": 32, "upright": False}
# Brightness, and two opposites of colour.
CHANNELS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
PERCENTILES = (1, 10, 30, 50, 70, 90, 99)
TURNS, PATCH = 8, 5


@functools.cache
def wavelets(size: int) -> Array:
    """The spectra of Morlet wavelets at three scales, each in eight directions."""
    down, across = np.meshgrid(*[2 * np.pi * fft.fftfreq(size)] * 2, indexing="ij")
    angles, scales = np.pi * np.arange(TURNS)[:, None, None] / TURNS, np.array([1, 2, 4])[:, None, None, None]
    plane, peak = scales * (down + 1j * across) * np.exp(-1j * angles), 0.75 * np.pi
    waves = np.exp(-0.32 * (plane.real - peak) ** 2) - np.exp(-0.32 * (plane.real**2 + peak**2))
    return np.asarray(waves * np.exp(-1.28 * plane.imag**2), np.float32).reshape(-1, size, size)


@functools.cache
def patch_filters() -> tuple[Array, Array]:
    """What evens out a photograph's frequencies in a patch, and 32 random filters, each turned and mirrored."""
    cosines = fft.dct(np.eye(PATCH), norm="ortho", axis=0)
    basis = np.kron(CHANNELS, np.kron(cosines, cosines))
    gains = np.kron([1, 2, 2], np.minimum(np.hypot(*np.ogrid[:PATCH, :PATCH]) / PATCH, 0.6).ravel())
    drawn = np.random.RandomState(0).normal(size=(32, 3, PATCH, PATCH))
    turned = np.stack([np.rot90(side, k, (2, 3)) for side in (drawn, drawn[..., ::-1]) for k in range(4)], axis=1)
    return (basis.T * gains @ basis).astype(np.float32), turned.reshape(-1, len(basis)).T.astype(np.float32)


def describe(image: Array) -> Array:
    """The channels' percentiles, and then the filters' answers in groups of eight directions."""
    colours, (whiten, filters) = image.astype(np.float32) / 255, patch_filters()
    channels = (colours @ CHANNELS.T).transpose(2, 0, 1)
    waves = abs(fft.ifft2(fft.fft2(channels)[:, None] * wavelets(len(image)))).reshape(-1, channels[0].size)
    patches = (
        np.lib.stride_tricks.sliding_window_view(colours, (PATCH, PATCH), (0, 1)).reshape(-1, len(whiten)) @ whiten
    )
    answers = np.maximum(patches / np.sqrt((patches**2).sum(axis=1, keepdims=True) + 0.02) @ filters - 1, 0)
    return np.concatenate(
        [
            4 * np.percentile(channels, PERCENTILES, axis=(1, 2)).ravel(),
            np.log(np.concatenate([waves.mean(axis=1), waves.std(axis=1), waves.max(axis=1)]) + 1e-3),
            4 * np.sqrt(np.concatenate([answers.mean(axis=0), answers.max(axis=0)])),
        ]
    )


def embedding_cache(context: Any, params: Params) -> EmbeddingCache:
    return EmbeddingCache(context, f"textures at {params['size']} pixels")


def embed(X: pd.DataFrame, context: Any, params: Params) -> Array:
    """Unless the images are `upright`, each group is sorted, so that turning or mirroring one changes little."""

    def encode(paths: list[str]) -> Array:
        return np.array([describe(image) for image in read_images(paths, params["size"], context.threads)])

    vectors = embed_images(embedding_cache(context, params), X, context, lambda: encode)
    colours, groups = np.hsplit(vectors, [3 * len(PERCENTILES)])
    if params["upright"]:
        return vectors
    return np.hstack([colours, np.sort(groups.reshape(len(X), -1, TURNS)).reshape(len(X), -1)])


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return settle_probe(embed, embedding_cache(context, DEFAULTS | params), X, y, context, DEFAULTS | params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_probe(embed, X, y, context, DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_probe(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return probe_space(trial, context) | {"upright": trial.suggest_categorical("upright", [False, True])}
