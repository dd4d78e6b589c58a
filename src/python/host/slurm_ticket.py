"""What a login node and a compute node tell each other about one job: a few small files on their shared disk."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from .workspace import delete

# Looked for in the job's state and in Slurm's log of it, which outlasts the few minutes that squeue remembers.
CAUSES = {
    "preempted": r"^PREEMPTED|DUE TO PREEMPTION",
    "node": r"^(NODE|BOOT)_FAIL|DUE TO NODE FAILURE",
    "timeout": r"^TIMEOUT|DUE TO TIME LIMIT",
    "memory": r"^OUT_OF_MEMORY|oom[-_]kill|(?i:exceeded (job |step )?memory limit)",
}


def cause_in(text: str) -> str | None:
    return next((cause for cause, pattern in CAUSES.items() if re.search(pattern, text)), None)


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

    def is_over(self) -> bool:
        """Whether a job that recorded no end is known to be gone, and why, without a word from squeue."""
        if self["cancel"]:
            return bool(self["cleared"] or not self["node"])
        return bool(self["cleared"] and cause_in(self["log"]))

    def judge(self, state: str) -> None:
        """Records the end of a job that is over, unless it did so itself in the meantime."""
        if self.end():
            return
        cause, ran = "cancelled" if self["cancel"] else cause_in(f"{state}\n{self['log']}"), self["node"]
        if cause == "cancelled" or (ran and cause in ("timeout", "memory")):
            times = [(self.folder / field).stat().st_mtime for field in ("node", "log", "cleared")]  # by one clock
            end = {"kind": cause, "code": -9, "seconds": max(times) - times[0] if ran else 0, "peakMemory": 0}
            self["end"] = json.dumps({**end, "bySlurm": True})
        else:
            self["end"] = json.dumps({"lost": cause or state})
