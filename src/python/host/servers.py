"""Servers that outlast a dropped link. A keeper ends each, once no agent has held its lease for a while."""

from __future__ import annotations

import fcntl
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from .environment import Environment
from .faults import UserFault
from .workspace import Workspace, delete, inside, locked, try_lock

ORPHAN_SECONDS = 120


def running(record: Path) -> dict[str, int] | None:
    """The keeper's pid and the server's port. The keeper holds a lock on the record while it lives."""
    with suppress(FileNotFoundError), record.open() as file:
        if not try_lock(file, fcntl.LOCK_SH):
            return dict(json.load(file))
    return None


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def spare_port() -> int:
    """Below the ports that the system hands out, which another program could be given while a server starts."""
    return next(port for port in random.sample(range(12_000, 32_000), 100) if not listens(port))


class Servers:
    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.leases: dict[str, IO[str]] = {}

    def file(self, name: str, kind: str) -> Path:
        return self.space.state / f"server-{name}.{kind}"

    def serve(self, server: dict[str, Any], aborted: threading.Event) -> int:
        """Starts the server unless it runs, and gives its port once it listens."""
        name = server["name"]
        with locked(self.file(name, "lock"), aborted):
            lease = self.file(name, "lease").open("a")
            fcntl.flock(lease, fcntl.LOCK_SH)
            self.leases[name] = lease
            if not running(self.file(name, "json")):
                self.start(server, aborted)
            while found := running(self.file(name, "json")):
                if listens(found["port"]):
                    return found["port"]
                if aborted.wait(0.1):
                    raise InterruptedError
        log = self.file(name, "log")
        said = log.read_text(errors="replace").strip().rpartition("\n")[2][-300:]
        raise UserFault(f"The {name} server on {self.space.name} exited: {said}\nIts output is in {log} there.")

    def start(self, server: dict[str, Any], aborted: threading.Event) -> None:
        name = server["name"]
        environment = Environment(self.space, f"server-{name}")
        environment.ensure(server["requirements"], aborted)
        self.space.write_code()
        folder = self.space.workdir / "servers" / name
        folder.mkdir(parents=True, exist_ok=True)
        port = spare_port()
        env = {**environment.variables(), **server["env"]}
        argv = [word.replace("{port}", str(port)) for word in server["argv"]]
        argv[0] = shutil.which(argv[0], path=env["PATH"]) or argv[0]
        with self.file(name, "json").open("w") as record, self.file(name, "log").open("w") as log:
            fcntl.flock(record, fcntl.LOCK_EX)
            keeper = subprocess.Popen(
                [sys.executable, "-m", __name__, str(self.file(name, "lease")), str(folder), *argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
                cwd=self.space.code,
                start_new_session=True,
                pass_fds=[record.fileno()],
            )
            json.dump({"pid": keeper.pid, "port": port}, record)

    def end(self, name: str, aborted: threading.Event) -> None:
        with locked(self.file(name, "lock"), aborted):
            if found := running(self.file(name, "json")):
                os.kill(found["pid"], signal.SIGTERM)
            while running(self.file(name, "json")) and not aborted.wait(0.02):
                pass

    def snapshot(self, name: str) -> None:
        """Copies the server's folders and SQLite databases into the workspace, from where they can be fetched."""
        self.space.create()  # A finished run has none.
        copy = inside(self.space.root, f"servers/{name}")
        delete(copy)
        folder = self.space.workdir / "servers" / name
        copy.mkdir(parents=True)
        for path in folder.iterdir():
            if path.is_dir():
                shutil.copytree(path, copy / path.name, symlinks=True, copy_function=link_or_copy)
            elif path.suffix == ".db":
                back_up(path, copy / path.name)


def back_up(database: Path, copy: Path) -> None:
    """As of one moment, though its server writes on."""
    import sqlite3  # some builds of Python lack it

    with closing(sqlite3.connect(database)) as live, closing(sqlite3.connect(copy)) as still:
        live.backup(still)


def link_or_copy(source: str, copy: str) -> None:
    with suppress(FileNotFoundError):
        try:
            os.link(source, copy)
        except OSError:
            shutil.copyfile(source, copy)


def keep(lease: Path, folder: str, argv: list[str]) -> None:
    told: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: told.append(number))
    server = subprocess.Popen(argv, cwd=folder, start_new_session=True)
    wanted = time.monotonic()
    while not told and server.poll() is None and time.monotonic() - wanted < ORPHAN_SECONDS:
        time.sleep(0.2)
        try:
            with lease.open() as file:
                if not try_lock(file):
                    wanted = time.monotonic()
        except FileNotFoundError:
            break
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(server.pid, number)
            server.wait(3)


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
