"""The program of a batch job. It runs one job as any host does, and records its end unless Slurm cut it short."""

from __future__ import annotations

import json
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import builds, machine, supervisor
from .faults import UserFault
from .jobs import Jobs
from .slurm_ticket import Ticket
from .workspace import delete, open_regular


def allotted() -> dict[str, int]:
    """Not every cluster hides from a job the cores and the memory that are not its own."""
    cores = int(os.environ.get("SLURM_CPUS_ON_NODE") or machine.cores())
    megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) or int(os.environ.get("SLURM_MEM_PER_CPU", 0)) * cores
    return {"cores": min(cores, machine.cores()), "memory": min(megabytes * 2**20 or sys.maxsize, machine.memory())}


def flush(path: Path) -> None:
    """NFS would keep a job's output on its node for half a minute."""
    if file := open_regular(path):
        with file, suppress(OSError):
            os.fsync(file.fileno())


def run(ticket: Ticket, name: str, jobs: Jobs, job: dict[str, Any]) -> dict[str, Any] | None:
    """The job's end. None where it was cancelled or forgotten, or lost its supervisor."""
    began = time.monotonic()
    if job.get("probe"):
        facts = (jobs.describe(threading.Event()) or {}) | allotted() | {"card": builds.local_gpu()}
        return {"kind": "exited", "code": 0, "seconds": time.monotonic() - began, "peakMemory": 0, "facts": facts}
    jobs.start({**job, "slot": {**allotted(), "gpus": list(range(len(machine.gpus())))}})
    while (status := jobs.status(job["id"])) == "running" and ticket["name"] == name and not ticket["cancel"]:
        flush(jobs.space.records / job["id"] / "output")
        time.sleep(min(0.25, 0.01 + (time.monotonic() - began) / 20))
    return status if isinstance(status, dict) else None


def clear() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while supervisor.reap({}):
        for process in supervisor.descendants():
            supervisor.send(process, signal.SIGKILL)
        time.sleep(0.01)


def main(ticket: Ticket, name: str) -> None:
    if ticket["name"] != name or ticket["cancel"] or ticket["node"]:
        return
    space, environment, job = pickle.loads((ticket.folder / "order").read_bytes())
    # Where Slurm allots no GPU, those of the node belong to others.
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
    scratch = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="nightfit-")
    space.settings["exported"].append("TMPDIR")
    supervisor.prctl(supervisor.PR_SET_CHILD_SUBREAPER, 1)
    woken: list[int] = []
    signal.signal(signal.SIGCONT, lambda number, _: woken.append(number))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ticket["node"] = os.environ["SLURMD_NODENAME"]
        (ticket.folder / "order").unlink()
        jobs = Jobs(space, environment)
        end = run(ticket, name, jobs, job)
        # Slurm sends SIGCONT before it ends a job, and its SIGTERM may reach the script first. It also ends a pause.
        if woken:
            time.sleep(1)
            if end and end["kind"] == "timeout":
                end = {"lost": "suspended"}
    except KeyboardInterrupt:
        end = None
    except UserFault as fault:
        end = {"lost": "fault", "text": str(fault)}
    finally:
        clear()
        delete(Path(scratch))
    if ticket["name"] == name:
        ticket["end" if end else "cleared"] = json.dumps(end)


if __name__ == "__main__":
    main(Ticket(Path(sys.argv[1])), sys.argv[2])
