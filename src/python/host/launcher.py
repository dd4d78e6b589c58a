"""The process that jobs are forked from, inside the sandbox. It imports the modules named in its arguments once."""

from __future__ import annotations

import ctypes
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import bytecode
from .supervisor import STATE_SIZE, supervise
from .workspace import RECORDS, delete, inside, try_lock

IDLE_SECONDS = 15 * 60
LANDLOCK_CREATE_RULESET = 444
LANDLOCK_RESTRICT_SELF = 446
LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 1


def hide_abstract_sockets() -> None:
    """The desktop listens on sockets with no path, which no mount can hide. Linux can since 6.12."""
    syscall = ctypes.CDLL(None).syscall
    rules = struct.pack("QQQ", 0, 0, LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = syscall(LANDLOCK_CREATE_RULESET, rules, ctypes.c_size_t(len(rules)), 0)
    if ruleset >= 0:
        syscall(LANDLOCK_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)


def fill(folder: Path, files: dict[str, str]) -> None:
    delete(folder)
    folder.mkdir(parents=True)
    for name, text in files.items():
        path = inside(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
    if (folder.parent.parent / "data").exists() and not (folder / "data").exists():
        (folder / "data").symlink_to("../../data")


def launch(root: Path, job: dict[str, Any], warm: bool, channel: socket.socket) -> None:
    """A job counts as started once its state file has content, which is written only under that file's lock."""
    record, folder = root / RECORDS / job["id"], root / "jobs" / job["id"]
    record.mkdir(exist_ok=True)
    with open(os.open(record / "state", os.O_RDWR | os.O_CREAT, 0o644), "r+b", buffering=0) as state:
        while not try_lock(state) and not os.fstat(state.fileno()).st_size:
            time.sleep(0.005)
        if os.fstat(state.fileno()).st_size:
            return
        if job["files"] is not None:  # Under Slurm the login node has done it.
            fill(folder, job["files"])
        delete(record / "cancel")
        state.write(b" " * STATE_SIZE)  # room for the end, should the disk fill
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the idle threads of a preloaded library
            child = os.fork()
        if child == 0:
            try:
                channel.close()
                supervise(folder, record, state, job, warm)
            finally:
                os._exit(0)


def main(root: Path, preload: list[str]) -> None:
    channel = socket.socket(fileno=os.dup(0))
    if sys.platform == "linux" and os.environ.get("NIGHTFIT_SANDBOX"):
        hide_abstract_sockets()
    bytecode.install()
    for name in preload:
        with suppress(Exception):
            importlib.import_module(name)
    if "threadpoolctl" in sys.modules:  # Its first search of the loaded libraries is slow, and jobs inherit the rest.
        sys.modules["threadpoolctl"].ThreadpoolController()
    gc.freeze()  # keeps a child's collector off these objects, so their pages stay shared
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([channel], [], [], IDLE_SECONDS)[0]:
        for stdin in socket.recv_fds(channel, 1, 1)[1]:
            os.dup2(stdin, 0)  # for the job to inherit
            os.close(stdin)
        with channel.makefile("rb") as requests:
            line = requests.readline()
        if not line.endswith(b"\n"):
            break
        failure = None
        try:
            launch(root, json.loads(line), bool(preload), channel)
        except (OSError, ValueError) as error:
            failure = [getattr(error, "errno", 0), str(error)]
        channel.sendall(json.dumps(failure).encode() + b"\n")
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
