"""Runs steps in processes of their own, so that no state passes from one to the next.

The process that forks never runs a script's code, reads a label or starts OpenMP or CUDA. Later steps inherit its
memory, so while a fold is still to run it does not read what a confined step with labels answered.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import itertools
import json
import os
import random
import signal
import sys
import time
import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import confine
import numpy as np
from contract import LIBRARY
from crashes import Crash, describe
from steps import ANSWER, CODE, JOB, OUTPUT, Folders, Step, open_to_all
from table import Table
from threadpoolctl import ThreadpoolController

# Importing these starts no thread pool and no CUDA context, so one import can serve every fork.
FORK_SAFE = {"catboost", "lightgbm", "matplotlib", "pandas", "scipy", "sklearn", "torch", "xgboost"}
FAILED_WITHOUT_SHM = 77
# How many steps may wait, ready, for their turn.
AHEAD = 4
NUMBERS = itertools.count()
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass(frozen=True)
class Ended:
    index: int
    """Which of the steps it was."""
    code: int
    """The exit code, or minus the signal's number."""
    answer: Path
    seconds: float
    """How long it would have taken with a worker to itself."""
    crowding: float
    """How many processes shared each worker while it ran, on average."""

    def read(self) -> Any:
        """What the step returned, or the exception's description; None where the process died first."""
        try:
            return json.loads(self.answer.read_bytes())
        except (OSError, ValueError):
            return None


def imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module] if node.module and not node.level else []
    statements = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return [name for child in statements for name in imports_of(child)]


def parse(source: str) -> ast.Module:
    """A script that does not parse is empty here; running it reports the error."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def library_trees() -> list[ast.Module]:
    """A job is sent only those of the library's modules that its scripts import."""
    return [parse(path.read_text(encoding="utf-8")) for path in sorted((CODE / LIBRARY).glob("*.py"))]


def is_parallel(tree: ast.Module) -> bool:
    assignments = (node for node in tree.body if isinstance(node, (ast.Assign, ast.AnnAssign)))
    return any(ast.unparse(node) in ("PARALLEL = True", "PARALLEL: bool = True") for node in assignments)


def import_ahead(tree: ast.Module) -> None:
    for name in imports_of(tree):
        if name.partition(".")[0] in FORK_SAFE:
            with contextlib.suppress(Exception):  # the script meets the same error, with its own traceback
                importlib.import_module(name)


@functools.cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def limit_threads(threads: int, api: str) -> None:
    if threads == os.cpu_count() and not thread_pools.cache_info().currsize:
        return  # nothing to lower or to raise again, and finding the pools is slow
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    for pool in thread_pools().select(user_api=api).lib_controllers:
        if pool.num_threads != threads:
            pool.set_num_threads(threads)


def run_steps(table: Table, steps: Sequence[Step], workers: int, threads: int) -> Generator[Ended, None, None]:
    """Yields each step's end. Closing the iterator kills the steps that still run."""
    if steps:
        limit_threads(threads, "blas")  # in a child this would wake OpenBLAS's threads, which then spin
    if not all(step.trusted for step in steps):
        open_to_all(table.private)  # once for all the forks
        confine.prepare()
    # Steps with the same labels have nothing to tell each other.
    alone = (workers == 1 or len({step.labels for step in steps}) == 1) and not any(step.apart for step in steps)
    waiting = list(enumerate(steps))
    # By pid: every step that has been forked; those that wait at their gates; and when each of the others was let go.
    forked: dict[int, tuple[int, Folders]] = {}
    gates: dict[int, int] = {}
    running: dict[int, tuple[float, float]] = {}
    now, served = time.monotonic(), 0.0

    def prepare() -> None:
        (index, step), folders = waiting.pop(0), Folders()
        gate, opener = os.pipe()
        pid = fork()
        if pid == 0:
            for descriptor in (opener, *gates.values()):
                os.close(descriptor)
            be_child(step, folders, table, threads, alone, gate)
        os.close(gate)
        forked[pid], gates[pid] = (index, folders), opener

    def let_go(pid: int) -> None:
        with contextlib.suppress(BrokenPipeError), open(gates.pop(pid), "wb", buffering=0) as opener:
            opener.write(b" ")
        running[pid] = (now, served)

    def clear(pid: int, code: int) -> tuple[int, Path]:
        index, folders = forked.pop(pid)
        if not steps[index].trusted:
            confine.clear_strays(forked)
        answer = JOB / f"answer-{next(NUMBERS)}.json"
        folders.clear(steps[index], code == 0, answer)
        return index, answer

    try:
        while waiting or forked:
            # The last few start early and share the workers, which would otherwise stand idle beside them.
            while (left := len(waiting) + len(gates)) and (len(running) < workers or left < workers):
                if not gates:
                    prepare()
                let_go(next(iter(gates)))
            # Forking and confining a step take longer than a quick fold, so they are done while earlier ones run.
            while waiting and len(gates) < AHEAD:
                prepare()
            pid, status = os.wait()
            before, now = now, time.monotonic()
            if pid in gates:  # killed before its turn
                let_go(pid)
            served += (now - before) * min(1, workers / len(running))
            if pid in running:
                started, served_then = running.pop(pid)
                code, seconds = os.waitstatus_to_exitcode(status), served - served_then
                index, answer = clear(pid, code)
                yield Ended(index, code or int(not answer.exists()), answer, seconds, (now - started) / seconds)
    finally:
        for pid in forked:
            os.kill(pid, signal.SIGKILL)
        for pid in list(forked):
            os.waitpid(pid, 0)
            clear(pid, 1)
        for opener in gates.values():
            os.close(opener)


def give_up(code: int, crash: Crash | None) -> NoReturn:
    """Ends the job as a step did, so that the host can tell a kill for memory."""
    if crash:
        Path("crash.json").write_text(json.dumps(crash), encoding="utf-8")
        print(crash["trace"] or crash["lead"], file=sys.stderr, flush=True)
    if code < 0:
        os.kill(os.getpid(), -code)
    sys.exit(code if code > 0 else 1)


def fork() -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the idle threads of BLAS and Arrow
        return os.fork()


def be_child(step: Step, folders: Folders, table: Table, threads: int, alone: bool, gate: int) -> NoReturn:
    """None of the script's code runs before the gate is opened."""
    code, failure = 1, 1
    try:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            limit_threads(threads, "openmp")
            random.seed(0)
            np.random.seed(0)
            confine.adopt_orphans()  # They stay its own for as long as it lives.
            failure = 1 if folders.enter(step, table, alone) else FAILED_WITHOUT_SHM
            if not os.read(gate, 1):  # The job is gone.
                os._exit(1)
            os.close(gate)
            value, failed = step.run(folders.work / OUTPUT), False
        except BaseException as error:
            value, failed = describe(error), True
        if figures := sys.modules.get("nightfit_host.figures"):  # the host does this only for the job's own process
            with contextlib.suppress(Exception):
                figures.save_left_open()
        (folders.work / ANSWER).write_text(json.dumps(value), encoding="utf-8")
        code = failure if failed else 0
        sys.stdout.flush()
        sys.stderr.flush()
        if "multiprocessing" in sys.modules:  # joblib keeps its workers for minutes
            for worker in sys.modules["multiprocessing"].active_children():
                worker.terminate()
    finally:
        os._exit(code)
