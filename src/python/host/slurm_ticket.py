"""What a login node and a compute node tell each other about one job: a few small files on their shared disk."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .workspace import delete


class Ticket:
    """
    The login node writes `name` (the job's in Slurm), `order`, `number` and `cancel`. The compute node writes `node`
    when it starts, and then `end`, or else `cleared` once a job that was cut short has no process left.

    All are made at once and then written in place, because NFS remembers for a while that a file was missing.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, name: str, order: bytes) -> None:
        delete(self.folder)
        self.folder.mkdir(parents=True)
        (self.folder / "order").write_bytes(order)
        for field in ("number", "cancel", "node", "end", "cleared", "log"):
            self[field] = ""
        self["name"] = name

    def __getitem__(self, field: str) -> str:
        try:
            return (self.folder / field).read_text("utf-8", "replace")
        except OSError:
            return ""

    def __setitem__(self, field: str, text: str) -> None:
        (self.folder / field).write_text(text, "utf-8")

    def end(self) -> dict[str, Any] | None:
        try:
            return dict(json.loads(self["end"]))
        except ValueError:
            return None

    def cut(self, kind: str) -> dict[str, Any]:
        """The end of a job that could not record one. Both times are by the file server's clock."""
        times = [(self.folder / field).stat().st_mtime for field in ("node", "log", "cleared")]
        return {"kind": kind, "code": -9, "seconds": max(times) - times[0] if self["node"] else 0, "peakMemory": 0}
