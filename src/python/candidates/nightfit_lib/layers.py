"""Layers with their derivatives, for NumPy's arrays or torch's, so that one network trains on a CPU or a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nightfit_lib.features import Array


class Layers:
    """One pass through a chain of layers. Arrays go by member of the ensemble, unit and row.

    Weights are known by the order of their use. One that is not there yet is made by its `start`, which can so depend
    on the data. `rate` and `decay` are a weight's shares of the learning rate and of the weight decay.
    """

    def __init__(self, weights: list[Any], xp: Any = np, dropped: Callable[[Any], Any] | None = None) -> None:
        self.weights, self.xp, self.dropped = weights, xp, dropped
        self.shares: list[tuple[float, float]] = []
        self.slopes: dict[int, Any] = {}
        self.backwards: list[Callable[[Any], Any]] = []

    def weight(self, start: Callable[[], Array], rate: float, decay: float) -> tuple[Any, Callable[[Any], None]]:
        """With a function that notes its slope."""
        at = len(self.shares)
        self.shares.append((rate, decay))
        if at == len(self.weights):
            self.weights.append(start().astype(np.float32))
        weight = self.weights[at]

        def note(slope: Any) -> None:
            shared = tuple(axis for axis, size in enumerate(weight.shape) if size < slope.shape[axis])
            self.slopes[at] = slope.sum(shared, keepdims=True) if shared else slope

        return weight, note

    def constant(self, start: Callable[[], Array]) -> Any:
        weight, note = self.weight(start, 0, 0)
        note(0 * weight)
        return weight

    def then(self, value: Any, backward: Callable[[Any], Any], note: Callable[[Any], None] | None = None) -> Any:
        """Adds a layer. Given the slope at its output, `note` keeps its weight's, and `backward` gives its input's."""

        def back(slope: Any) -> Any:
            if note:
                note(slope)
            return backward(slope)

        self.backwards.append(back)
        return value

    def times(self, x: Any, start: Callable[[], Array], rate: float = 1, decay: float = 1) -> Any:
        w, note = self.weight(start, rate, decay)
        spreads = len(x) < len(w)
        return self.then(x * w, lambda d: (d * w).sum(0, keepdims=True) if spreads else d * w, lambda d: note(d * x))

    def plus(self, x: Any, start: Callable[[], Array], rate: float = 1) -> Any:
        w, note = self.weight(start, rate, 0)
        return self.then(x + w, lambda d: d, note)

    def linear(self, x: Any, start: Callable[[], Array], rate: float = 1, decay: float = 1) -> Any:
        w, note = self.weight(start, rate, decay)
        return self.then(w @ x, lambda d: w.swapaxes(-1, -2) @ d, lambda d: note(d @ x.swapaxes(-1, -2)))

    def cos(self, x: Any) -> Any:
        return self.then(self.xp.cos(x), lambda d: -d * self.xp.sin(x))

    def relu(self, x: Any) -> Any:
        on = x > 0
        return self.then(x * on, lambda d: d * on)

    def mish(self, x: Any, rate: float) -> Any:
        """Each unit learns how far to go from a straight line to Mish."""
        w, note = self.weight(lambda: np.ones((*x.shape[:2], 1)), rate, 0)
        e = self.xp.exp(x.clip(-15, 15))
        e1 = e + 1
        gap = -2 / (e1 * e1 + 1)  # tanh(softplus(x)) - 1
        bent = x * gap
        return self.then(x + w * bent, lambda d: d + d * w * gap * (1 + bent * e * e1), lambda d: note(d * bent))

    def dropout(self, x: Any) -> Any:
        if not self.dropped:
            return x
        mask = self.dropped(x.shape)
        return self.then(x * mask, lambda d: d * mask)

    def join(self, embedded: Any, columns: Any) -> Any:
        """Each number's embedding, one after another, and then these columns as they are."""
        members, numbers, size, rows = embedded.shape
        parts = [embedded.reshape(members, -1, rows), self.xp.broadcast_to(columns, (members, *columns.shape[1:]))]
        return self.then(self.xp.concatenate(parts, axis=1), lambda d: d[:, : numbers * size].reshape(embedded.shape))

    def backward(self, slope: Any) -> Any:
        """The slopes of all weights, in one vector."""
        while self.backwards:
            slope = self.backwards.pop()(slope)
        return self.xp.concatenate([self.slopes.pop(at).reshape(-1) for at in range(len(self.weights))])
