from typing import Any

import numpy as np
import pandas as pd
from prepare import Array, Columns, one_hot


class Scaled:
    """A matrix for models that need one scale and no blanks. `bends` adds that many ramps for each number."""

    def __init__(self, context: Any, bends: int = 0, ranked: float = 0.5) -> None:
        self.columns = Columns(context, levels=max(6, min(32, 2000 // len(context.roles))), cells=4e7)
        self.bends, self.ranked = bends, ranked

    def learn(self, X: pd.DataFrame, targets: Array) -> Array:
        numbers, codes = self.columns.learn(X, targets)
        self.gappy = np.isnan(numbers).any(axis=0)
        self.curves, self.knots = [], []
        bends = min(self.bends, 600 // numbers.shape[1])
        for column in numbers.T:
            known = column[~np.isnan(column)]
            values, counts = np.unique(known if len(known) else [0.0], return_counts=True)
            ranks = (counts.cumsum() - counts / 2) / counts.sum()
            values = values.astype(float)
            centre = np.average(values, weights=counts)
            plain = (values - centre) / (np.average((values - centre) ** 2, weights=counts) ** 0.5 or 1)
            # Between the value, with its outliers drawn in, and its rank. A flag keeps the scale of a category.
            curve = (1 - self.ranked) * 3 * np.arcsinh(plain / 3) + self.ranked * 12**0.5 * (ranks - 0.5)
            curve = curve if len(values) > 2 else 2.0 * np.arange(len(values))
            curve -= np.average(curve, weights=counts)
            thin = np.unique(np.linspace(0, len(values) - 1, 200).astype(int))
            self.curves.append((values[thin], curve[thin]))
            knots = np.unique(curve[[0, *np.searchsorted(ranks[:-1], np.linspace(0, 1, bends + 1))]])
            self.knots.append(knots if len(knots) > 2 else knots[:1])
        matrix = self.encode(numbers, codes)
        self.centre = matrix.mean(axis=0)
        self.used = np.ptp(matrix, axis=0) > 0
        self.used[0] = True
        return np.asarray((matrix - self.centre)[:, self.used])

    def apply(self, X: pd.DataFrame) -> Array:
        return np.asarray((self.encode(*self.columns.apply(X)) - self.centre)[:, self.used])

    def encode(self, numbers: Array, codes: Array) -> Array:
        parts = [np.isnan(numbers[:, self.gappy]), one_hot(codes, self.columns.sizes)]
        for column, curve, knots in zip(numbers.T, self.curves, self.knots, strict=True):
            value = np.nan_to_num(np.interp(column, *curve)).astype(np.float32)[:, None]
            widths = np.diff(knots)
            parts += [value / 2, (np.clip(value - knots[:-1], 0, widths) / np.sqrt(2 * widths)).astype(np.float32)]
        return np.concatenate(parts, axis=1, dtype=np.float32)
