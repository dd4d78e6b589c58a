"""The run's data on the host, as src/validate/host-data.ts writes it."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, Floats, forecast_in, read_parquet, typed
from numpy.typing import NDArray
from related import Tables

Rows = NDArray[np.intp]
# Below this, more threads gain a PARALLEL module little, and on a busy machine they cost it tenfold in waiting.
SMALL_CELLS = 200_000
SAMPLE_ROWS_PER_CLASS = 20
KEY_BYTES = 64


class Table:
    """Every row's features. Labels are enciphered, and each step keeps the key to its own training set alone."""

    def __init__(self, plan: dict[str, Any], folder: Path = Path("data")) -> None:
        # Read straight into this buffer, so that wiping it leaves no copy.
        self.key_names: list[str] = plan["keys"]
        self.keys = bytearray(KEY_BYTES * len(self.key_names))
        if self.keys and os.readv(0, [self.keys]) != len(self.keys):
            raise RuntimeError("The host did not give the job its stdin, which holds the keys to the labels.")
        self.private: tuple[str, ...] = tuple(plan["private"])
        self.inputs = Path.cwd().parent.parent / "inputs" / Path.cwd().name
        self.folder = folder.resolve()
        facts = json.loads((self.folder / "table.json").read_text(encoding="utf-8"))
        self.roles: dict[str, str] = dict(facts["features"])
        self.features = typed(read_parquet(self.folder / "features.parquet"), self.roles, self.folder)
        self.small = self.features.size < SMALL_CELLS and not facts.get("media", "file" in self.roles.values())
        self.extras: dict[str, NDArray[Any]] = {name: self.rows(name).astype(np.int64) for name in facts["extras"]}
        self.base = Context(
            0, facts["metric"], self.roles, 1, plan["device"], 0, Path(), loss=plan["loss"]
        ).with_classes(plan["classes"], dict(plan.get("targets", ())))
        self.weighted: bool = plan.get("weighted", False)
        self.base = replace(self.base, forecast=forecast_in(facts))
        self.base = self.base.with_tables(Tables(tuple(facts.get("related", ())), self.folder))
        self.sealed = self.rows("sealed")
        self.files = [path for path in self.folder.iterdir() if path.is_dir()]

    def keep_to(self, name: str | None, cache: Path) -> None:
        """In a step's process: deciphers one training set (a fold's, `unsealed` or `all`) and wipes every key."""
        self.base = replace(self.base, cache=cache)
        if name is not None:
            plain = self.decipher((self.folder if name.isdigit() else self.inputs) / f"train-{name}.labels", name)
            if name.isdigit():
                self.train, self.valid = self.rows(f"train-{name}"), self.rows(f"valid-{name}")
            else:
                self.train = np.delete(np.arange(len(self.features)), [] if name == "all" else self.sealed)
            self.labels = plain.view("<f8").reshape(len(self.train), -1)
            self.use_labels(self.labels)
        self.keys[:] = bytes(len(self.keys))

    def decipher(self, path: Path, name: str, use: bytes = b"") -> NDArray[np.uint8]:
        """A file's bytes, under the key of the training set `name`."""
        at = KEY_BYTES * self.key_names.index(name)
        stored = np.fromfile(path, np.uint8)
        stream = hashlib.shake_256(self.keys[at : at + KEY_BYTES] + use).digest(len(stored))
        return stored ^ np.frombuffer(stream, np.uint8)

    def use_labels(self, labels: Floats) -> None:
        """A row for each training row: every target's label, and then any weight."""
        y = labels[:, : len(self.base.targets)] if self.base.targets else labels[:, 0]
        self.y = y.astype(np.int64 if self.base.classes else np.float64)
        if self.weighted:
            self.extras["weights"] = np.full(len(self.features), np.nan)
            self.extras["weights"][self.train] = labels[:, -1] / labels[:, -1].mean()

    def rows(self, name: str) -> Rows:
        return np.fromfile(self.folder / f"{name}.i32", dtype="<i4").astype(np.intp)

    def sample(self, count: int) -> tuple[Rows, NDArray[Any]]:
        """About `count` of the training rows, in their order, with some of every class."""
        rows, y = self.train, self.y
        shuffled = np.random.default_rng(0).permutation(len(rows))
        columns = y[shuffled].reshape(len(y), -1).T
        of_class = [shuffled[one == k][:SAMPLE_ROWS_PER_CLASS] for one in columns for k in range(self.base.classes)]
        picked = np.unique(np.concatenate([shuffled[:count], *of_class]))
        return rows[picked], y[picked]

    def frame(self, rows: Rows) -> pd.DataFrame:
        return self.features.take(rows).reset_index(drop=True)

    def context(self, threads: int, seconds: float, rows: Rows | None = None) -> Context:
        """Without `rows` it is for predict, which gets no groups, order or weights: new rows will have none."""
        extras: dict[str, Any] = {} if rows is None else {name: of[rows] for name, of in self.extras.items()}
        return replace(self.base, threads=threads, seconds=seconds, **extras)

    def write(self, values: Floats, path: Path) -> None:
        values.astype("<f4" if self.base.classes else "<f8").tofile(path)
