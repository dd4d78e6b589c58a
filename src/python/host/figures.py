"""Saves matplotlib's open figures into the job's folder."""

from __future__ import annotations

import itertools
import os
import sys
from pathlib import Path


def job_folder() -> Path:
    return Path(os.environ.get("NIGHTFIT_JOB_FOLDER", "."))


def save_open() -> None:
    pyplot = sys.modules["matplotlib.pyplot"]
    for figure in map(pyplot.figure, pyplot.get_fignums()):
        if figure.axes and not getattr(figure.canvas, "saved", False):
            paths = (job_folder() / f"figure-{number}.png" for number in itertools.count(1))
            figure.savefig(next(path for path in paths if not path.exists()), bbox_inches="tight")
    pyplot.close("all")


def save_left_open() -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None or not pyplot.get_fignums():
        return
    # Under a backend that the script chose, nothing tells which figures it saved itself.
    if "nightfit" in pyplot.get_backend() or not any(job_folder().glob("*.png")):
        save_open()
