"""Slurm's commands, as the agent on a login node runs them."""

from __future__ import annotations

import functools
import math
import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from .faults import UserFault
from .variables import SECRET
from .workspace import Workspace

# For the set-up lines and the imports, so that a job's own limit comes before Slurm's.
SPARE_MINUTES = 5
MOST_MINUTES = 30 * 24 * 60
PASSING = re.compile(
    r"(?i)unable to contact|timed out|temporarily|try again|connect failure|connection (refused|reset)|zero bytes"
    r"|standby mode|submissions disabled|MaxSubmit|SubmitJob|munge|authentication error|down, drained"
)
# These would hide jobs from squeue and scancel, or name the login node's GPUs.
MISLEADING = ("SQUEUE_", "SCANCEL_", "SINFO_", "CUDA_VISIBLE_DEVICES")


class Busy(Exception):
    """Slurm does not answer, or takes no more jobs for now."""


class Row(NamedTuple):
    number: str
    state: str
    reason: str


UNSEEN, FORGOTTEN = Row("", "PENDING", "None"), Row("", "FORGOTTEN", "None")


def minutes(text: str) -> int:
    """A time as Slurm writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Anything else is no limit."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text)
    if not match:
        return MOST_MINUTES
    parts = [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    seconds = int(match[1] or 0) * 86400 + sum(part * units[place] for place, part in enumerate(parts))
    return math.ceil(seconds / 60) or MOST_MINUTES


class Slurm:
    def __init__(self, space: Workspace) -> None:
        self.name = space.name
        self.settings = space.settings["slurm"]
        self.watched: dict[str, Row] = {}
        self.listed_at = -math.inf
        self.listing = threading.Lock()

    def run(self, *argv: str, script: str = "", lock: IO[str] | None = None) -> str:
        if not shutil.which(argv[0]):
            raise UserFault(
                f"There is no {argv[0]} on {self.name}.\n"
                "Give the address of the cluster's login node, and a `setup` line that puts Slurm on the PATH."
            )
        # sbatch stores its environment with the job.
        env = {k: v for k, v in os.environ.items() if not (k.startswith(MISLEADING) or SECRET.search(k))}
        held = [lock.fileno()] if lock else []  # so the lock holds even if the agent is killed
        try:
            done = subprocess.run(argv, input=script.encode(), capture_output=True, env=env, timeout=120, pass_fds=held)
        except subprocess.TimeoutExpired:
            raise Busy(f"{argv[0]} does not answer") from None
        if done.returncode == 0:
            return done.stdout.decode(errors="replace")
        lines = re.sub(rf"(?m)^{argv[0]}: (error: )?", "", done.stderr.decode(errors="replace")).strip().splitlines()
        said = "; ".join(lines)[:300] or f"exit code {done.returncode}"
        if argv[0] != "sbatch" or PASSING.search(said):
            raise Busy(said)
        raise self.refusal(said)

    def refusal(self, cause: str) -> UserFault:
        return UserFault(
            f"Slurm on {self.name} will not run the job: {cause}\n"
            "Check the host's `partition`, `account`, `gres`, `cpus`, `memory`, `time` and `options`."
        )

    @functools.cached_property
    def longest(self) -> int:
        """The most minutes that a job may ask for, by the host's `time` and the partition's limit."""
        named = self.settings.get("partition", "").split(",")
        rows = [line.split() for line in self.run("sinfo", "--noheader", "--all", "--format=%P %l").splitlines()]
        limits = [row[1] for row in rows if row[0].rstrip("*") in named or (named == [""] and row[0].endswith("*"))]
        return min(map(minutes, [self.settings.get("time", ""), *limits]))

    def request(self, seconds: float) -> list[str]:
        limit = min(math.ceil(seconds / 60) + SPARE_MINUTES, self.longest)
        # nightfit runs a lost job again itself, from a clean folder.
        return [*self.settings["options"], "--nodes=1", "--ntasks=1", "--no-requeue", "--export=ALL", f"--time={limit}"]

    def check(self) -> None:
        try:
            with suppress(Busy):
                self.run("sbatch", "--test-only", *self.request(0), script="#!/bin/sh\n:\n")
        except UserFault as fault:
            if "is not available" not in str(fault):  # A trial says that of nodes that are only down, too.
                raise

    def submit(self, name: str, folder: Path, script: str, seconds: float, lock: IO[str]) -> str:
        """Gives the job's number. Slurm's own messages go to `log` in the folder."""
        where = [f"--job-name={name}", f"--chdir={folder}", "--output=log", "--error=log", "--open-mode=append"]
        said = self.run("sbatch", *self.request(seconds), *where, "--parsable", script=script, lock=lock)
        return str(re.findall(r"(?m)^\d+", said)[-1])

    def cancel(self, number: str) -> None:
        self.run("scancel", "--quiet", number)

    def rows(self, names: list[str]) -> dict[str, Row]:
        whose = [f"--user={os.getuid()}", f"--name={','.join(names)}"]
        text = self.run("squeue", "--noheader", "--all", "--states=all", *whose, "--format=%j|%i|%T|%r")
        found = {row[0]: Row(*row[1:]) for line in text.splitlines() if len(row := line.split("|", 3)) == 4}
        return {name: found.get(name, FORGOTTEN) for name in names}

    def look(self, name: str) -> Row:
        """What Slurm last said of a job. One squeue in each period asks after all of them."""
        self.watched.setdefault(name, UNSEEN)
        if self.listing.acquire(blocking=False):
            try:
                if time.monotonic() - self.listed_at >= self.settings["poll"]:
                    self.refresh()
            finally:
                self.listing.release()
        return self.watched.get(name, UNSEEN)

    def refresh(self) -> None:
        try:
            rows = self.rows(list(self.watched))
        except Busy:
            rows = {name: row._replace(reason="Slurm does not answer") for name, row in self.watched.copy().items()}
        self.watched.update({name: row for name, row in rows.items() if name in self.watched})
        self.listed_at = time.monotonic()

    def unwatch(self, name: str) -> None:
        self.watched.pop(name, None)
