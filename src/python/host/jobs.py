"""The agent's side of jobs. It knows a job only by its record, so any later agent can take over."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import cuda, disk, machine, sandbox, variables
from .environment import Environment
from .faults import Preempted, Reset, UserFault
from .workspace import Workspace, delete, inside, open_regular, try_lock

CHUNK = 2**20
CLEAR_UP_SECONDS = 10


class Launcher:
    """A running launcher.py. It exits when this end of its socket closes."""

    def __init__(self, space: Workspace, environment: Environment, preload: tuple[str, ...]) -> None:
        space.write_code()
        argv = [str(environment.python), "-u", "-m", "nightfit_host.launcher", str(space.root), *preload]
        exported = [name for name in space.settings.get("exported", ()) if not variables.SECRET.search(name)]
        env = {name: os.environ[name] for name in exported if name in os.environ} | environment.variables()
        env |= {"PYTHONPATH": str(space.code), "MPLBACKEND": "module://nightfit_host.backend"}
        # OpenMP's threads spin for long by default, which makes boosting many times slower beside a busy browser.
        env["GOMP_SPINCOUNT"] = "5000"
        if sys.platform == "darwin":  # Else a forked process is ended when it first uses a system library.
            env["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] = "YES"
        if sandbox.check(space):
            argv, env = sandbox.command(space, environment) + argv, sandbox.confined(space, env)
        self.socket, theirs = socket.socketpair()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.used = False
        with theirs:
            self.process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=self.log,
                stderr=self.log,
                env=env,
                cwd=space.code,
                start_new_session=True,
            )

    def launch(self, job: dict[str, Any]) -> bool:
        """False if the launcher is dead. Its socket may not tell: a sandbox holds it open while any job is left."""
        if self.process.poll() is not None:
            return False
        self.used = True
        # As a pipe that the launcher passes on unread, since every later job inherits the launcher's memory.
        stdin, feed = os.pipe()
        with open(feed, "w", encoding="utf-8") as pipe:
            pipe.write(job.get("stdin", ""))
        try:
            socket.send_fds(self.socket, [b" "], [stdin])
            self.socket.sendall(json.dumps({**job, "stdin": None}).encode() + b"\n")
            while not select.select([self.socket], [], [], 0.2)[0]:
                if self.process.poll() is not None:
                    return False
            with self.socket.makefile("rb") as replies:
                failure = json.loads(replies.readline())
        except (OSError, ValueError):
            return False
        finally:
            os.close(stdin)
        if failure:
            raise OSError(*failure)
        return True

    def close(self) -> str:
        """Gives its last words."""
        self.socket.close()
        if not self.used and self.process.poll() is None:  # It would finish its imports first.
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        with self.log:
            self.log.seek(0)
            return self.log.read().decode(errors="replace").strip().rpartition("\n")[2]


class Jobs:
    glance = 0.05  # the most seconds between two looks at a job's files

    def __init__(self, space: Workspace, environment: Environment) -> None:
        self.space = space
        self.environment = environment
        self.launchers: dict[tuple[str, ...], Launcher] = {}
        self.made_for: object = None
        self.starting: list[str] = []  # kept by the agent, which sees the requests in order
        self.lock = threading.Lock()

    def check(self) -> None:
        """Refuses what no job could run under."""

    def describe(self, aborted: threading.Event) -> dict[str, Any] | None:
        """The machine that jobs run on."""
        gpus, warnings = cuda.describe(self.space.name, self.environment, aborted)
        return {"cores": machine.cores(), "memory": machine.memory(), **gpus, "warnings": warnings}

    def status(self, id: str) -> str | dict[str, Any]:
        """`unknown`, `running`, `lost` or the job's end. The supervisor holds a lock on the state while it lives."""
        file = open_regular(self.space.records / id / "state")
        if file is None:
            return "unknown"
        with file:
            if not try_lock(file, fcntl.LOCK_SH):
                return "running"
            text = file.read(1000)
        try:
            return dict(json.loads(text))
        except ValueError:
            return "lost" if text else "unknown"

    def start(self, job: dict[str, Any]) -> str | None:
        if self.status(job["id"]) == "unknown":
            self.launch(job)
        return None

    def launcher(self, preload: Sequence[str]) -> tuple[tuple[str, ...], Launcher]:
        """A launcher sees the packages, the data and the hidden paths as they were at its start."""
        # macOS's libraries do not survive a fork.
        modules = tuple(preload) if sys.platform == "linux" else ()
        walls = sandbox.check(self.space) and sandbox.command(self.space, self.environment)
        site = self.environment.site()  # Its time alone may be in whole seconds.
        now = (site.stat().st_mtime_ns, sorted(os.listdir(site)), self.space.data(), walls)
        if now != self.made_for:
            self.close()
            self.made_for = now
        if modules not in self.launchers:
            self.launchers[modules] = Launcher(self.space, self.environment, modules)
        return modules, self.launchers[modules]

    def launch(self, job: dict[str, Any]) -> None:
        if not self.environment.python.exists():
            raise Reset(f"The Python environment is gone from {self.space.name}.")
        job = {**job, "caches": [str(self.space.root / "cache")], "home": None}
        if sandbox.check(self.space):
            job["caches"].append(str(sandbox.temporary(self.space)))
            job["home"] = str(self.space.home)
        with self.lock:
            # The first may have died while idle, and the second of an import that crashes.
            for preload in (job.get("preload", ()), job.get("preload", ()), ()):
                modules, launcher = self.launcher(preload)
                if launcher.launch(job):
                    return
                said = self.launchers.pop(modules).close()
        self.space.require()
        raise UserFault(
            f"Python does not start for jobs on {self.space.name}: {said}\nCheck the host's `python` and `sandbox`."
        )

    def follow(self, id: str, offset: int, aborted: threading.Event) -> tuple[dict[str, Any] | None, bytes]:
        """Waits for more output, or else for the job's end."""
        began = time.monotonic()
        while True:
            status = self.status(id)  # before the output, which is whole once the job has ended
            if output := open_regular(self.space.records / id / "output"):
                with output:
                    output.seek(offset)
                    if chunk := output.read(CHUNK):
                        return None, chunk
            if isinstance(status, dict):
                if status["kind"] == "full":
                    raise self.met_full_disk(id, aborted)
                return status, b""
            if status != "running":
                loss = self.loss(id)
                self.forget(id)  # so that it can be started again
                raise loss
            if aborted.wait(min(self.glance, 0.002 + (time.monotonic() - began) / 50)):
                raise InterruptedError

    def met_full_disk(self, id: str, aborted: threading.Event) -> Exception:
        """It says nothing of the job, which is run again: now if another job filled the disk, or else at a resume."""
        self.forget(id)
        deadline = time.monotonic() + CLEAR_UP_SECONDS
        while True:
            waits = time.monotonic() < deadline and "running" in map(self.status, self.under(self.space.root))
            if disk.has_room(self.space.records, disk.AMPLE):
                return Preempted(f"Job {id} met a full disk on {self.space.name}, which has room again")
            if not waits or aborted.wait(1):
                return OSError(errno.ENOSPC, "No space left on device")

    def loss(self, id: str) -> Exception:
        return Reset(f"Job {id} was lost, as when {self.space.name} reboots.")

    def forget(self, id: str) -> None:
        delete(inside(self.space.root, f"{self.space.records.name}/{id}"))

    def cancel(self, id: str, aborted: threading.Event) -> None:
        while id in self.starting or self.status(id) == "running":  # A start goes on after its caller gives up.
            # A new link to a file takes no room on a full disk, and follows no link that a job left in its place.
            with suppress(FileExistsError, FileNotFoundError):
                record = self.space.records / id
                try:
                    os.link(record / "state", record / "cancel")
                except PermissionError:  # a file system with no hard links
                    (record / "cancel").mkdir()
            if aborted.wait(0.01):
                raise InterruptedError

    def remove(self, paths: list[str], aborted: threading.Event) -> None:
        """A job whose folder goes is ended and forgotten. With `data` goes the uploaded copy."""
        for path in [inside(self.space.root, name) for name in paths]:
            for id in self.under(path):
                self.cancel(id, aborted)
                self.forget(id)
            delete(path)
            if path == self.space.root / "data":
                self.space.drop_data()
            if path == self.space.root:
                self.space.drop_state()
                if sandbox.is_seatbelt():
                    delete(sandbox.temporary(self.space))

    def under(self, path: Path) -> list[str]:
        jobs = self.space.root / "jobs"
        if path.parent == jobs:
            return [path.name]
        return os.listdir(self.space.records) if jobs.is_relative_to(path) else []

    def close(self) -> None:
        while self.launchers:
            self.launchers.popitem()[1].close()
