"""Holds a job to its share of the host: its threads, and the GPUs that it sees. Measures its use of those."""

from __future__ import annotations

import importlib
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any

from . import machine

SAMPLE_SECONDS = 0.5
READING = re.compile(r"^(\d+), (\d+)$", re.MULTILINE)
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


def devices(slot: dict[str, Any] | None) -> list[str]:
    """The slot's GPUs by the names that CUDA and nvidia-smi take."""
    places, listed = slot["gpus"] if slot else [], machine.listed_gpus()
    return [
        str(place) if listed is None else listed[place] for place in places if listed is None or place < len(listed)
    ]


def enter(slot: dict[str, Any] | None) -> None:
    if not slot:
        return
    if slot["gpus"]:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(devices(slot))
        os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # as nvidia-smi numbers them
    threads = max(1, int(slot["cores"]))
    if threads < (os.cpu_count() or 1):
        for name in THREAD_VARIABLES:
            given = os.environ.get(name, "")
            if not (given.isdigit() and 0 < int(given) < threads):
                os.environ[name] = str(threads)
        limit_loaded(threads)


def limit_loaded(threads: int) -> None:
    """The libraries of a warm interpreter read those variables long ago."""
    if "numpy" in sys.modules:
        with suppress(ImportError):
            for pool in importlib.import_module("threadpoolctl").ThreadpoolController().lib_controllers:
                if pool.num_threads > threads:
                    pool.set_num_threads(threads)
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_cpu_count(min(threads, arrow.cpu_count()))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(min(threads, torch.get_num_threads()))


class GpuMeter:
    """Reads whole devices, since in a container nvidia-smi gives wrong pids."""

    def __init__(self, devices: list[str]) -> None:
        self.devices = devices
        self.samples: list[tuple[int, float]] = []
        self.stopped = threading.Event()
        if devices:
            threading.Thread(target=self.watch, daemon=True).start()

    def watch(self) -> None:
        query = ["--query-gpu=memory.used,utilization.gpu", machine.CSV, "-i", ",".join(self.devices)]
        while True:
            readings = READING.findall(machine.nvidia_smi(*query)[1])
            if len(readings) == len(self.devices):
                used, busy = (sum(map(int, column)) for column in zip(*readings))  # noqa: B905 (Python 3.9)
                self.samples.append((used * 2**20, busy / 100 / len(readings)))
            if self.stopped.wait(SAMPLE_SECONDS):
                return

    def stop(self) -> dict[str, dict[str, float]]:
        """What to add to the job's end. The first sample tells of the time before the job, and of others' memory."""
        self.stopped.set()
        samples = self.samples[:]
        if len(samples) < 2:
            return {}
        used = [memory for memory, _ in samples]
        busy = sum(share for _, share in samples[1:]) / (len(samples) - 1)
        return {"gpu": {"memory": max(used) - min(used), "busy": round(busy, 3)}}
