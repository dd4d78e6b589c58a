"""Measures a job's use of its GPUs. It reads whole devices, since in a container nvidia-smi gives wrong pids."""

from __future__ import annotations

import re
import threading

from . import machine

SAMPLE_SECONDS = 0.5
READING = re.compile(r"^(\d+), (\d+)$", re.MULTILINE)


class Meter:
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
