"""Falls back to the CPU where a package cannot use the GPU."""

import importlib
from collections.abc import Callable
from typing import Any


def device_for(context: Any, package: str, trial: Callable[[], object]) -> str:
    """The context's device, once a first small step on it has worked. nightfit passes a notice on to the person."""
    if context.device != "cuda":
        return "cpu"
    try:
        trial()
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        print(
            f"Notice: {package} cannot use the GPU, so the built-in candidates run it on the CPU: {cause}", flush=True
        )
        return "cpu"
    return "cuda"


def load_torch(context: Any) -> tuple[Any, str]:
    # An import statement would put torch in the model's requirements, and have the runner import it ahead.
    torch = importlib.import_module("torch")
    torch.set_num_threads(context.threads)
    return torch, device_for(context, "torch", lambda: torch.ones(8, device="cuda").sum().item())
