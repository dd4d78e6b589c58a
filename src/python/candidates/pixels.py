"""A linear probe on each image's thumbnail and the directions of its edges."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.embedding_cache import EmbeddingCache
from nightfit_lib.features import Array, Params
from nightfit_lib.images import embed_images, read_images
from nightfit_lib.linear_probe import fit_probe, predict_probe, probe_space, settle_probe

PARALLEL = True


def describe(images: Array) -> Array:
    """From 32 by 32 pixels: 8 by 8 colours, and in 4 by 4 cells the strength of edges in 12 directions."""
    colours = images.astype(np.float32) / 255
    down, across = np.gradient(colours.mean(axis=3), axis=(1, 2))
    strength, direction = np.hypot(down, across), np.arctan2(down, across) * 6 / np.pi
    shares = (np.maximum(0, 1 - abs((direction - k + 6) % 12 - 6)) * strength for k in range(12))
    edges = np.hstack([share.reshape(-1, 4, 8, 4, 8).sum(axis=(2, 4)).reshape(-1, 16) for share in shares])
    edges = np.sqrt(8 * edges / (edges.sum(axis=1, keepdims=True) + 1))
    return np.hstack([colours.reshape(-1, 8, 4, 8, 4, 3).mean(axis=(2, 4)).reshape(len(images), -1), edges])


def embed(X: pd.DataFrame, context: Any, params: Params) -> Array:
    def encode(paths: list[str]) -> Array:
        return describe(read_images(paths, 32, context.threads))

    return embed_images(EmbeddingCache(context, "pixels"), X, context, lambda: encode)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return settle_probe(embed, EmbeddingCache(context, "pixels"), X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_probe(embed, X, y, context, params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_probe(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return probe_space(trial, context)
