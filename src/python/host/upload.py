"""Files that the controller sends."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .faults import UserFault
from .workspace import Workspace, delete, digest, inside, locked, replace_text

UNUSED_SECONDS = 30 * 24 * 3600
Stamp = tuple[int, int]  # a size, and a modification time in ms
NO_FILE = (-1, 0)


def hash_of(path: Path) -> str:
    hashed = hashlib.sha1(usedforsecurity=False)
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            hashed.update(chunk)
    return hashed.hexdigest()


def stamp(info: os.stat_result) -> Stamp:
    return (info.st_size, info.st_mtime_ns // 10**6) if stat.S_ISREG(info.st_mode) else NO_FILE


def stamps(folder: str | Path, prefix: str = "") -> dict[str, Stamp]:
    """Of all that is not a folder, links not followed."""
    found = {}
    descriptor = os.open(folder, os.O_RDONLY)  # which saves looking up the whole path of each file
    try:
        for entry in list(os.scandir(descriptor)):
            if entry.is_dir(follow_symlinks=False):
                found.update(stamps(f"{folder}/{entry.name}", f"{prefix}{entry.name}/"))
            else:
                found[prefix + entry.name] = stamp(entry.stat(follow_symlinks=False))
    finally:
        os.close(descriptor)
    return found


class Upload:
    """Files arriving in a shared data store or in the workspace. Every step can be repeated, by two runs at once too.

    A file is [name, size, modification time], and gets that time only when it is whole. Some file systems keep
    whole seconds, which would hide a change within one, so the exact times are also appended to `times`.
    """

    def __init__(self, space: Workspace, aborted: threading.Event, store: str | None) -> None:
        self.space = space
        self.shared = store is not None
        self.own = space.workdir / "data" / store if store else space.state
        self.root = self.own / "files" if store else space.root
        self.parts = self.own / "parts"
        self.times = self.own / "times"
        self.lock = locked(self.own / "upload.lock", aborted)
        self.folders: dict[str, str] = {}

    def found(self, name: str) -> Stamp:
        try:
            return stamp(os.lstat(self.root / name))
        except OSError:
            return NO_FILE

    def exact(self, there: dict[str, Stamp]) -> dict[str, Stamp]:
        """These stamps with the milliseconds that the file system dropped."""
        times: dict[str, int] = {}
        lines = self.times.read_text().splitlines() if self.times.exists() else []
        for line in lines:
            with suppress(ValueError):  # torn by a full disk
                times |= json.loads(line)
        if self.shared and len(lines) > 1:
            replace_text(self.times, json.dumps({name: times[name] for name in times if name in there}))
        return {
            name: (size, times[name] if name in times and times[name] // 1000 * 1000 == changed else changed)
            for name, (size, changed) in there.items()
        }

    def plan(self, files: list[list[Any]]) -> list[tuple[int, int]]:
        """Which files are needed, by index, and from which byte."""
        with self.lock:
            self.parts.mkdir(exist_ok=True)
            self.root.mkdir(exist_ok=True)
            found = stamps(self.root) if self.shared else {file[0]: self.found(file[0]) for file in files}
            there = self.exact(found)
            needed = {index: 0 for index, file in enumerate(files) if there.get(file[0]) != (file[1], file[2])}
            for name, *wanted in (files[index] for index in needed):
                if found.get(name) == tuple(wanted):  # It would pass for the new one.
                    inside(self.root, name).unlink()
            parts = {name: size for name, (size, _) in stamps(self.parts).items()}
            if parts:
                needed = {index: parts.pop(digest(*files[index]), 0) for index in needed}
            if self.shared:
                self.tidy(there.keys() - {file[0] for file in files}, set(parts))
            replaced = sum(max(0, there.get(files[index][0], NO_FILE)[0]) for index in needed)
            self.require_room(sum(files[index][1] - offset for index, offset in needed.items()) - replaced)
            return list(needed.items())

    def require_room(self, size: int) -> None:
        disk = shutil.disk_usage(self.root)
        if disk.total and size > disk.free:  # A network file system may give no sizes, or its cluster's.
            raise UserFault(
                f"The disk of host {self.space.name} is full, or would be: the upload takes {size / 1e6:,.1f} MB, "
                f"and {disk.free / 1e6:,.1f} MB are free.\n"
                f"Free some space in {self.space.workdir} or give the host another `workdir`, "
                "then run `nightfit resume`."
            )

    def tidy(self, names: set[str], parts: set[str]) -> None:
        """Removes these files and parts, and other stores that are long unused."""
        for name in names:
            (self.root / name).unlink()
            for parent in list(Path(name).parents)[:-1]:
                with suppress(OSError):
                    (self.root / parent).rmdir()
        for part in parts:
            (self.parts / part).unlink()
        os.utime(self.own)
        for store in self.space.stores():
            with suppress(FileNotFoundError):
                if time.time() - store.stat().st_mtime > UNUSED_SECONDS:
                    delete(store)

    def write(self, pieces: list[list[Any]], hashed: str, body: bytes) -> bool:
        """False where something is damaged or gone, so that the controller plans again."""
        if hashlib.sha1(body, usedforsecurity=False).hexdigest() != hashed:
            return False
        rest = memoryview(body)
        with self.lock:
            if not self.parts.is_dir():
                return False
            for *file, offset, length, whole in pieces:
                content, rest = rest[:length], rest[length:]
                if self.shared and length == file[1] and self.create(file, content):
                    continue
                if not (self.found(file[0]) == (file[1], file[2]) or self.append(file, offset, content, whole)):
                    return False
            with self.times.open("a") as times:
                ended = {name: changed for name, size, changed, offset, length, _ in pieces if offset + length == size}
                times.write(f"\n{json.dumps(ended)}")
        return True

    def target(self, name: str) -> str:
        """Makes and checks each folder once."""
        folder, _, last = name.rpartition("/")
        if folder not in self.folders:
            parent = inside(self.root, name).parent
            parent.mkdir(parents=True, exist_ok=True)
            self.folders[folder] = str(parent)
        return f"{self.folders[folder]}/{last}"

    def create(self, file: list[Any], content: memoryview) -> bool:
        """The quick way for a small file that is new to the store, where no job looks for it yet."""
        target = self.target(file[0])
        try:
            descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
        except FileExistsError:
            return False
        try:
            while content:
                content = content[os.write(descriptor, content) :]
        finally:
            os.close(descriptor)
        os.utime(target, ns=(file[2] * 10**6,) * 2)  # after the close, which is when a full volume may refuse
        return True

    def append(self, file: list[Any], offset: int, content: memoryview, whole: str | None) -> bool:
        """The file grows under another name, and is renamed when whole."""
        name, size, changed = file
        part = self.parts / digest(*file)
        with open(os.open(part, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as out:
            if out.seek(0, os.SEEK_END) < offset:
                return False
            out.seek(offset)
            out.write(content)
        if offset + len(content) < size:
            return True
        if whole and hash_of(part) != whole:
            part.unlink()
            return False
        target = inside(self.root, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            delete(target)
        os.utime(part, ns=(changed * 10**6,) * 2)
        part.replace(target)
        if self.shared:
            target.chmod(0o444)
        return True
