"""Which installed packages can really use the GPU. Each is tried in a process of its own, once for each driver."""

from __future__ import annotations

import glob
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import builds, machine, sandbox
from .environment import Environment
from .workspace import digest

TRIAL_SECONDS = 60
DATA = "import numpy as np; x = np.arange(64.0).reshape(32, 2); y = np.arange(32.0); "
TRIALS = {
    "torch": "import torch; torch.ones(8, device='cuda').sum().item()",
    # It falls back to the CPU by itself, with only a warning.
    "xgboost": DATA + "import xgboost as xgb; trees = xgb.train({'device': 'cuda'}, xgb.DMatrix(x, y), 1); "
    "assert '\"device\":\"cuda' in trees.save_config(), 'it has no CUDA build, or finds no driver for it'",
    "catboost": DATA + "import catboost; catboost.CatBoostRegressor(1, task_type='GPU', gpu_ram_part=0.1, "
    "allow_writing_files=False).fit(x, y)",
    "lightgbm": DATA + "import lightgbm as lgb; lgb.train({'device_type': 'cuda'}, lgb.Dataset(x, y), 1)",
    "tensorflow": "import tensorflow as tf; assert 'GPU' in (tf.ones(8) + 1).device, 'it finds no GPU'",
    "jax": "import jax; (jax.device_put(1.0, jax.devices('gpu')[0]) + 1).item()",
    "cupy": "import cupy; cupy.ones(8).sum().item()",
}
# Its usual build has no CUDA, so that is no news.
QUIET = {"lightgbm"}
MODEST = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def describe(host: str, environment: Environment, aborted: threading.Event) -> tuple[dict[str, Any], list[str]]:
    """The `gpus` and `cuda` of a host's info, and warnings for the person."""
    gpus = machine.gpus()
    if not gpus:
        fault = driver_fault()
        return {"gpus": []}, [f"No GPU can be used on {host}, so all runs on the CPU: {fault}"] if fault else []
    faults = try_packages(environment, aborted)
    warnings = [
        f"{name} cannot use the GPU on {host}, so it runs on the CPU: {fault}"
        for name, fault in faults.items()
        if fault and name not in QUIET
    ]
    gpu = builds.local_gpu()
    if gpu and gpu.driver < builds.LEAST_DRIVER[12]:
        warnings.append(
            f"The driver of {host} is version {gpu.driver}, and the GPU packages that nightfit can install need "
            f"{builds.LEAST_DRIVER[12]} or later. They will run on the CPU."
        )
    return {"gpus": gpus, "cuda": {name: not fault for name, fault in faults.items()}}, warnings


def driver_fault() -> str:
    works, said = machine.cards()
    if works or machine.listed_gpus() in ([""], ["-1"]):
        return ""
    if said.strip():
        return said.strip().splitlines()[0][:200]
    for device in map(Path, glob.glob("/sys/bus/pci/devices/*")):
        with suppress(OSError):
            if (device / "vendor").read_text().strip() == "0x10de" and (device / "class").read_text()[:4] == "0x03":
                return "it has an NVIDIA card, but no nvidia-smi. Install the driver, or give the container the GPU."
    return ""


def try_packages(environment: Environment, aborted: threading.Event) -> dict[str, str]:
    """For each package that is there, why it cannot use the GPU, or nothing. Only a success is remembered."""
    driver = machine.driver()
    found = {
        name: (package, version)
        for package, version in environment.packages().items()
        if (name := re.sub(r"-(cpu|gpu|cu(da)?\d+x?)$", "", package)) in TRIALS
    }

    def fault_of(name: str) -> str:
        mark = environment.folder / f"cuda-{digest(found[name], driver, machine.gpus())}"
        fault = "" if mark.exists() else trial(environment, TRIALS[name], aborted)
        if not fault:
            with suppress(OSError):
                mark.touch()
        return fault

    with ThreadPoolExecutor(len(TRIALS)) as pool:
        return dict(pool.map(lambda name: (name, fault_of(name)), sorted(found)))


def trial(environment: Environment, code: str, aborted: threading.Event) -> str:
    """As a job would run it."""
    space, argv, env = environment.space, [str(environment.python), "-c", code], environment.variables() | MODEST
    if sandbox.check(space):
        argv, env = sandbox.command(space, environment) + argv, sandbox.confined(space, env)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=env,
            cwd=folder,
            start_new_session=True,
        )
        deadline = time.monotonic() + TRIAL_SECONDS
        while process.poll() is None:
            if aborted.wait(0.02) or time.monotonic() > deadline:
                os.killpg(process.pid, signal.SIGKILL)
                if aborted.is_set():
                    raise InterruptedError
                return f"a first step on it took over {TRIAL_SECONDS} s"
        log.seek(0)
        errors = re.findall(r"(?m)^[\w.]*(?:Error|Exception): (.+)", log.read().decode(errors="replace"))
    return "" if process.returncode == 0 else [f"it ended with code {process.returncode}", *errors][-1][:200]
