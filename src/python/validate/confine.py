"""Shuts a process in with Linux's unprivileged means, so that it can neither find labels nor leave any behind."""

from __future__ import annotations

import ctypes
import functools
import glob
import os
import shutil
import signal
import stat
import struct
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

LINUX = sys.platform == "linux"
SHM = Path("/dev/shm")
DEVICES = "null zero full random urandom tty ptmx pts nvidia* dri kfd dxg accel* infiniband".split()  # noqa: SIM905
SYSTEM = {Path(path) for path in ("/", "/etc", "/opt", "/usr", "/var")}
# A folder that leads to a hidden path is shown entry by entry. With more entries than this, it is hidden too.
MOST_ENTRIES = 200
# A step's files in a shared /dev/shm belong to the group with this number plus its pid, which is at most 2 ** 22.
GROUPS = range(2_000_000_000, 2_000_000_000 + 2**22 + 1)

# From linux/landlock.h, linux/sched.h, linux/mount.h, linux/prctl.h and linux/capability.h.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_DEVICES, TRUNCATE = 1, 2, 4, 8, 1 << 6 | 1 << 11, 1 << 14
READ = EXECUTE | READ_FILE | READ_DIR
SCOPE_SOCKETS_AND_SIGNALS = 3
NEW_MOUNTS, NEW_IPC, NEW_USER = 0x20000, 0x8000000, 0x10000000
BIND, RECURSIVE, SLAVE = 0x1000, 0x4000, 0x80000
SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 36, 38
CAPABILITY_VERSION, DAC_OVERRIDE = 0x20080522, 2


def libc(name: str, *arguments: int | bytes | None) -> int:
    passed = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(c_library(), name)(*passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


@functools.cache
def c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


@functools.cache
def devices() -> list[Path]:
    return [Path(path) for name in DEVICES for path in glob.glob(f"/dev/{name}")]


def prepare() -> None:
    """In the process that forks the steps: takes in their orphans, and finds once what each of them will need."""
    adopt_orphans()
    clear_strays(())
    if landlock_version():
        devices()


@functools.cache
def landlock_version() -> int:
    """0 where the host has no Landlock."""
    try:
        return libc("syscall", CREATE_RULESET, None, 0, 1) if LINUX else 0
    except OSError:
        return 0


def readable(shown: Iterable[Path], hidden: Iterable[Path]) -> set[Path]:
    """Landlock only allows, so this lists all around the hidden paths. A shown path may lie within a hidden one."""
    closed = {path.resolve() for path in (*hidden, Path("/dev"))} - SYSTEM
    ways = {parent for path in closed for parent in path.parents}

    def around(path: Path) -> Iterator[Path]:
        if path in closed:
            return
        if path not in ways:
            yield path
            return
        with suppress(OSError):
            entries = [entry for entry in path.iterdir() if not entry.is_symlink()]
            for entry in entries if len(entries) <= MOST_ENTRIES or path in SYSTEM else []:
                yield from around(entry)

    return {found for path in (Path("/"), *shown) for found in around(path.resolve())}


def confine(reads: Iterable[Path], writes: Iterable[Path], shm: Path, alone: bool) -> bool:
    """From now on only these paths can be opened. False where that leaves the process without /dev/shm."""
    if not LINUX:
        return True
    has_shm = replace_shm(shm)
    if not has_shm:
        with suppress(OSError):  # only root can
            os.setgroups([])
            os.setgid(GROUPS[os.getpid()])
        has_shm = alone or not landlock_version()
    with suppress(OSError):  # It has no capabilities to drop.
        libc("capset", struct.pack("Ii", CAPABILITY_VERSION, 0), struct.pack("6I", *[DAC_OVERRIDE] * 2, 0, 0, 0, 0))
    libc("prctl", SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if landlock_version():
        # CUDA names its threads through /proc, and does not start if it cannot.
        restrict(reads, [*writes, *devices(), Path("/proc"), *([SHM] if has_shm else [])])
    return has_shm


def replace_shm(folder: Path) -> bool:
    """Semaphores and shared tensors need /dev/shm, so it becomes this folder where namespaces are allowed."""
    user, group = os.getuid(), os.getgid()
    try:
        try:
            libc("unshare", NEW_MOUNTS | NEW_IPC)
        except OSError:
            libc("unshare", NEW_MOUNTS | NEW_IPC | NEW_USER)
            maps = {"setgroups": "deny", "gid_map": f"{group} {group} 1", "uid_map": f"{user} {user} 1"}
            with suppress(OSError):  # Unmapped, it goes by the name of nobody, with the same rights.
                for name, text in maps.items():
                    Path("/proc/self", name).write_text(text)
        libc("mount", None, b"/", None, RECURSIVE | SLAVE, None)
        libc("mount", bytes(folder), bytes(SHM), None, BIND, None)
    except OSError:
        return False
    return True


def restrict(reads: Iterable[Path], writes: Iterable[Path]) -> None:
    version = landlock_version()
    handled = (1 << min(12 + version, 15)) - 1  # Versions 2 and 3 each added a right.
    rules = struct.pack("3Q", handled, 0, SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = libc("syscall", CREATE_RULESET, rules, len(rules), 0)
    for paths, rights in ((reads, READ), (writes, handled & ~MAKE_DEVICES)):
        for path in paths:
            with suppress(OSError):  # What cannot be opened needs no rule.
                descriptor = os.open(path, os.O_PATH)
                try:
                    is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
                    fitting = rights if is_folder else rights & (EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE)
                    libc("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", fitting, descriptor), 0)
                finally:
                    os.close(descriptor)
    libc("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def adopt_orphans() -> None:
    if LINUX:
        libc("prctl", SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def clear_strays(running: Collection[int]) -> None:
    """Ends this process's children but `running`, and deletes what steps that are gone left in a shared /dev/shm."""
    while strays := [pid for pid in children() if pid not in running]:
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)  # Its own children come here, and go in the next round.
    for folder, folders, files in os.walk(SHM):
        for path in (Path(folder, name) for name in folders + files):
            with suppress(OSError):
                group = path.lstat().st_gid
                if group in GROUPS and not os.path.exists(f"/proc/{GROUPS.index(group)}"):
                    shutil.rmtree(path, ignore_errors=True)
                    path.unlink(missing_ok=True)


def children() -> list[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found
