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

from .environment import Environment
from .faults import Offline, Reset, UserFault
from .installer import InstallFailed
from .jobs import Jobs
from .request import Request
from .servers import Servers
from .slurm_jobs import SlurmJobs
from .workspace import Workspace

READY = b"\nnightfit-agent-ready\n"
LENGTHS = struct.Struct(">II")
NEED_NO_WORKSPACE = {"check", "ready", "prepare", "warm", "billing", "watch", "stop", "serve", "end_server", "snapshot"}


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
        self.jobs = (SlurmJobs if "slurm" in settings else Jobs)(self.space, self.environment)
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
        if head["op"] == "start":
            self.jobs.starting.remove(head["args"]["job"]["id"])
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
            request = self.open[head["id"]] = Request(self.jobs, self.servers, body)
            if head["op"] == "start":  # before its thread runs, which a later cancel may overtake
                self.jobs.starting.append(head["args"]["job"]["id"])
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
