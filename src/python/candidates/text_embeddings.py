"""A linear probe on the text as a pretrained model from sentence-transformers embeds it, and on the other columns."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.embedding_cache import EmbeddingCache, Encode
from nightfit_lib.features import Array, Params
from nightfit_lib.gpu import load_torch
from nightfit_lib.hub import from_hub, hub_file
from nightfit_lib.linear_probe import fit_probe, predict_probe, probe_space, settle_probe

DEFAULTS = {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}
# More than these encoders read of a text.
CHARACTERS = 2000
encoders: dict[str, Encode] = {}


def load_encoder(name: str, context: Any) -> Encode:
    hub_file(name, "config.json")  # the quick way to learn that there is no hub
    _, device = load_torch(context)
    import sentence_transformers

    kind = sentence_transformers.SentenceTransformer
    network = from_hub(name, lambda here: kind(name, device=device, local_files_only=here))
    return lambda texts: np.asarray(network.encode(texts, normalize_embeddings=True, show_progress_bar=False))


def embed(X: pd.DataFrame, context: Any, params: Params) -> Array:
    name = params["encoder"]

    def load() -> Encode:
        if name not in encoders:
            encoders[name] = load_encoder(name, context)
        return encoders[name]

    columns = [X[column].fillna("") for column, role in context.roles.items() if role == "text"]
    texts = [text[:CHARACTERS] for row in zip(*columns, strict=True) for text in row]
    return EmbeddingCache(context, name).get(texts, texts, load).reshape(len(X), -1)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    params = DEFAULTS | params
    return settle_probe(embed, EmbeddingCache(context, params["encoder"]), X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_probe(embed, X, y, context, DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_probe(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return probe_space(trial, context)
