"""The host's `stop:` command, and the detached watchdog that runs it when the controller stays silent."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import provider
from .workspace import Workspace, replace_text

FIRST_PAUSE, LONGEST_PAUSE = 60, 15 * 60
TRIES_WITHOUT_ORDER = 5


def run(command: str) -> dict[str, Any]:
    code, output = provider.shell(provider.suited(command), seconds=600)
    return {"code": code, "output": output[-300:]}


def order_file(space: Workspace) -> Path:
    """One for a machine, so that an abandoned run's watchdog cannot stop a later run. Machines may share a workdir."""
    return space.workdir / "watchdogs" / socket.gethostname()


def disarm(space: Workspace) -> None:
    with suppress(FileNotFoundError):
        order_file(space).write_text("")  # which needs no room on the disk


def arm(space: Workspace, command: str, seconds: float) -> None:
    """Starts a watchdog. The one before it sees another's token, and exits."""
    space.write_code()
    token, order = os.urandom(8).hex(), order_file(space)
    replace_text(order, token)
    subprocess.Popen(
        [sys.executable, "-m", __name__, str(order), token],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={
            **os.environ,
            "PYTHONPATH": str(space.code),
            "NIGHTFIT_WATCH": json.dumps([time.time() + seconds, command]),
        },
        start_new_session=True,
    )


def watchdog(order: Path, token: str, deadline: float, command: str) -> None:
    """Goes on until the machine takes it along: providers' programs also exit 0 when they have stopped nothing."""
    pause, tries = FIRST_PAUSE, TRIES_WITHOUT_ORDER
    while tries:
        with suppress(OSError):  # A wiped workdir does not end the bill.
            if order.read_text() != token:
                return
            tries = TRIES_WITHOUT_ORDER
        if time.time() >= deadline:
            with suppress(OSError):
                run(command)
            deadline, pause, tries = time.time() + pause, min(2 * pause, LONGEST_PAUSE), tries - 1
        time.sleep(0.25)


if __name__ == "__main__":
    watchdog(Path(sys.argv[1]), sys.argv[2], *json.loads(os.environ["NIGHTFIT_WATCH"]))
