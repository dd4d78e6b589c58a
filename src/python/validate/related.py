"""The related tables as a script gets them, in `context.tables`."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = "related"


@dataclass(frozen=True, eq=False)
class Tables(Mapping[str, pd.DataFrame]):
    """Each is read only when it is asked for, and holds only what the rows of this call's X know of it."""

    related: tuple[dict[str, Any], ...] = ()
    """The schema's record of each."""
    folder: Path = Path()
    """Where their files' folder is."""
    given: dict[str, pa.Table] = field(default_factory=dict)
    """Those that take a file's place."""
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def links(self) -> list[str]:
        """The columns of X that join it to them."""
        return [f"{name}.{link}" for name in self for link in ("key", "before")]

    def known_to(self, X: pd.DataFrame) -> Tables:
        return replace(self, rows=X.filter(self.links).copy())

    def whole(self, name: str) -> pa.Table:
        if name in self.given:
            return self.given[name]
        path = self.folder / FOLDER / f"{name}.parquet"
        return read_table(path, path.stat().st_mtime_ns)

    def __getitem__(self, name: str) -> pd.DataFrame:
        record = {one["name"]: one for one in self.related}[name]
        table, key = self.whole(name), f"{name}.key"
        if key not in self.rows:
            raise LookupError("context.tables goes with X, so only a function that is given X can read it.")
        keys = table[key].to_numpy()
        if record["asOf"]:
            cutoffs = self.rows.groupby(key)[f"{name}.before"].max()
            known = table[record["time"]].to_numpy() < cutoffs.reindex(keys).to_numpy()
        else:
            known = pd.Index(keys).isin(self.rows[key])
        order = np.lexsort((table[f"{name}.position"].to_numpy()[known], keys[known]))
        frame: pd.DataFrame = table.take(np.flatnonzero(known)[order]).to_pandas(use_threads=False)
        return frame

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return (one["name"] for one in self.related)

    def __len__(self) -> int:
        return len(self.related)


@functools.lru_cache(maxsize=16)
def read_table(path: Path, _changed: int) -> pa.Table:
    with pq.ParquetFile(path) as file:  # no threads, since the process may fork next
        return file.read(use_threads=False)
