"""Trains an ensemble with Adam: in NumPy, or through torch on a GPU."""

import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from nightfit_lib.features import Array, Params
from nightfit_lib.gpu import as_graph
from nightfit_lib.layers import Layers
from nightfit_lib.target import wants_median

Forward = Callable[[Layers, Any, Params], Any]
Schedule = Callable[[float], tuple[float, float]]
# How many times in a whole schedule the training pauses to be looked at.
PAUSES = 60
CHUNK = 2048


def link(xp: Any, out: Any, classes: int) -> Any:
    if not classes:
        return out
    if out.shape[1] == 1:
        return 0.5 + 0.5 * xp.tanh(out / 2)
    odds = xp.exp((out - xp.amax(out, 1, keepdims=True)).clip(-30, 0))
    return odds / odds.sum(1, keepdims=True)


def outputs(forward: Forward, weights: list[Any], x: Any, classes: int, params: Params, xp: Any = np) -> Any:
    """The mean over the members, by row."""
    chunks = (x[at : at + CHUNK].T[None] for at in range(0, len(x), CHUNK))
    return xp.concatenate([link(xp, forward(Layers(weights, xp), x, params), classes).mean(0).T for x in chunks])


class Descent:
    """Its model is a moving average of the weights. Given `torch`, it trains on the GPU."""

    def __init__(
        self, forward: Forward, x: Array, y: Array, counts: Array, context: Any, params: Params, torch: Any
    ) -> None:
        self.forward, self.context, self.params = forward, context, params
        self.random = np.random.default_rng(params["seed"])
        first = Layers([])
        sample = x[self.random.permutation(len(x))[:1024]]
        forward(first, sample.T[None], params | {"random": self.random, "targets": y})
        self.shapes, sizes = [w.shape for w in first.weights], [w.size for w in first.weights]
        self.ends = list(accumulate(sizes, initial=0))

        self.xp, self.on_gpu = torch or np, torch is not None
        if torch:
            torch.manual_seed(params["seed"])
            torch.set_float32_matmul_precision("high")
        self.x, self.y, self.counts = map(self.put, (x, y, counts))
        self.rates, self.decays = (self.put(np.repeat(shares, sizes)) for shares in zip(*first.shares, strict=True))
        self.flat = self.put(np.concatenate([w.ravel() for w in first.weights]))
        self.mean, self.moment, self.square = 1 * self.flat, 0 * self.flat, 0 * self.flat

    def put(self, values: Array) -> Any:
        values = np.ascontiguousarray(values, np.float32)
        return self.xp.as_tensor(values, device="cuda") if self.on_gpu else values

    def take(self, values: Any) -> Array:
        return np.array(values.cpu().numpy() if self.on_gpu else values)

    def split(self, flat: Any) -> list[Any]:
        return [flat[self.ends[at] : self.ends[at + 1]].reshape(shape) for at, shape in enumerate(self.shapes)]

    def weights(self) -> list[Array]:
        return self.split(self.take(self.mean))

    def predict(self, x: Any) -> Array:
        return self.take(outputs(self.forward, self.split(self.mean), x, self.context.classes, self.params, self.xp))

    def step(self, rows: Any, knobs: Any) -> None:
        """It reads nothing back and changes arrays only in place, so that a GPU can replay it."""
        xp, (rate, decay, dropout, quick, slow, averaging) = self.xp, knobs

        def dropped(shape: tuple[int, ...]) -> Any:
            draws = xp.rand(shape, device="cuda") if self.on_gpu else self.random.random(shape, np.float32)
            return (draws >= dropout) * (1 / (1 - dropout))

        layers = Layers(self.split(self.flat), xp, dropped if self.params["dropout"] else None)
        out = self.forward(layers, self.x[rows].T[None], self.params)
        error = link(xp, out, self.context.classes) - self.y[rows].T
        error = error.clip(-0.1, 0.1) if wants_median(self.context) else error
        slope = layers.backward(error * self.counts[rows]) / len(rows)
        self.moment += quick * (
            slope + 1e-14 - self.moment
        )  # the small terms keep out denormal numbers, which are slow
        self.square += slow * (slope * slope + 1e-16 - self.square)
        self.flat -= rate * self.rates * (self.moment / xp.sqrt(self.square + 1e-16) + decay * self.decays * self.flat)
        self.mean += averaging * (self.flat - self.mean)

    def run(self, schedule: Schedule, stop: float, seconds: float) -> Iterator[tuple[float, float]]:
        """Yields the share of the schedule and the epochs done, up to `stop`. Short of time, it hurries the schedule.

        `schedule` gives the shares of the learning rate, and of the dropout and the weight decay.
        """
        params, count = self.params, len(self.x)
        batch = min(params["batch"], count)
        steps = max(PAUSES, params["epochs"] * count / batch)
        step = as_graph(self.xp, self.step, np.zeros(batch, int), np.zeros(6, np.float32)) if self.on_gpu else self.step
        started, progress, done, waiting = time.monotonic(), 0.0, 0, np.arange(0)
        while progress < stop:
            if len(waiting) < batch:
                waiting = self.random.permutation(count)
            rows, waiting, done, before = waiting[:batch], waiting[batch:], done + 1, progress
            progress = min(stop, max(done / steps, stop * (time.monotonic() - started) / seconds))
            rate, restraint = schedule((before + progress) / 2)
            knobs = [params["rate"] * rate, params["decay"] * restraint, params["dropout"] * restraint]
            knobs += [max(0.1, 1 / done), max(params["forgetting"], 1 / done), min(1, params["averaging"] / done)]
            step(rows, np.array(knobs, np.float32))
            if int(progress * PAUSES) > int(before * PAUSES):
                yield progress, done * batch / count
