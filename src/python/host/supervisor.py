"""Runs one job: keeps its output, holds it to its time and disk, and ends all that it started, then records its end."""

from __future__ import annotations

import ctypes
import glob
import json
import os
import resource
import select
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

from . import machine, script, slot, variables
from .disk import SCRATCH_PREFIX, Guard
from .output import Output
from .workspace import delete

STATE_SIZE = 512
GRACE_SECONDS = 1
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError):
            parent = int(Path(path).read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(path.split("/")[2]))
    found = [os.getpid()]
    for pid in found:
        found += children.pop(pid, [])
    return found[1:]


def send(pid: int, number: int) -> None:
    with suppress(OSError):
        os.kill(pid, number)


def reap(codes: dict[int, int]) -> bool:
    """Collects the children that have ended. False once there is none left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def become_job(folder: Path, job: dict[str, Any], pipe: int, scratch: str, warm: bool) -> NoReturn:
    try:
        os.setsid()
        with suppress(OSError):  # When memory runs out, the kernel should pick the job.
            Path("/proc/self/oom_score_adj").write_text("900")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for descriptor in (1, 2):
            os.dup2(pipe, descriptor)
        os.close(pipe)
        os.chdir(folder)
        os.environ.update(PWD=str(folder), TMPDIR=scratch, NIGHTFIT_JOB_FOLDER=str(folder))
        os.environ["NIGHTFIT_KEY_FILES"] = " ".join(variables.key_files())  # for the runner to hide
        tempfile.tempdir = None
        slot.enter(job.get("slot"))
        if warm:
            script.run_forked(job["argv"])
        os.execv(sys.executable, [sys.executable, "-u", "-m", script.__name__, *job["argv"]])
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def watch(pid: int, pipe: int, output: Output, guard: Guard, deadline: float, cancel: Path) -> tuple[str, int]:
    """Returns how the job ended and its exit code, once every process under this one is gone."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    kind, sources = "exited", [pipe, woken]
    codes: dict[int, int] = {}
    while reap(codes) and pid not in codes:
        for source in select.select(sources, [], [], 0.05)[0]:
            chunk = os.read(source, 2**20)
            if not chunk:
                sources.remove(source)
            elif source == pipe:
                output.add(chunk)
        output.sample()
        late = time.monotonic() > deadline
        # With its record gone, nobody could cancel the job or read its end.
        if kind == "exited" and (late or guard.overrun or os.path.lexists(cancel) or not cancel.parent.exists()):
            kind, deadline = "timeout" if late else "cancelled", time.monotonic() + GRACE_SECONDS
            send(-pid, signal.SIGTERM)
        elif late:
            break
    send(-pid, signal.SIGKILL)
    while reap(codes):
        for process in descendants():
            send(process, signal.SIGKILL)
        time.sleep(0.002)
    while select.select([pipe], [], [], 0)[0] and (chunk := os.read(pipe, 2**20)):
        output.add(chunk)
    return kind, codes[pid]


def supervise(folder: Path, record: Path, state: IO[bytes], job: dict[str, Any], warm: bool) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    prctl(PR_SET_CHILD_SUBREAPER, 1)  # orphans come here, not to init
    scratch = tempfile.mkdtemp(prefix=SCRATCH_PREFIX)
    guard = Guard(folder, Path(scratch), job, os.fstat(state.fileno()).st_mtime)
    kills, began = machine.memory_kills(), time.monotonic()
    pipe, theirs = os.pipe()
    supervisor, pid = os.getpid(), os.fork()
    if pid == 0:
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != supervisor:  # It died before that took hold.
            os._exit(1)
        state.close()
        os.close(pipe)
        become_job(folder, job, theirs, scratch, warm)
    os.close(theirs)
    output, meter = Output(record / "output"), slot.GpuMeter(slot.devices(job.get("slot")))
    guard.start()
    kind, code = watch(pid, pipe, output, guard, began + job["seconds"], record / "cancel")
    seconds, gpu = time.monotonic() - began, meter.stop()
    output.close()
    disk = guard.settle(failed=kind == "exited" and (code != 0 or output.lost))
    delete(Path(scratch))
    if kind == "exited" and (code == -signal.SIGKILL or (code != 0 and machine.memory_kills() > kills)):
        kind = "memory"
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    end = {"kind": kind, "code": code, "seconds": seconds, "peakMemory": peak, **gpu, **disk}
    state.seek(0)
    state.write(json.dumps(end).encode())
    state.close()
