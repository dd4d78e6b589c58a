"""The machine's sizes, as a container's limits leave them."""

from __future__ import annotations

import functools
import math
import os
import subprocess
from pathlib import Path
from typing import Any


def cgroup_values(name: str) -> list[list[str]]:
    """The words of a control file, from this process's cgroup upwards (v2, or v1 as a container mounts it)."""
    try:
        own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    except OSError:
        return []
    folders = [Path(own), *Path(own).parents, Path("memory"), Path("cpu")]
    files = ["/sys/fs/cgroup" / folder / name for folder in folders]
    return [file.read_text().split() for file in files if os.access(file, os.R_OK)]


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    old = [word for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us") for line in cgroup_values(name) for word in line]
    quotas = [words for words in [*cgroup_values("cpu.max"), old] if len(words) == 2 and words[0].isdigit()]
    return min([count, *(math.ceil(int(quota) / int(period)) for quota, period in quotas)])


def memory() -> int:
    limits = [words[0] for name in ("memory.max", "memory.limit_in_bytes") for words in cgroup_values(name)]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(int(limit) for limit in limits if limit.isdigit())])


def memory_kills() -> int:
    """How many processes of this cgroup the kernel has killed for memory."""
    for words in cgroup_values("memory.events") + cgroup_values("memory.oom_control"):
        if "oom_kill" in words:
            return int(words[words.index("oom_kill") + 1])
    return 0


@functools.cache
def gpus() -> list[dict[str, Any]]:
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [line.rpartition(", ") for line in done.stdout.splitlines() if ", " in line]
    return [{"name": name, "memory": int(size) * 2**20 if size.isdigit() else 0} for name, _, size in rows]
