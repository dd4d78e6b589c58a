"""A bytecode cache for packages that are read-only and were installed without one, as uv leaves them.

PYTHONPYCACHEPREFIX would do, but it also discards the bytecode that is there already.
"""

from __future__ import annotations

import os
import sys
from importlib import machinery
from typing import Any

VARIABLE = "NIGHTFIT_BYTECODE"


class Loader(machinery.SourceFileLoader):
    cache = ""

    def elsewhere(self, path: str) -> str:
        return path if os.access(os.path.dirname(self.path), os.W_OK) else self.cache + path

    def get_data(self, path: str) -> bytes:
        cached = path.endswith(".pyc") and os.path.exists(self.cache + path)
        return super().get_data(self.cache + path if cached else path)

    def set_data(self, path: str, data: Any, **options: Any) -> None:
        super().set_data(self.elsewhere(path), data, **options)


def install() -> None:
    Loader.cache = os.environ.get(VARIABLE, "")
    if Loader.cache:
        hook = machinery.FileFinder.path_hook(
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (Loader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        sys.path_hooks.insert(0, hook)
        sys.path_importer_cache.clear()
