"""Listing and reading files, and showing the data to jobs."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from .faults import UserFault
from .workspace import Workspace, delete, inside, open_regular

MAX_LISTED = 200_000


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
