"""Runs a file as `python file` would, and then saves the figures that it left open."""

from __future__ import annotations

import atexit
import builtins
import ctypes
import gc
import io
import os
import sys
import threading
from contextlib import suppress
from types import ModuleType
from typing import NoReturn

from . import bytecode, figures


def run(argv: list[str]) -> int:
    path = os.path.abspath(argv[0])
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__dict__.update(__file__=path, __builtins__=builtins)
    sys.argv = list(argv)
    sys.path[0] = os.path.dirname(path)
    try:
        with open(path, "rb") as file:
            source = file.read()
        exec(compile(source, path, "exec", dont_inherit=True), main.__dict__)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without this frame
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    finally:
        with suppress(Exception):
            figures.save_left_open()
    return 0


def run_forked(argv: list[str]) -> NoReturn:
    """Ends as the interpreter would, but skips tearing down the preloaded libraries, which takes far longer."""
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()  # else every job would draw the same numbers
    code = run(argv)
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for item in [*gc.get_objects(), sys.stdout, sys.stderr]:
        if issubclass(type(item), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with suppress(Exception):
                item.flush()
    names = sys.modules["__main__"].__dict__
    for name in reversed([name for name in names if not name.startswith("__")]):
        names[name] = None
    gc.collect()
    ctypes.CDLL(None).fflush(None)
    os._exit(code & 0xFF)


if __name__ == "__main__":
    bytecode.install()
    sys.exit(run(sys.argv[1:]))
