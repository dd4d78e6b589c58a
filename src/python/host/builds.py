"""Which builds of the GPU packages a driver and a card can run. The index's newest are made for CUDA 13."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from . import machine

LEAST_DRIVER = {13: 580, 12: 525}


class Gpu(NamedTuple):
    driver: int
    capability: float

    @property
    def cuda(self) -> int:
        """CUDA 13 has also dropped the cards before Turing, such as the V100."""
        return 13 if self.driver >= LEAST_DRIVER[13] and self.capability >= 7.5 else 12


@functools.cache
def local_gpu() -> Gpu | None:
    if not machine.gpus():
        return None
    drivers = re.findall(r"(?m)^(\d+)\.", machine.driver())
    # Drivers before 510 do not tell the capability.
    capabilities = re.findall(r"(?m)^\d+\.\d+$", machine.nvidia_smi("--query-gpu=compute_cap", machine.CSV)[1])
    return Gpu(int(drivers[0]), min(map(float, capabilities), default=7.5)) if drivers else None


def build_for(gpu: Gpu | None, requirement: str) -> str:
    return re.sub(r"(?i)^xgboost(?![\w.-])", "xgboost-cu12", requirement) if gpu and gpu.cuda == 12 else requirement


def limits(gpu: Gpu | None) -> list[str]:
    """The index has one build of each torch: for CUDA 13 from 2.11, and without Pascal and older cards from 2.8."""
    if gpu is None or gpu.cuda == 13:
        return []
    return ["torch<2.8" if gpu.capability < 7 else "torch<2.11"]
