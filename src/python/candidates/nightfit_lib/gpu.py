"""Falls back to the CPU where a package cannot use the GPU."""

import importlib.util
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


def torch_on_gpu(context: Any) -> Any:
    """None unless torch is there and can use the GPU."""
    if context.device != "cuda" or not importlib.util.find_spec("torch"):
        return None
    torch, device = load_torch(context)
    return torch if device == "cuda" else None


def as_graph(torch: Any, step: Callable[..., None], *harmless: Any) -> Callable[..., None]:
    """Records a step's kernels once, since launching small ones takes far longer than running them.

    The result takes NumPy arrays like `harmless`, with which the step is run before it is recorded.
    """
    inputs = [torch.as_tensor(values, device="cuda") for values in harmless]
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(*inputs)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        step(*inputs)

    def replay(*given: Any) -> None:
        for tensor, values in zip(inputs, given, strict=True):
            tensor.copy_(torch.from_numpy(values))
        graph.replay()

    return replay
