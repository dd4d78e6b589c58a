"""Embeddings on disk, shared by the processes of a host."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from nightfit_lib.features import Array, Params

SHARD = 256
Encode = Callable[[list[str]], Array]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Where there are no locks, two folds may do the same work, and no harm is done."""
    with open(folder / "lock", "a") as file:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


class EmbeddingCache:
    """An encoder's vectors, each computed once for all folds and attempts. One that is stopped leaves its work here."""

    def __init__(self, context: Any, name: str, precision: Any = np.float16) -> None:
        self.precision = precision
        self.name, self.folder = name, Path(context.cache, "vectors", name.replace("/", "-"))
        self.folder.mkdir(parents=True, exist_ok=True)

    def places(self) -> dict[bytes, tuple[str, int]]:
        shards = {path.stem: path.read_bytes() for path in self.folder.glob("*.keys")}
        return {
            keys[at : at + 16]: (shard, at // 16) for shard, keys in shards.items() for at in range(0, len(keys), 16)
        }

    def get(self, items: list[str], names: list[str], load: Callable[[], Encode]) -> Array:
        """A row for each item, which is known by its name. `load` is called only if some are new."""
        keys = [hashlib.blake2b(name.encode(errors="replace"), digest_size=16).digest() for name in names]
        places = self.places()
        if not all(key in places for key in keys):
            with locked(self.folder):
                places = self.places()
                self.add({key: item for key, item in zip(keys, items, strict=True) if key not in places}, load)
            places = self.places()
        wanted: dict[str, list[tuple[int, int]]] = {}
        for row, key in enumerate(keys):
            wanted.setdefault(places[key][0], []).append((row, places[key][1]))
        matrix = np.empty((0, 0), np.float32)
        for shard, pairs in wanted.items():
            vectors, (rows, stored) = np.load(self.folder / f"{shard}.npy", mmap_mode="r"), np.transpose(pairs)
            matrix = matrix if len(matrix) else np.empty((len(keys), vectors.shape[1]), np.float32)
            matrix[rows] = vectors[stored]
        return matrix

    def add(self, new: dict[bytes, str], load: Callable[[], Encode]) -> None:
        if not new:
            return
        started, keys = time.monotonic(), list(new)
        encode = load()
        loaded = told = time.monotonic()
        for at in range(0, len(keys), SHARD):
            some, shard = keys[at : at + SHARD], uuid.uuid4().hex
            np.save(self.folder / f"{shard}.npy", encode([new[key] for key in some]).astype(self.precision))
            self.write(f"{shard}.keys", b"".join(some))
            now, done = time.monotonic(), at + len(some)
            if not self.pace():
                pace = {"load_seconds": round(loaded - started, 1), "row_seconds": round((now - loaded) / done, 5)}
                self.write("pace", json.dumps(pace).encode())
            if now - told > 5 or done == len(keys):
                told = now
                print(f"Encoded {done} of {len(keys)} with {self.name}", flush=True)

    def write(self, name: str, content: bytes) -> None:
        draft = self.folder / uuid.uuid4().hex
        draft.write_bytes(content)
        draft.replace(self.folder / name)

    def pace(self) -> Params:
        """The seconds to load the encoder, and for each new item."""
        path = self.folder / "pace"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
