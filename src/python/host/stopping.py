"""The host's `stop:` command, and the detached watchdog that runs it when the controller stays silent."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .workspace import Workspace, replace_text

# RunPod keeps the pod's id and key there, and a non-interactive shell does not read it.
PRELUDE = "if [ -r /etc/rp_environment ]; then set -a; . /etc/rp_environment; set +a; fi\n"


def run(command: str) -> dict[str, Any]:
    argv = [shutil.which("bash") or "sh", "-c", PRELUDE + command]
    with tempfile.TemporaryFile() as log:
        code = subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        log.seek(0)
        return {"code": code, "output": log.read().decode(errors="replace")[-300:].strip()}


def stop(space: Workspace, command: str) -> dict[str, Any]:
    with suppress(OSError):
        disarm(space)
    return run(command)


def disarm(space: Workspace) -> None:
    space.state.mkdir(parents=True, exist_ok=True)
    (space.state / "watchdog").write_text("")  # which needs no room on the disk


def arm(space: Workspace, command: str, seconds: float) -> None:
    """Starts a watchdog. The one before it sees another's token, and exits."""
    space.write_code()
    token, order = os.urandom(8).hex(), space.state / "watchdog"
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
    tries = 0
    while tries < 5:
        with suppress(OSError):  # A wiped workdir does not end the bill.
            if order.read_text() != token:
                return
        if time.time() >= deadline:
            if run(command)["code"] == 0:
                return
            tries, deadline = tries + 1, time.time() + 60
        time.sleep(0.25)


if __name__ == "__main__":
    watchdog(Path(sys.argv[1]), sys.argv[2], *json.loads(os.environ["NIGHTFIT_WATCH"]))
