"""Holds a job to its share of the host: its threads, and the GPUs that it sees."""

from __future__ import annotations

import importlib
import os
import sys
from contextlib import suppress
from typing import Any

from . import machine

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
