"""Jobs that go through Slurm's queue. Locks may not reach across nodes, so only Slurm can say that one is gone."""

from __future__ import annotations

import json
import os
import pickle
import re
import shlex
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import builds, cuda
from .environment import Environment
from .faults import Preempted, Reset, UserFault
from .jobs import Jobs
from .launcher import fill
from .slurm import Busy, Slurm
from .slurm_ticket import Ticket
from .workspace import Workspace, delete, digest, inside, locked, replace_text

OVER = re.compile(r"COMPLETED|CANCELLED|FAILED|TIMEOUT|OUT_OF_MEMORY|PREEMPTED|\w+_FAIL|DEADLINE|FORGOTTEN")
NEVER_STARTS = re.compile(r"PartitionTimeLimit|PerJob|MaxMemPerLimit|QOSMin")


class SlurmJobs(Jobs):
    glance = 0.25

    def __init__(self, space: Workspace, environment: Environment) -> None:
        super().__init__(space, environment)
        self.slurm = Slurm(space)
        self.checked = False
        # Outside the workspace, where a sandboxed job cannot write.
        self.tickets = space.state / "slurm"

    def ticket(self, id: str) -> Ticket:
        return Ticket(self.tickets / id)

    def check(self) -> None:
        if not self.checked:
            self.slurm.check()
        self.checked = True

    def facts_file(self) -> Path:
        """A probe has to queue, so it is run again only when something that bears on it has changed."""
        asked = [self.slurm.settings[key] for key in ("options", "setup")]
        packages = sorted(
            item for item in self.environment.packages().items() if item[0].startswith(tuple(cuda.TRIALS))
        )
        return self.space.state / f"node-{digest(asked, self.environment.folder, packages)}.json"

    def describe(self, aborted: threading.Event) -> dict[str, Any] | None:
        """What a probe found on a compute node. None where one has to be run."""
        file = self.facts_file()
        if (end := self.ticket("probe").end()) and "facts" in end:
            replace_text(file, json.dumps(end["facts"]))
            self.forget("probe")
        if not file.exists():
            return None
        facts = dict(json.loads(file.read_text()))
        card = facts.pop("card", None)
        if card and self.environment.shared:  # Installs happen on the login node, and are for the compute nodes.
            self.environment.gpu = builds.Gpu(*card)
        return facts

    def start(self, job: dict[str, Any]) -> str | None:
        """Gives the reason where Slurm takes no job now."""
        try:
            with locked(self.space.state / "slurm.lock", threading.Event()) as lock:
                ticket = self.ticket(job["id"])
                known = ticket["name"] and (self.space.records / job["id"]).is_dir()
                if known and (ticket["number"] or ticket["cancel"] or self.find(ticket)):
                    return None
                self.write(ticket, job)
                ticket["number"] = self.slurm.submit(
                    ticket["name"], ticket.folder, self.script(ticket), job["seconds"], lock
                )
        except Busy as busy:
            return str(busy)
        return None

    def write(self, ticket: Ticket, job: dict[str, Any]) -> None:
        """The job's folder is filled now, so that files can be put there while it waits."""
        if not self.environment.python.exists():
            raise Reset(f"The Python environment is gone from {self.space.name}.")
        self.space.write_code()
        record = inside(self.space.root, f"{self.space.records.name}/{job['id']}")
        fill(inside(self.space.root, f"jobs/{job['id']}"), job["files"])
        label = re.sub(r"[^\w.-]", "_", job["id"], flags=re.ASCII)[:40]
        # The node takes these as they are: by its own Python's build it might name another environment.
        order = pickle.dumps((self.space, self.environment, {**job, "files": None}))
        delete(record)
        ticket.create(f"nightfit-{label}-{os.urandom(4).hex()}", order)
        record.mkdir()
        (record / "output").touch()

    def find(self, ticket: Ticket) -> bool:
        """Whether an sbatch that gave no answer got through all the same. Slurm lists a refused job too, as failed."""
        row = self.slurm.rows([ticket["name"]])[ticket["name"]]
        if not OVER.fullmatch(row.state):
            ticket["number"] = row.number
        return bool(ticket["number"] or ticket["node"])

    def script(self, ticket: Ticket) -> str:
        setup = [f'{{ {lines}\n}} || exit "$?"' for lines in self.slurm.settings["setup"]]
        argv = [sys.executable, "-m", f"{__package__}.slurm_node", str(ticket.folder), ticket["name"]]
        run = f"PYTHONPATH={shlex.quote(str(self.space.code))} exec {shlex.join(argv)}"
        return "\n".join(["#!/bin/bash", *setup, run, ""])

    def status(self, id: str) -> str | dict[str, Any]:
        ticket = self.ticket(id)
        name = ticket["name"]
        if not name:
            return "unknown"
        if not ticket.end():
            state = "" if ticket.is_over() else self.slurm.look(name).state
            if state and not OVER.fullmatch(state):
                return "running"
            ticket.judge(state)
        self.slurm.unwatch(name)
        end = ticket.end() or {"lost": "unknown"}
        return "lost" if "lost" in end else end

    def loss(self, id: str) -> Exception:
        ticket = self.ticket(id)
        end, job = ticket.end() or {}, f"Slurm job {ticket['number']}"
        cause = end.get("lost", "unknown")
        if cause == "unknown":
            return super().loss(id)
        if cause in ("preempted", "suspended"):
            return Preempted(f"{job} was {cause}")
        if cause == "node":
            return Reset(f"{job} lost its node")
        if cause in ("CANCELLED", "FORGOTTEN") or (ticket["node"] and cause != "fault"):
            return Reset(f"{job} was ended from outside")
        # It may be one bad node. The probe that comes next tells.
        self.facts_file().unlink(missing_ok=True)
        if id != "probe":
            return Reset(f"{job} did not start on its node")
        said = ticket["log"].strip().rpartition("\n")[2][:300] or "it left no word"
        return UserFault(
            end.get("text")
            or f"Jobs do not start on the compute nodes of {self.space.name}: {said}\n"
            "Check the host's `setup`, and that the nodes see its `workdir` and its `python`."
        )

    def queued(self, id: str, known: str | None, aborted: threading.Event) -> str | None:
        """Waits for news of a job in the queue: its number and what it waits for, or None once it has left."""
        ticket = self.ticket(id)
        while self.status(id) == "running" and not ticket["node"]:
            reason = self.slurm.look(ticket["name"]).reason
            if NEVER_STARTS.search(reason):
                self.cancel(id, aborted)
                self.forget(id)
                raise self.slurm.refusal(reason)
            news = f"job {ticket['number']}" + ("" if reason == "None" else f" ({reason})")
            if news != known:
                return news
            if aborted.wait(self.glance):
                raise InterruptedError
        return None

    def cancel(self, id: str, aborted: threading.Event) -> None:
        ticket, told = self.ticket(id), False
        while id in self.starting or (ticket["name"] and not ticket.end()):
            if id not in self.starting:
                ticket["cancel"] = "yes"  # The job reads this too, should scancel not get through.
                if not told:
                    told = True
                    with suppress(Busy):
                        if ticket["number"] or (self.find(ticket) and ticket["number"]):
                            self.slurm.cancel(ticket["number"])
                if self.status(id) != "running":
                    return
            if aborted.wait(0.05):
                raise InterruptedError

    def withdraw(self, id: str, aborted: threading.Event) -> None:
        """Cancels a job that has not ended and forgets it, so that a resumed run submits it afresh."""
        if id in self.starting or self.status(id) == "running":
            self.cancel(id, aborted)
            if (self.ticket(id).end() or {}).get("kind") == "cancelled":
                self.forget(id)

    def forget(self, id: str) -> None:
        ticket = self.ticket(id)
        self.slurm.unwatch(ticket["name"])
        delete(ticket.folder)
        super().forget(id)
