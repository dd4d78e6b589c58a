"""Tries the user's metric on made-up predictions, to check it and to learn what models should train for."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from contract import Floats
from numpy.typing import NDArray
from user_metric import Unusable, UserMetric

Index = NDArray[np.intp]
SAMPLE_ROWS = 600
TRIALS = 80
MOST_GROUPS = 300
LOSSES: dict[str, Callable[[Floats, Floats], Any]] = {
    "squared": lambda y, value: (value - y) ** 2,
    "absolute": lambda y, value: abs(value - y),
    "squared_log": lambda y, value: (np.log1p(value) - np.log1p(y)) ** 2,
    "relative": lambda y, value: abs(value - y) / abs(y),
    "symmetric_relative": lambda y, value: abs(value - y) / (abs(value) + abs(y)).clip(1e-300),
}


class Probe:
    def __init__(self, metric: UserMetric, y: Floats, rows: pd.DataFrame, weights: Floats | None) -> None:
        self.metric, self.y, self.rows, self.weights = metric, y, rows, weights
        self.sizes = [len(one["classes"]) for one in metric.schema.get("several", [metric.schema])]
        self.random = np.random.default_rng(0)
        self.sign = -1 if metric.greater_is_better else 1
        self.sample = np.sort(self.random.permutation(len(y))[:SAMPLE_ROWS])

    def facts(self) -> dict[str, Any]:
        """What the file does not declare of `CustomMetric` in catalog.ts, and any weights that it implies."""
        every = np.arange(len(self.y))
        if self.weights is not None and not (self.metric.takes_rows or self.metric.takes_weights):
            raise Unusable("would ignore --weight, since score takes neither sample_weight nor rows")
        guesses = self.guesses(every, share=0.7)
        cost = self.cost(every, guesses)
        if not np.isclose(cost, self.cost(every, guesses), rtol=1e-9, atol=0):
            raise Unusable("gives another score each time for the same predictions")
        perfect = self.tried(every, self.y)
        if perfect > cost:
            raise Unusable("scores the true labels worse than guesses, so GREATER_IS_BETTER is the wrong way round")
        halves = [every[::2], every[1::2]]
        adds_up = cost != 0 and np.isclose(sum(self.tried(half, guesses[half]) for half in halves), cost, atol=0)
        facts: dict[str, Any] = {"total": bool(adds_up)}
        if np.isclose(perfect, self.tried(halves[0], self.y[halves[0]]), rtol=1e-9, atol=1e-12):
            facts["max" if self.metric.greater_is_better else "min"] = round(self.sign * perfect, 4) + 0.0
        if self.sizes[0]:
            return facts | {"loss": "ordinal" if self.rewards_near_grades() else "log"}
        return facts | self.closest_loss()

    def cost(self, index: Index, answers: Floats, y: Floats | None = None, rows: pd.DataFrame | None = None) -> float:
        """The score of these answers, turned so that lower is better."""
        if self.metric.needs_probabilities:
            chances = [abs(np.eye(size)[answers[:, j].astype(int)] - 1e-9) for j, size in enumerate(self.sizes)]
            answers = np.hstack([one[:, 1:] if one.shape[1] == 2 else one for one in chances])
        y, rows = self.y[index] if y is None else y, self.rows.take(index) if rows is None else rows
        weights = None if self.weights is None else self.weights[index]
        return self.sign * self.metric.score(y, answers, rows.reset_index(drop=True), weights)

    def tried(self, index: Index, answers: Floats, y: Floats | None = None, rows: pd.DataFrame | None = None) -> float:
        """A sound metric may fail on what no model predicts, which then teaches nothing."""
        try:
            return self.cost(index, answers, y, rows)
        except Exception:
            return np.nan

    def guesses(self, index: Index, share: float, reach: float = 0.9) -> Floats:
        """A `share` of the rows get another row's class, or move towards its value, which keeps them in range."""
        y = self.y[index]
        wrong = self.random.random((len(y), 1)) < share
        other = self.random.permutation(y)
        return np.where(wrong, other if self.sizes[0] else y + reach * (other - y), y)

    def rewards_near_grades(self) -> bool:
        if (
            self.metric.needs_probabilities
            or min(self.sizes) < 3
            or self.metric.spelt(self.y[:1]).dtype.kind not in "if"
        ):
            return False
        y, top = self.y[self.sample], np.array(self.sizes) - 1
        wrong, low = self.random.random(y.shape) < 0.5, y < top / 2
        misses = (y, np.where(low, y + 1, y - 1), np.where(low, top, 0))
        perfect, near, far = (self.tried(self.sample, np.where(wrong, miss, y)) for miss in misses)
        return bool(far - perfect > 1.3 * (near - perfect) > 0)

    def closest_loss(self) -> dict[str, Any]:
        """The loss and the weights that rank many trials most nearly as the metric does."""
        y = self.y[self.sample]
        trials = [
            self.guesses(self.sample, share=10 ** self.random.uniform(-1.7, 0), reach=10 ** self.random.uniform(-1, 0))
            for _ in range(TRIALS)
        ]
        ranks = pd.Series([self.tried(self.sample, trial) for trial in trials]).rank()
        best: tuple[float, str, Floats | None] = (0, "squared", None)
        implied = self.implied_weights() if self.weights is None and self.metric.takes_rows else None
        for weights in [self.weights] if implied is None else [None, implied]:
            counts = 1 if weights is None else weights[self.sample, None]
            for name, loss in LOSSES.items():
                if name == "squared_log" and self.y.min() < 0:
                    continue
                totals = [np.nan_to_num(counts * loss(y, trial), posinf=0).sum() for trial in trials]
                agreement = round(ranks.corr(pd.Series(totals).rank()), 6)
                if agreement > best[0]:
                    best = (agreement, name, weights)
        agreement, name, weights = best
        found = {"loss": name, "lopsided": bool(agreement < 0.9999 or name.endswith("relative"))}
        return found | ({"weights": weights.tolist()} if weights is implied and weights is not None else {})

    def implied_weights(self) -> Floats | None:
        """What the same error costs in one row of each kind, where the columns that the metric reads make few kinds."""
        guesses, rows = self.guesses(self.sample, share=1), self.rows.take(self.sample)
        cost = self.tried(self.sample, guesses)
        read = [name for name in rows if self.tried(self.sample, guesses, rows=rows.drop(columns=name)) != cost]
        if not read or np.isnan(cost):
            return None
        kinds = self.rows[read].apply(coarse).groupby(read, dropna=False).ngroup().to_numpy()
        examples = np.unique(kinds, return_index=True)[1]
        if len(examples) > MOST_GROUPS:
            return None
        others = ~np.isin(self.sample, examples)
        index = np.concatenate([examples, self.sample[others]])
        # All examples get the same label, so that only their columns tell them apart.
        truth, step = np.quantile(self.y, 0.75, axis=0), 0.1 * self.y.std(axis=0)
        y, answers = (
            np.vstack([np.tile(truth, (len(examples), 1)), one[others]]) for one in (self.y[self.sample], guesses)
        )
        base = self.tried(index, answers, y)
        moved = (answers + step * (index == example)[:, None] for example in examples)
        slopes = np.array([self.tried(index, one, y) - base for one in moved])
        if not slopes.min() >= 0 or not slopes.max() > 1.01 * slopes.min():
            return None
        return np.asarray((slopes / slopes.max()).clip(1e-4)[kinds])


def coarse(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A number or a date with many values as one of 200 bands."""
    if column.nunique() <= MOST_GROUPS or column.dtype.kind not in "fM":
        return column
    return column.rank(pct=True).mul(200).round()
