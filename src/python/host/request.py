"""What the controller can ask of the agent."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from typing import Any, cast

from . import files, provider, sandbox, stopping
from .faults import UserFault
from .installer import InstallFailed
from .jobs import Jobs
from .servers import Servers
from .slurm_jobs import SlurmJobs
from .upload import Upload


class Request:
    """One request, with a method for each operation. A method that returns a tuple gives a result and a body."""

    def __init__(self, jobs: Jobs, servers: Servers, body: bytes) -> None:
        self.space, self.environment = jobs.space, jobs.environment
        self.jobs, self.servers = jobs, servers
        self.body = body
        self.aborted = threading.Event()

    def check(self) -> None:
        with suppress(OSError):
            self.space.workdir.mkdir(mode=0o700, parents=True)
        if not (self.space.workdir.is_dir() and os.access(self.space.workdir, os.W_OK)):
            raise UserFault(
                f"Cannot write to {self.space.workdir} on {self.space.name}. Give the host another `workdir`."
            )
        sandbox.check(self.space)
        self.jobs.check()

    def ready(self, requirements: list[str]) -> bool:
        return self.environment.ready(requirements)

    def prepare(self, requirements: list[str]) -> dict[str, Any] | None:
        self.check()
        self.environment.ensure(requirements, self.aborted)
        if not (self.space.records.is_dir() and self.space.home.is_dir()):
            self.jobs.made_for = None  # Its sandboxes hold the folders that are gone.
        self.space.create()
        facts = self.jobs.describe(self.aborted)
        return facts and {
            **facts,
            "diskFree": self.space.disk_free(),
            "python": self.environment.version(),
            "packages": self.environment.packages(),
        }

    def warm(self, requirements: list[str], preload: list[str], store: str) -> None:
        self.check()
        if self.environment.overlay:
            self.environment.ensure([], self.aborted)
        if not self.environment.ready(requirements):
            return
        self.space.create()
        Upload(self.space, self.aborted, store).root.mkdir(parents=True, exist_ok=True)
        files.use_data(self.space, store)
        with self.jobs.lock:
            self.jobs.launcher(preload)

    def install(self, requirements: list[str]) -> dict[str, Any]:
        try:
            return {"ok": True, "output": self.environment.ensure(requirements, self.aborted, trusted=False)}
        except InstallFailed as failure:
            return {"ok": False, "output": str(failure)}

    def plan(self, store: str | None, sent: list[list[Any]]) -> list[tuple[int, int]]:
        return Upload(self.space, self.aborted, store).plan(sent)

    def write(self, store: str | None, **batch: Any) -> Any:
        return Upload(self.space, self.aborted, store).write(body=self.body, **batch)

    def use_data(self, store: str | None = None, remote: str = "") -> None:
        files.use_data(self.space, store, remote)

    def listing(self, folder: str) -> list[dict[str, Any]]:
        return files.listing(self.space, folder)

    def read(self, path: str, offset: int, length: int) -> tuple[int | None, bytes]:
        return files.read(self.space, path, offset, length)

    def remove(self, paths: list[str]) -> None:
        self.jobs.remove(paths, self.aborted)

    def disk_free(self) -> int:
        return self.space.disk_free()

    def start(self, job: dict[str, Any]) -> str | None:
        return self.jobs.start(job)

    def busy(self) -> bool:
        return any(self.jobs.status(id) == "running" for id in self.jobs.under(self.space.root))

    def queued(self, id: str, known: str | None) -> str | None:
        return cast(SlurmJobs, self.jobs).queued(id, known, self.aborted)

    def withdraw(self, id: str) -> None:
        cast(SlurmJobs, self.jobs).withdraw(id, self.aborted)

    def follow(self, id: str, offset: int) -> tuple[dict[str, Any] | None, bytes]:
        return self.jobs.follow(id, offset, self.aborted)

    def cancel(self, id: str) -> None:
        self.jobs.cancel(id, self.aborted)

    def billing(self, command: str | None) -> dict[str, Any]:
        return provider.billing(command)

    def watch(self, command: str, seconds: float | None) -> None:
        if seconds is None:
            stopping.disarm(self.space)
        else:
            stopping.arm(self.space, command, seconds)

    def stop(self, command: str) -> dict[str, Any]:
        return stopping.run(command)

    def serve(self, server: dict[str, Any]) -> int:
        return self.servers.serve(server, self.aborted)

    def end_server(self, name: str) -> None:
        self.servers.end(name, self.aborted)

    def snapshot(self, name: str) -> None:
        self.servers.snapshot(name)
