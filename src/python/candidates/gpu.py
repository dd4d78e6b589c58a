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
