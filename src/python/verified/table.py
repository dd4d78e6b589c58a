"""The run's data on the host, as src/modes/verified/layout.ts writes it."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, read_parquet, typed
from numpy.typing import NDArray

Rows = NDArray[np.intp]
# Below this, more threads gain a PARALLEL module little, and on a busy machine they cost it tenfold in waiting.
SMALL_CELLS = 200_000
SAMPLE_ROWS_PER_CLASS = 20


class Table:
    """Every row's features and no labels: a forked step reads the labels that are its own."""

    def __init__(self, device: str) -> None:
        self.folder = Path("data").absolute()
        facts = json.loads((self.folder / "table.json").read_text(encoding="utf-8"))
        self.roles: dict[str, str] = dict(facts["features"])
        self.features = typed(read_parquet(self.folder / "features.parquet"), self.roles, self.folder)
        self.small = self.features.size < SMALL_CELLS and "file" not in self.roles.values()
        self.extras = {name: self.rows(name).astype(np.int64) for name in facts["extras"]}
        self.base = Context(facts["classes"], facts["metric"], self.roles, 1, device, 0, cache_folder())

    def rows(self, name: str) -> Rows:
        return np.fromfile(self.folder / f"{name}.i32", dtype="<i4").astype(np.intp)

    def labels(self, path: Path) -> NDArray[Any]:
        return np.fromfile(path, dtype="<f8").astype(np.int64 if self.base.classes else np.float64)

    def training(self, fold: int) -> tuple[Rows, NDArray[Any]]:
        return self.rows(f"train-{fold}"), self.labels(self.folder / f"train-{fold}.f64")

    def sample(self, rows: Rows, y: NDArray[Any], count: int) -> tuple[Rows, NDArray[Any]]:
        """About `count` of these rows, in their order, with some of every class."""
        shuffled = np.random.default_rng(0).permutation(len(rows))
        of_class = [shuffled[y[shuffled] == k][:SAMPLE_ROWS_PER_CLASS] for k in range(self.base.classes)]
        picked = np.unique(np.concatenate([shuffled[:count], *of_class]))
        return rows[picked], y[picked]

    def frame(self, rows: Rows) -> pd.DataFrame:
        return self.features.take(rows).reset_index(drop=True)

    def context(self, threads: int, seconds: float, rows: Rows | None = None) -> Context:
        """Without `rows` it is for predict, which gets no groups or order: new rows will have none."""
        extras: dict[str, Any] = {} if rows is None else {name: of[rows] for name, of in self.extras.items()}
        return replace(self.base, threads=threads, seconds=seconds, **extras)


def cache_folder() -> Path:
    shared = Path.cwd().parent.parent / "cache"  # beside the workspace's jobs/
    shared.mkdir(exist_ok=True)
    return shared
