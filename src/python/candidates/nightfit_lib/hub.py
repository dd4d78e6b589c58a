"""Pretrained weights from the Hugging Face Hub."""

import os
from collections.abc import Callable
from typing import TypeVar

Loaded = TypeVar("Loaded")


def from_hub(name: str, load: Callable[[bool], Loaded]) -> Loaded:
    """`load` is told whether to keep to the files that are here already, which needs no network."""
    try:
        return load(True)
    except Exception:
        print(f"Fetching {name}", flush=True)
    try:
        return load(False)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        print(f"Notice: The model hub did not give {name}, so the run goes on without it. {cause}", flush=True)
        raise RuntimeError(f"The pretrained model {name} could not be fetched from the model hub.") from None


def hub_file(name: str, file: str) -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub

    return from_hub(name, lambda here: str(huggingface_hub.hf_hub_download(name, file, local_files_only=here)))
