"""Listing, reading and receiving files."""

from __future__ import annotations

import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from .faults import Reset, UserFault
from .workspace import Workspace, delete, digest, inside, locked, open_regular

MAX_LISTED = 200_000
UNUSED_SECONDS = 30 * 24 * 3600


def walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """All that is not a folder, links not followed."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from walk(Path(entry.path), f"{prefix}{entry.name}/")
        else:
            with suppress(FileNotFoundError):
                yield prefix + entry.name, entry.stat(follow_symlinks=False)


def locate(space: Workspace, name: str) -> Path | None:
    """The workspace's own `data` is the one link that is followed."""
    first, _, rest = os.path.normpath(name).partition("/")
    data = space.data() if first == "data" else None
    if data and data.is_file():
        return data if not rest or (space.state / "view" / rest).is_symlink() else None
    try:
        return inside(data, rest) if data else inside(space.root, name)
    except ValueError:
        return None


def listing(space: Workspace, folder: str) -> list[dict[str, Any]]:
    path = locate(space, folder)
    if path is None or path.is_symlink():
        return []
    if path == space.data() and path.is_file():
        return [{"path": name, "size": path.stat().st_size} for name in os.listdir(space.state / "view")]
    regular = ({"path": name, "size": info.st_size} for name, info in walk(path) if stat.S_ISREG(info.st_mode))
    return list(islice(regular, MAX_LISTED))


def read(space: Workspace, path: str, offset: int, length: int) -> tuple[int | None, bytes]:
    """The file's size and a piece of it."""
    found = locate(space, path)
    file = open_regular(found) if found else None
    if file is None:
        return None, b""
    with file:
        file.seek(offset)
        return os.fstat(file.fileno()).st_size, file.read(length)


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.is_symlink() and os.readlink(path) == str(target)):
        delete(path)
        path.symlink_to(target)


def use_data(space: Workspace, store: str | None = None, remote: str = "") -> None:
    named = space.workdir / "data" / store / "files" if store else Path(os.path.expanduser(remote))
    source = shown = Path(os.path.realpath(named))
    if not source.exists():
        raise UserFault(f"There is no {remote} on {space.name}. Give --remote-data a path on that host.")
    if source.is_file():
        shown = space.state / "view"
        delete(shown)
        link(shown / named.name, source)
    link(space.state / "data", source)
    link(space.root / "data", shown)


class Upload:
    """Files arriving in a shared data store or in the workspace. Every step can be repeated, by two runs at once too.

    A file is [name, size, modification time in ms]. It grows under another name and is renamed when whole.
    """

    def __init__(self, space: Workspace, aborted: threading.Event, store: str | None) -> None:
        self.shared = store is not None
        self.own = space.workdir / "data" / store if store else space.state
        self.root = self.own / "files" if store else space.root
        self.lock = locked(self.own / "upload.lock", aborted)

    def part(self, file: list[Any]) -> Path:
        return self.own / "parts" / digest(*file)

    def has(self, file: list[Any]) -> bool:
        try:
            info = (self.root / file[0]).lstat()
        except OSError:
            return False
        return stat.S_ISREG(info.st_mode) and [info.st_size, info.st_mtime_ns // 10**6] == file[1:]

    def received(self, file: list[Any]) -> int:
        try:
            return self.part(file).stat().st_size
        except FileNotFoundError:
            return 0

    def plan(self, files: list[list[Any]]) -> list[tuple[int, int]]:
        """Which files are needed, by index, and from which byte."""
        with self.lock:
            (self.own / "parts").mkdir(exist_ok=True)
            self.root.mkdir(exist_ok=True)
            needed = [(index, self.received(file)) for index, file in enumerate(files) if not self.has(file)]
            if self.shared:
                self.tidy({file[0] for file in files}, {self.part(files[index]) for index, _ in needed})
            return needed

    def tidy(self, names: set[str], parts: set[Path]) -> None:
        for name, _ in walk(self.root):
            if name not in names:
                (self.root / name).unlink()
                for parent in list(Path(name).parents)[:-1]:
                    with suppress(OSError):
                        (self.root / parent).rmdir()
        for part in set((self.own / "parts").iterdir()) - parts:
            part.unlink()
        os.utime(self.own)
        for store in self.own.parent.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - store.stat().st_mtime > UNUSED_SECONDS:
                    delete(store)

    def write(self, pieces: list[dict[str, Any]], body: bytes) -> None:
        rest = memoryview(body)
        with self.lock:
            for piece in pieces:
                if not self.has(piece["file"]):
                    self.append(piece["file"], piece["offset"], rest[: piece["length"]])
                rest = rest[piece["length"] :]

    def append(self, file: list[Any], offset: int, content: memoryview) -> None:
        name, size, changed = file
        part = self.part(file)
        if self.received(file) < offset or not part.parent.is_dir():
            raise Reset(f"The first part of {name} is gone from the host.")
        with open(os.open(part, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as out:
            out.seek(offset)
            out.write(content)
        if offset + len(content) == size:
            target = inside(self.root, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_dir():
                delete(target)
            os.utime(part, ns=(changed * 10**6, changed * 10**6))
            part.replace(target)
            if self.shared:
                target.chmod(0o444)
