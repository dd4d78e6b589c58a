"""A volume like a pod's MooseFS, over a plain folder: volume.py FOLDER MOUNT BYTES

Its times are whole seconds, its free space is a cluster's, and past its quota it refuses only at close or fsync.
"""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any

from fusepy import FUSE, Operations

FOLDER, MOUNT, QUOTA = sys.argv[1], sys.argv[2], int(sys.argv[3])
PASSED: dict[str, Callable[..., Any]] = {
    "chmod": os.chmod,
    "mkdir": os.mkdir,
    "open": os.open,
    "readlink": os.readlink,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
}


def size_of(folder: str) -> int:
    """A link may lead back into the mount, which would wait for this process."""
    return sum(
        size_of(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat(follow_symlinks=False).st_size
        for entry in os.scandir(folder)
    )


class Volume(Operations):
    use_ns = True

    def __init__(self) -> None:
        self.refused: set[int] = set()
        self.used: int | None = None

    def __call__(self, operation: str, path: str, *args: Any) -> Any:
        if operation in ("unlink", "rename", "truncate"):
            self.used = None
        return (PASSED.get(operation) or getattr(self, operation))(f"{FOLDER}{path}", *args)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        info = os.fstat(handle) if handle else os.lstat(path)
        sizes = {name: getattr(info, name) for name in ("st_mode", "st_nlink", "st_size", "st_blocks", "st_uid")}
        return sizes | {name: int(getattr(info, name)) * 10**9 for name in ("st_mtime", "st_ctime")}

    def statfs(self, path: str) -> dict[str, int]:
        return {"f_frsize": 2**16, "f_namemax": 255} | dict.fromkeys(("f_blocks", "f_bavail", "f_favail"), 2**32)

    def readdir(self, path: str, handle: int) -> list[str]:
        return os.listdir(path)

    def rename(self, path: str, new: str) -> None:
        os.rename(path, FOLDER + new)

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, path)

    def link(self, path: str, target: str) -> None:
        os.link(FOLDER + target, path)

    def utimens(self, path: str, times: tuple[int, int]) -> None:
        os.utime(path, ns=times)

    def truncate(self, path: str, size: int, handle: int | None = None) -> None:
        os.truncate(path, size)

    def create(self, path: str, mode: int) -> int:
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, handle: int) -> bytes:
        return os.pread(handle, size, offset)

    def write(self, path: str, content: bytes, offset: int, handle: int) -> int:
        growth = max(0, offset + len(content) - os.fstat(handle).st_size)
        self.used = size_of(FOLDER) if self.used is None else self.used
        if handle in self.refused or self.used + growth > QUOTA:
            self.refused.add(handle)
            return len(content)
        self.used += growth
        return os.pwrite(handle, content, offset)

    def flush(self, path: str, handle: int) -> None:
        if handle in self.refused:
            raise OSError(errno.EDQUOT, path)

    def fsync(self, path: str, data_only: int, handle: int) -> None:
        self.flush(path, handle)

    def release(self, path: str, handle: int) -> None:
        self.refused.discard(handle)
        os.close(handle)


FUSE(Volume(), MOUNT, nothreads=True, allow_other=True, big_writes=True)
