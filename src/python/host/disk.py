"""Holds a job to its share of the disk, and tells a job that filled the disk from one that found it full."""

from __future__ import annotations

import errno
import functools
import os
import stat
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .workspace import delete

SCRATCH_PREFIX = "nightfit-"
FULL = (errno.ENOSPC, errno.EDQUOT)
FIRST_COUNT_SECONDS = 2
Entry = tuple[str, os.stat_result]


class Usage(NamedTuple):
    bytes: int
    files: int

    def exceeds(self, limit: Usage) -> bool:
        return self.bytes > limit.bytes or self.files > limit.files


LIMIT = Usage(50 * 2**30, 100_000)
# Kept free for the journal and for other programs; on a disk that is short already, a quarter of what is free.
RESERVE = Usage(2**30, 10_000)
# Any script may write this much, so a disk that cannot take it was full before.
SMALL = Usage(16 * 2**20, 1000)
AMPLE = Usage(2 * SMALL.bytes, SMALL.files + 100)


def entries(folder: Path) -> Iterator[Entry]:
    """Each folder comes before its content. Links, mounts and jobs' temporary folders are not entered."""
    waiting = [str(folder)] if folder.is_dir() and not folder.is_symlink() else []
    while waiting:
        with suppress(OSError), os.scandir(parent := waiting.pop()) as listed:
            device = os.stat(parent).st_dev
            for entry in listed:
                with suppress(OSError):
                    info, is_folder = entry.stat(follow_symlinks=False), entry.is_dir(follow_symlinks=False)
                    # On an overlay, files that are no mounts may show another device too.
                    mounted = info.st_dev != device and (is_folder or not os.access(entry, os.W_OK))
                    if mounted or (parent == str(folder) and entry.name.startswith(SCRATCH_PREFIX)):
                        continue
                    yield entry.path, info
                    if is_folder:
                        waiting.append(entry.path)


def usage(found: Iterable[Entry]) -> Usage:
    sizes = [info.st_blocks * 512 for _, info in found]
    return Usage(sum(sizes), len(sizes))


def remove(found: Iterable[Entry]) -> None:
    for path, info in reversed(list(found)):
        with suppress(OSError):
            (os.rmdir if stat.S_ISDIR(info.st_mode) else os.unlink)(path)


def free(folder: Path) -> Usage:
    """Zero for what the file system does not tell."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return Usage(0, 0)
    return Usage(disk.f_bavail * disk.f_frsize, disk.f_favail)


def has_room(folder: Path, needed: Usage) -> bool:
    """Found by writing. A volume of a cluster shows the cluster's free space, and may refuse only at fsync or close."""
    trial = None
    try:
        trial = Path(tempfile.mkdtemp(dir=folder))
        for number in range(1, needed.files):
            (trial / str(number)).touch()
        with (trial / "0").open("wb") as file:
            file.writelines([os.urandom(2**20)] * (needed.bytes // 2**20))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        return error.errno not in FULL
    finally:
        if trial:
            delete(trial)
    return True


class Guard:
    """Watches what a job writes: to its own folders, to the run's `caches`, and to the `home` that runs share."""

    def __init__(self, folder: Path, scratch: Path, job: dict[str, Any], since: float) -> None:
        self.folder, self.own = folder, [folder, scratch]
        self.caches = [Path(path) for path in job["caches"]]
        self.home = [Path(job["home"])] if job["home"] else []
        self.since = since  # by the file system's clock
        self.free_before = [free(path) for path in self.own]
        self.next_count = time.monotonic() + FIRST_COUNT_SECONDS
        self.counted = False
        self.overrun: Usage | None = None
        self.stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self.watch, daemon=True).start()

    def written(self, shared: list[Path]) -> Iterator[Entry]:
        for folder in self.own:
            yield from entries(folder)
        for folder in shared:
            yield from (entry for entry in entries(folder) if entry[1].st_ctime >= self.since)

    def cached(self) -> Iterator[Entry]:
        return (entry for folder in self.caches for entry in entries(folder))

    @functools.cached_property
    def data_files(self) -> int:
        return usage(entries((self.folder.parent.parent / "data").resolve())).files

    def over_limit(self, used: Usage) -> bool:
        """A script may keep a file for each of the data's."""
        return used.exceeds(LIMIT) and used.exceeds(Usage(LIMIT.bytes, LIMIT.files + self.data_files))

    def shortages(self) -> list[tuple[int, int]]:
        """What has fallen below the reserve, as its place in a Usage, with how much of it went during the job."""
        pairs = zip(self.free_before, map(free, self.own))  # noqa: B905 (Python 3.9)
        return [
            (kind, before[kind] - now[kind])
            for before, now in pairs
            for kind in (0, 1)
            if now[kind] < min(RESERVE[kind], before[kind] // 4)
        ]

    def is_to_blame(self, used: Usage, full: bool = False) -> bool:
        if self.over_limit(used):
            return True
        short = self.shortages()
        return used.exceeds(SMALL) and (any(2 * used[kind] >= gone for kind, gone in short) if short else full)

    def watch(self) -> None:
        was_short = False
        while not self.overrun and not self.stopped.wait(0.05):
            began, short = time.monotonic(), bool(self.shortages())
            if began > self.next_count or (short and not was_short):
                used, self.counted = usage(self.written(self.caches + self.home)), True
                self.overrun = used if self.is_to_blame(used) else None
                self.next_count = began + max(1, 20 * (time.monotonic() - began))
            was_short = short

    def settle(self, failed: bool) -> dict[str, Any]:
        """Clears up after a job that ran out of disk, and gives what to change in its end.

        It is of the kind `disk` where the job is to blame, and `full` where it failed on a disk that others filled.
        """
        self.stopped.set()
        short, shared = bool(self.shortages()), self.caches + self.home
        used = usage(self.written(shared if self.counted or short or failed else self.caches))
        tried = self.own if failed or used.exceeds(SMALL) else []
        full = [folder for folder in tried if not has_room(folder, Usage(SMALL.bytes, 1))]
        end: dict[str, Any] = {}
        if self.overrun or self.is_to_blame(used, bool(full)):
            end = {"kind": "disk", "written": (self.overrun or used)._asdict()}
        elif failed and self.folder in full:
            end = {"kind": "full"}
        if end:
            delete(self.folder)
            remove(self.written(shared))
        # What earlier jobs cached can be computed again.
        if self.over_limit(usage(self.cached())) or (full and not all(has_room(path, AMPLE) for path in self.caches)):
            remove(self.cached())
        return end
