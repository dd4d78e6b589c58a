"""Runs steps in processes of their own, so that no state passes from one to the next.

The process that forks never runs a script's code, reads a label or starts OpenMP or CUDA.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import os
import pickle
import random
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import IO, Any, NoReturn

import numpy as np
from crashes import describe
from threadpoolctl import ThreadpoolController

# Importing these starts no thread pool and no CUDA context, so one import can serve every fork.
FORK_SAFE = {"catboost", "lightgbm", "matplotlib", "pandas", "scipy", "sklearn", "torch", "xgboost"}
NO_ANSWER = object()
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass(frozen=True)
class Ended:
    index: int
    """Which of the steps it was."""
    code: int
    """The exit code, or minus the signal's number."""
    value: Any
    """What the step returned, or the exception's description; None where the process died first."""
    crowding: float
    """How many processes shared each lane while it ran, on average."""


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


def run_steps(steps: Sequence[Callable[[], Any]], lanes: int, threads: int) -> Generator[Ended, None, None]:
    """Yields each step's end. Closing the iterator kills the steps that still run."""
    if steps:
        limit_threads(threads, "blas")  # in a child this would wake OpenBLAS's threads, which then spin
    waiting = list(enumerate(steps))
    running: dict[int, tuple[int, IO[bytes], float, float]] = {}
    now, served = time.monotonic(), 0.0
    try:
        while waiting or running:
            # The last few start early and share the lanes, which would otherwise stand idle beside them.
            while waiting and (len(running) < lanes or len(waiting) < lanes):
                index, step = waiting.pop(0)
                answer: IO[bytes] = tempfile.TemporaryFile(dir=".")  # noqa: SIM115
                running[fork(step, answer, threads)] = (index, answer, now, served)
            pid, status = os.wait()
            before, now = now, time.monotonic()
            served += (now - before) * min(1, lanes / len(running))
            if pid in running:
                index, answer, started, served_then = running.pop(pid)
                crowding = (now - started) / (served - served_then)
                code, value = os.waitstatus_to_exitcode(status), read_answer(answer)
                yield Ended(index, code or int(value is NO_ANSWER), None if value is NO_ANSWER else value, crowding)
    finally:
        for pid, (_, answer, _, _) in running.items():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            answer.close()


def read_answer(answer: IO[bytes]) -> Any:
    with answer:
        answer.seek(0)
        try:
            return pickle.load(answer)
        except (EOFError, pickle.UnpicklingError):
            return NO_ANSWER


def fork(step: Callable[[], Any], answer: IO[bytes], threads: int) -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the idle threads of BLAS and Arrow
        pid = os.fork()
    if pid == 0:
        be_child(step, answer, threads)
    return pid


def be_child(step: Callable[[], Any], answer: IO[bytes], threads: int) -> NoReturn:
    code = 1
    try:
        limit_threads(threads, "openmp")
        random.seed(0)
        np.random.seed(0)
        try:
            value, failed = step(), False
        except BaseException as error:
            value, failed = describe(error), True
        if figures := sys.modules.get("nightfit_host.figures"):  # the host does this only for the job's own process
            with contextlib.suppress(Exception):
                figures.save_left_open()
        pickle.dump(value, answer, pickle.HIGHEST_PROTOCOL)
        answer.flush()
        code = int(failed)
        sys.stdout.flush()
        sys.stderr.flush()
        if "multiprocessing" in sys.modules:  # joblib keeps its workers for minutes
            for worker in sys.modules["multiprocessing"].active_children():
                worker.terminate()
    finally:
        os._exit(code)
