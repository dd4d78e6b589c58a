"""A linear probe on what a pretrained network from timm sees in each image."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.embedding_cache import EmbeddingCache, Encode
from nightfit_lib.features import Array, Params
from nightfit_lib.gpu import load_torch
from nightfit_lib.hub import hub_file
from nightfit_lib.images import embed_images, read_images
from nightfit_lib.linear_probe import fit_probe, predict_probe, probe_space, settle_probe

DEFAULTS = {"encoder": "timm/resnet18.a1_in1k", "side": 224}
BATCH = 32
encoders: dict[str, Encode] = {}


def load_encoder(name: str, side: int, context: Any) -> Encode:
    weights = {"file": hub_file(name, "model.safetensors")}
    torch, device = load_torch(context)
    import timm

    # The last stage knows the classes that it was trained on, and the one before it more of shapes and textures.
    options: Params = {"features_only": True, "out_indices": (-2, -1), "pretrained_cfg_overlay": weights}
    network = timm.create_model(name.partition("/")[2], pretrained=True, **options).eval().to(device)
    facts: Any = network.pretrained_cfg
    mean, spread = (torch.tensor(facts[key], device=device) for key in ("mean", "std"))

    def encode(images: Array) -> Any:
        batch = (torch.from_numpy(images).to(device) / 255 - mean) / spread
        with torch.inference_mode():
            return torch.cat([stage.mean(dim=(2, 3)) for stage in network(batch.permute(0, 3, 1, 2))], 1).cpu().numpy()

    def encode_all(paths: list[str]) -> Array:
        images = read_images(paths, side, context.threads)
        vectors = np.vstack([encode(images[at : at + BATCH]) for at in range(0, len(paths), BATCH)])
        return np.asarray(np.sign(vectors) * np.sqrt(abs(vectors)))

    return encode_all


def embedding_cache(context: Any, params: Params) -> EmbeddingCache:
    return EmbeddingCache(context, f"{params['encoder']} at {params['side']} pixels")


def embed(X: pd.DataFrame, context: Any, params: Params) -> Array:
    cache = embedding_cache(context, params)

    def load() -> Encode:
        if cache.name not in encoders:
            encoders[cache.name] = load_encoder(params["encoder"], params["side"], context)
        return encoders[cache.name]

    return embed_images(cache, X, context, load)


def settle(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Params:
    return settle_probe(embed, embedding_cache(context, DEFAULTS | params), X, y, context, DEFAULTS | params)


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_probe(embed, X, y, context, DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    return predict_probe(embed, model, X, context)


def space(trial: Any, context: Any) -> Params:
    return probe_space(trial, context)
