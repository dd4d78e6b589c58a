"""The first code that a host runs. It imports the agent from memory, so that a full disk can still be cleared."""

from __future__ import annotations

import fcntl
import importlib
import importlib.abc
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "nightfit_host"


class Sent(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != PACKAGE:
            return None
        return importlib.util.spec_from_loader(fullname, self, is_package=fullname == PACKAGE)

    def exec_module(self, module: ModuleType) -> None:
        name = (module.__name__.partition(".")[2] or "__init__") + ".py"
        exec(compile(self.sources[name], name, "exec"), module.__dict__)


def boot(settings: dict[str, Any]) -> None:
    # On Linux, room in the pipe for a whole batch of an upload lets the next one arrive while this one is written.
    with suppress(OSError, AttributeError):
        fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, 2**20)
    sys.meta_path.insert(0, Sent(settings["sources"]))
    importlib.import_module(f"{PACKAGE}.agent").main(settings)
