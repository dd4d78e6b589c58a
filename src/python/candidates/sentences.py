"""A light model on the text as a pretrained model from sentence-transformers embeds it, and on the other columns."""

from typing import Any

import numpy as np
import pandas as pd
from head import fit_head, head_space, predict_head, settle_head
from hub import from_hub, hub_file, torch_for
from prepare import Array, Params
from vectors import Encode, Store

DEFAULTS = {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}
# More than these encoders read of a text.
CHARACTERS = 2000
encoders: dict[str, Encode] = {}


def load_encoder(name: str, context: Any) -> Encode:
    hub_file(name, "config.json")  # the quick way to learn that there is no hub
    _, device = torch_for(context)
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
    return Store(context, name).get(texts, texts, load).reshape(len(X), -1)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    params = DEFAULTS | params
    return settle_head(embed, Store(context, params["encoder"]), X, y, context, params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_head(embed, X, y, context, DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_head(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return head_space(trial, context)
