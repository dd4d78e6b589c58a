"""Answers the controller's requests over stdin and stdout, for as long as one connection lasts.

A frame is two 32-bit lengths, a JSON head and a binary body. Each request runs in a thread, and is safe to repeat.
"""

from __future__ import annotations

import errno
import json
import os
import re
import struct
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from . import files, machine, sandbox, stopping
from .environment import Environment
from .faults import Offline, Reset, UserFault
from .installer import InstallFailed
from .jobs import Jobs
from .servers import Servers
from .workspace import Workspace

READY = b"\nnightfit-agent-ready\n"
LENGTHS = struct.Struct(">II")
NEED_NO_WORKSPACE = {"check", "ready", "prepare", "watch", "stop", "serve", "end_server"}


class Request:
    """One request, with a method for each operation. A method that returns a tuple gives a result and a body."""

    def __init__(self, agent: Agent, body: bytes) -> None:
        self.space, self.environment = agent.space, agent.environment
        self.jobs, self.servers = agent.jobs, agent.servers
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

    def ready(self, requirements: list[str]) -> bool:
        return self.environment.ready(requirements)

    def prepare(self, requirements: list[str]) -> dict[str, Any]:
        self.check()
        self.environment.ensure(requirements, self.aborted)
        if not (self.space.records.is_dir() and self.space.home.is_dir()):
            self.jobs.made_for = None  # Its sandboxes hold the folders that are gone.
        self.space.create()
        return {
            "cores": machine.cores(),
            "memory": machine.memory(),
            "diskFree": self.space.disk_free(),
            "gpus": machine.gpus(),
            "python": self.environment.version(),
            "packages": self.environment.packages(),
            "warnings": sandbox.check(self.space)[1],
        }

    def install(self, requirements: list[str]) -> dict[str, Any]:
        try:
            return {"ok": True, "output": self.environment.ensure(requirements, self.aborted)}
        except InstallFailed as failure:
            return {"ok": False, "output": str(failure)}

    def plan(self, store: str | None, sent: list[list[Any]]) -> list[tuple[int, int]]:
        return files.Upload(self.space, self.aborted, store).plan(sent)

    def write(self, store: str | None, pieces: list[dict[str, Any]]) -> None:
        files.Upload(self.space, self.aborted, store).write(pieces, self.body)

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

    def start(self, job: dict[str, Any]) -> None:
        self.jobs.start(job)

    def follow(self, id: str, offset: int) -> tuple[dict[str, Any] | None, bytes]:
        return self.jobs.follow(id, offset, self.aborted)

    def cancel(self, id: str) -> None:
        self.jobs.cancel(id, self.aborted)

    def watch(self, command: str, seconds: float | None) -> None:
        if seconds is None:
            stopping.disarm(self.space)
        else:
            stopping.arm(self.space, command, seconds)

    def stop(self, command: str) -> dict[str, Any]:
        return stopping.stop(self.space, command)

    def serve(self, server: dict[str, Any]) -> int:
        return self.servers.serve(server, self.aborted)

    def end_server(self, name: str) -> None:
        self.servers.end(name, self.aborted)


def explain(error: Exception, space: Workspace, operation: str) -> tuple[str, str]:
    if isinstance(error, (UserFault, Reset, Offline)):
        return type(error).__name__, str(error)
    if isinstance(error, InstallFailed):
        lines = str(error).strip().splitlines() or ["no output"]
        first = next((index for index, line in enumerate(lines) if re.match(r"(?i)\s*(error|\u00d7)", line)), -1)
        cause = " ".join(" ".join(lines[first:]).split())[:300]
        return "UserFault", f"Cannot set up Python on {space.name}: {cause}\nSet the host's `python` to one that works."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        fix = f"Free some space (old runs are in {space.root.parent}), then run `nightfit resume`."
        return "UserFault", f"The disk of host {space.name} is full.\n{fix}"
    if operation not in NEED_NO_WORKSPACE and not space.records.is_dir():
        return "Reset", f"The workspace {space.root} is gone from {space.name}."
    return "Error", traceback.format_exception_only(type(error), error)[-1].strip()


class Agent:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.space = Workspace(settings)
        self.environment = Environment(self.space, settings["environment"])
        self.jobs = Jobs(self.space, self.environment)
        self.servers = Servers(self.space)
        self.open: dict[int, Request] = {}
        self.sending = threading.Lock()

    def send(self, content: bytes) -> None:
        with self.sending, suppress(OSError):
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(1, rest) :]

    def answer(self, head: dict[str, Any], request: Request) -> None:
        body = b""
        try:
            if head["op"] not in NEED_NO_WORKSPACE:
                self.space.require()
            result = getattr(request, head["op"])(**head["args"])
            if isinstance(result, tuple):
                result, body = result
            reply = {"result": result}
        except Exception as error:
            reply = {"error": explain(error, self.space, head["op"])}
        text = json.dumps({"id": head["id"], **reply}).encode()
        self.send(LENGTHS.pack(len(text), len(body)) + text + body)
        del self.open[head["id"]]

    def listen(self) -> None:
        stdin = sys.stdin.buffer
        while len(lengths := stdin.read(LENGTHS.size)) == LENGTHS.size:
            head_size, body_size = LENGTHS.unpack(lengths)
            text, body = stdin.read(head_size), stdin.read(body_size)
            if (len(text), len(body)) != (head_size, body_size):
                return
            head = json.loads(text)
            if head["op"] == "abort":
                if request := self.open.get(head["id"]):
                    request.aborted.set()
                continue
            request = self.open[head["id"]] = Request(self, body)
            if head["op"] == "write":  # in the order sent
                self.answer(head, request)
            else:
                threading.Thread(target=self.answer, args=(head, request), daemon=True).start()

    def close(self) -> None:
        for request in list(self.open.values()):
            request.aborted.set()
        deadline = time.monotonic() + 2
        while self.open and time.monotonic() < deadline:
            time.sleep(0.01)
        self.jobs.close()


def main(settings: dict[str, Any]) -> None:
    agent = Agent(settings)
    agent.send(READY)
    try:
        agent.listen()
    finally:
        agent.close()
    os._exit(0)
