"""Where things are in a host's workdir, and which paths the controller may name."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import stat
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .faults import Reset

RECORDS = ".jobs"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def inside(root: Path, name: str) -> Path:
    """`root/name`. A job may have left links behind, so none may lie on the way."""
    path = Path(os.path.normpath(root / name))
    if path != root and not (path.is_relative_to(root) and os.path.realpath(path.parent) == str(path.parent)):
        raise ValueError(f"{name!r} is outside the workspace")
    return path


def open_regular(path: Path) -> IO[bytes] | None:
    """None for a link, a pipe, a folder or nothing at all."""
    if os.path.realpath(path) != str(path):
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return open(descriptor, "rb")
    os.close(descriptor)
    return None


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        with suppress(RecursionError):
            shutil.rmtree(path, ignore_errors=True)
        if path.exists():  # A script may have made folders read-only, or nested them very deeply.
            for argv in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run([*argv, path], stdin=subprocess.DEVNULL, capture_output=True)
    else:
        path.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        draft.write_text(text, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def try_lock(file: IO[Any], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, aborted: threading.Event) -> Iterator[IO[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        while not try_lock(file):
            if aborted.wait(0.02):
                raise InterruptedError
        yield file


class Workspace:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.name: str = settings["name"]
        self.workdir = Path(os.path.realpath(os.path.expanduser(settings["workdir"])))
        self.root: Path = self.workdir / "runs" / settings["run"]
        self.records = self.root / RECORDS
        # What a sandboxed job must not be able to rewrite is kept outside the workspace.
        self.state: Path = self.workdir / "state" / settings["run"]
        self.code = self.workdir / "code" / digest(settings["sources"])
        self.home = self.workdir / "home"

    def create(self) -> None:
        for folder in (self.state, self.home, self.root / "jobs", self.records):
            folder.mkdir(parents=True, exist_ok=True)
        self.write_code()

    def write_code(self) -> None:
        for name, text in self.settings["sources"].items():
            path = self.code / "nightfit_host" / name
            if not path.exists():
                replace_text(path, text)

    def require(self) -> None:
        if not self.records.is_dir():
            raise Reset(f"The workspace {self.root} is gone from {self.name}.")

    def data(self) -> Path | None:
        """The file or folder that jobs see under `data/`."""
        pointer = self.state / "data"
        return Path(os.readlink(pointer)) if pointer.is_symlink() else None

    def stores(self) -> list[Path]:
        """The uploaded copies of data. A workdir such as /workspace may hold the user's own `data/` too."""
        return list(self.workdir.glob(f"data/{'[0-9a-f]' * 16}"))

    def drop_data(self) -> None:
        """Deletes the uploaded copy of the data, unless another run uses it. Data that is used in place stays."""
        data = self.data()
        delete(self.state / "data")
        if data and data in {Path(os.path.realpath(store / "files")) for store in self.stores()}:
            others = {os.path.realpath(state / "data") for state in self.state.parent.iterdir()}
            if str(data) not in others:
                delete(data.parent)

    def drop_state(self) -> None:
        """All but what a watchdog, a server or a scheduler may still need."""
        for name in ("data", "view", "parts", "times", "upload.lock"):
            delete(self.state / name)
        with suppress(OSError):
            self.state.rmdir()

    def disk_free(self) -> int:
        return shutil.disk_usage(self.workdir).free
