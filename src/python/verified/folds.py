"""The job that validates script.py: reads plan.json, and writes result.bin or crash.json.

result.bin is a line of JSON, and then each fold's predictions: for its own rows and for the sealed ones.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import forks
import numpy as np
from checks import check_deliverable
from contract import SCRIPT, call, load_script, predictions
from crashes import Crash
from params import settled, suggest
from table import Table

SAMPLE_ROWS = 2000
SAMPLE_SECONDS = 30
# The share of the time left that is promised to the script; the rest is for predicting and for overruns.
PROMISED = 0.75


class Attempt:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.deadline = time.monotonic() + plan["seconds"]
        self.script = Path(SCRIPT).absolute()
        self.source = self.script.read_text(encoding="utf-8")
        self.tree = forks.parse(self.source)
        forks.import_ahead(self.tree)
        self.table = Table(plan["device"])
        self.start_seconds = plan["seconds"] - (self.deadline - time.monotonic())
        self.params: dict[str, Any] = {}
        for text in plan["params"]:
            self.params.update(json.loads(text))

    def time_for(self, rounds: float) -> float:
        return float(max(0.1, PROMISED * (self.deadline - time.monotonic()) / rounds))

    def try_sample(self) -> None:
        """Shows a typo in seconds. Faults that a small table may itself cause are left to the full run."""
        signal.alarm(max(1, round(min(SAMPLE_SECONDS, self.time_for(8)))))
        threads = self.plan["cores"]
        module = load_script(self.script)
        rows, y = self.table.sample(*self.table.training(self.plan["folds"][0]), SAMPLE_ROWS)
        context = self.table.context(threads, min(3, self.time_for(20)), rows)
        params = dict(self.params)
        try:
            params |= settled(module, self.table.frame(rows), y.copy(), context, params)
            model = call(module.fit, context, self.table.frame(rows), y, **params)
        except (ValueError, IndexError, RuntimeError, ArithmeticError, AssertionError):
            return
        predictions(module, model, self.table.frame(rows[:200]), self.table.context(threads, context.seconds))

    def choose_params(self, threads: int, rounds: float) -> tuple[dict[str, Any], dict[str, Any], str | None]:
        """The params, what `settle` adds to them, and Optuna's point."""
        module = load_script(self.script)
        rows, y = self.table.training(0)
        context = self.table.context(threads, self.time_for(rounds + 1), rows)
        params, point = dict(self.params), None
        if self.plan["tune"]:
            suggested, point = suggest(module, self.plan["tune"], context)
            params |= suggested
        return params, settled(module, self.table.frame(rows), y, context, params), point

    def run_fold(self, fold: int, threads: int, seconds: float) -> dict[str, Any]:
        started = time.monotonic()
        module = load_script(self.script)
        rows, y = self.table.training(fold)
        model = call(module.fit, self.table.context(threads, seconds, rows), self.table.frame(rows), y, **self.params)
        fitted = time.monotonic()
        asked = np.concatenate([self.table.rows(f"valid-{fold}"), self.table.rows("sealed")])
        context = self.table.context(threads, seconds)
        values = predictions(module, model, self.table.frame(asked), context)
        times = {"fit": fitted - started, "predict": time.monotonic() - fitted, "save": 0.0}
        if fold == 0:
            times["save"] = check_deliverable(module, model, self.table.frame(asked), values, context)
        return {"values": values, "times": times, "tunable": callable(getattr(module, "space", None))}

    def run(
        self, steps: Sequence[Callable[[], Any]], threads: int, lanes: int = 1, may_end: int = 0
    ) -> list[forks.Ended]:
        """The steps' ends in the steps' order. The first failure ends the job."""
        ends: list[forks.Ended] = []
        with closing(forks.run_steps(steps, lanes, threads)) as running:
            for ended in running:
                ends.append(ended)
                if ended.code not in (0, may_end):
                    break
        last = ends[-1]
        if last.code not in (0, may_end):
            give_up(last.code, last.value)
        return sorted(ends, key=lambda ended: ended.index)


def give_up(code: int, crash: Crash | None) -> NoReturn:
    """Ends as the step did, so that the host can tell a kill for memory."""
    if crash:
        Path("crash.json").write_text(json.dumps(crash), encoding="utf-8")
        print(crash["trace"] or crash["lead"], file=sys.stderr, flush=True)
    if code < 0:
        os.kill(os.getpid(), -code)
    sys.exit(code if code > 0 else 1)


def validate(attempt: Attempt) -> None:
    plan = attempt.plan
    waiting: list[int] = plan["folds"]
    parallel = forks.is_parallel(attempt.tree)
    lanes = min(len(waiting), plan["cores"]) if parallel else 1
    threads = max(1, plan["cores"] // lanes)
    if plan["sample"]:
        attempt.run([attempt.try_sample], plan["cores"], may_end=-signal.SIGALRM)
    given, point, started = attempt.params, None, time.monotonic()
    if not plan["settled"] and (plan["tune"] or "settle" in attempt.source):
        alone = threads if parallel and attempt.table.small else plan["cores"]
        given, found, point = attempt.run([partial(attempt.choose_params, alone, len(waiting) / lanes)], alone)[0].value
        attempt.params = given | found

    settle = time.monotonic() - started
    promised = attempt.time_for(len(waiting) / lanes)
    first = max(2, lanes)
    may_pause = plan["pauseOver"] is not None and len(waiting) >= first + lanes
    done: list[dict[str, Any]] = []
    for batch in [waiting[:first], waiting[first:]] if may_pause else [waiting]:
        if done and done[-1]["times"]["fit"] * len(batch) / lanes > plan["pauseOver"]:
            break  # the controller decides whether the rest is worth its time
        for ended in attempt.run(
            [partial(attempt.run_fold, fold, threads, promised) for fold in batch], threads, lanes
        ):
            times = {name: seconds / ended.crowding for name, seconds in ended.value["times"].items()}
            done.append({**ended.value, "times": times})

    header = {
        "params": json.dumps(attempt.params),
        "given": json.dumps(given),
        "point": point,
        "tunable": done[0]["tunable"],
        "parallel": parallel,
        "threads": threads,
        "promised": promised,
        "start": attempt.start_seconds,
        "settle": settle,
        "times": [fold["times"] for fold in done],
    }
    with open("result.bin", "wb") as file:
        file.write(json.dumps(header).encode() + b"\n")
        for fold in done:
            file.write(fold["values"].astype("<f4" if attempt.table.base.classes else "<f8").tobytes())


if __name__ == "__main__":
    validate(Attempt(json.loads(Path("plan.json").read_text(encoding="utf-8"))))
