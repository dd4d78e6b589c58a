"""The machine's sizes, as a container's limits leave them."""

from __future__ import annotations

import functools
import math
import os
import re
import subprocess
from pathlib import Path
from typing import Any

CSV = "--format=csv,noheader,nounits"
LISTED = re.compile(r"^(?:GPU (\d+):| +MIG (\S+\.(\d+)gb\S*)).*\(UUID: (\S+)\)", re.MULTILINE)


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


def nvidia_smi(*arguments: str) -> tuple[bool, str]:
    """Whether it worked, and what it said."""
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments], stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        )
    except subprocess.TimeoutExpired:
        return False, "nvidia-smi does not answer"
    except OSError:
        return False, ""
    return done.returncode == 0, done.stdout or done.stderr


def listed_gpus() -> list[str] | None:
    """The entries of CUDA_VISIBLE_DEVICES, where it is set."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return None if listed is None else [entry.strip() for entry in listed.split(",")]


@functools.cache
def cards() -> tuple[bool, str]:
    return nvidia_smi("--query-gpu=name,memory.total", CSV)


def driver() -> str:
    return nvidia_smi("--query-gpu=driver_version", CSV)[1]


def gpus() -> list[dict[str, Any]]:
    """The GPUs that CUDA may use here. nvidia-smi itself ignores CUDA_VISIBLE_DEVICES."""
    works, text = cards()
    rows = [line.rpartition(", ") for line in text.splitlines() if works and ", " in line]
    found = [{"name": name, "memory": int(size) * 2**20 if size.isdigit() else 0} for name, _, size in rows]
    listed = listed_gpus()
    if listed is None or not found:
        return found
    named = {str(index): gpu for index, gpu in enumerate(found)}
    if any(entry.startswith(("GPU-", "MIG-")) for entry in listed):
        named |= by_uuid(found)
    chosen = []
    for entry in listed:
        matches = [gpu for name, gpu in named.items() if name == entry or (len(entry) > 4 and name.startswith(entry))]
        if len(matches) != 1:
            break  # as CUDA does
        chosen += matches
    return chosen


def by_uuid(found: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Cards, and the MIG slices that are listed under each."""
    named, card = {}, found[0]
    for index, profile, size, uuid in LISTED.findall(nvidia_smi("-L")[1]):
        if profile:
            named[uuid] = {"name": f"{card['name']} MIG {profile}", "memory": int(size) * 10**9}
        elif int(index) < len(found):
            named[uuid] = card = found[int(index)]
    return named
