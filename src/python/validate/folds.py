"""The job that validates script.py: reads plan.json, and writes result.bin or crash.json.

result.bin is a line of JSON, and then each fold's predictions: for its own rows and for the sealed ones. A job that is
told to end writes it too, with the folds that are done. Meanwhile due.txt says when all of them should be.
"""

from __future__ import annotations

import itertools
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import forks
import numpy as np
import pandas as pd
from checks import check_deliverable
from confine import landlock_version
from contract import LIBRARY, SCRIPT, call, load_script, precompute_of, predictions
from moves import measure_moves
from params import settled, suggest
from steps import CODE, JOB, SHARED, Step, fold_step
from table import Table

SAMPLE_ROWS = 2000
SAMPLE_SECONDS = 30
# The share of the time left that is promised to the script; the rest is for predicting and for overruns.
PROMISED = 0.75
# Measuring the columns' importance may take this share of the folds' time, within these seconds.
MOVES_SHARE, MOVES_SECONDS = 0.04, (0.1, 10.0)


class NeedsSharedMemory(Exception):
    """A fold failed that had to do without /dev/shm, through which it could have reached the folds beside it."""


class Attempt:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.trusted: bool = plan["trusted"]
        self.deadline = time.monotonic() + plan["seconds"]
        self.script = CODE / SCRIPT
        self.source = self.script.read_text(encoding="utf-8")
        self.tree = forks.parse(self.source)
        self.table = Table(plan)
        for tree in (*forks.library_trees(), self.tree):
            forks.import_ahead(tree)
        self.start_seconds = plan["seconds"] - (self.deadline - time.monotonic())
        self.params: dict[str, Any] = {}
        for text in plan["params"]:
            self.params.update(json.loads(text))
        self.header: dict[str, Any] = {}
        self.done: dict[int, forks.Ended] = {}

    def time_for(self, rounds: float) -> float:
        return float(max(0.1, PROMISED * (self.deadline - time.monotonic()) / rounds))

    def try_sample(self, _: Path) -> None:
        """Shows a typo in seconds. Faults that a small table may itself cause are left to the full run."""
        signal.alarm(max(1, round(min(SAMPLE_SECONDS, self.time_for(8)))))
        threads = self.plan["cores"]
        module = load_script(self.script)
        rows, y = self.table.sample(SAMPLE_ROWS)
        context = self.table.context(threads, min(3, self.time_for(20)), rows)
        params = dict(self.params)
        try:
            params |= settled(module, self.table.frame(rows), y.copy(), context, params)
            model = call(module.fit, context, self.table.frame(rows), y, **params)
        except (ValueError, IndexError, RuntimeError, ArithmeticError, AssertionError):
            return
        predictions(module, model, self.table.frame(rows[:200]), self.table.context(threads, context.seconds))

    def precompute(self, X: pd.DataFrame, _: Path) -> None:
        module = load_script(self.script)
        hooks = list(getattr(module, "AHEAD_OF_FOLDS", []))
        if own := precompute_of(module):
            hooks.append(own)
        for hook in hooks:
            call(hook, self.table.context(self.plan["cores"], self.time_for(2)), X)

    def choose_params(self, threads: int, rounds: float, _: Path) -> tuple[dict[str, Any], dict[str, Any], str | None]:
        """The params, what `settle` adds to them, and Optuna's point. These reach every fold."""
        module = load_script(self.script)
        rows = self.table.train if self.trusted else None
        context = self.table.context(threads, self.time_for(rounds + 1), rows)
        params, point = dict(self.params), None
        if self.plan["tune"]:
            suggested, point = suggest(module, self.plan["tune"], context)
            params |= suggested
        found = {} if rows is None else settled(module, self.table.frame(rows), self.table.y, context, params)
        return params, found, point

    def run_fold(self, fold: int, threads: int, seconds: float, out: Path) -> dict[str, Any]:
        started, table, params = time.monotonic(), self.table, self.params
        own = out.parent, Path(os.environ["TMPDIR"])  # read before the script can point TMPDIR at a folder in use
        module = load_script(self.script)
        if self.plan["shuffled"]:
            table.use_labels(np.random.default_rng(0).permutation(table.labels))
        rows, y = table.train, table.y
        if not self.trusted and not self.plan["settled"] and hasattr(module, "settle"):
            seconds /= 2
            params = params | settled(
                module, table.frame(rows), y.copy(), table.context(threads, seconds, rows), params
            )
        text = json.dumps(params)
        model = call(module.fit, table.context(threads, seconds, rows), table.frame(rows), y, **params)
        fitted, by_fit = time.monotonic(), spared()
        asked = np.concatenate([table.valid, table.sealed])
        context = table.context(threads, seconds)
        values = predictions(module, model, table.frame(asked), context)
        times = {"fit": fitted - started, "predict": time.monotonic() - fitted, "save": 0.0}
        # A forecast's later rows were not made ahead of the folds.
        times["fitSpared"] = sum(by_fit.values()) if table.base.forecast else by_fit.get("learnt", 0)
        times["predictSpared"] = sum(spared().values()) - sum(by_fit.values())
        if fold == 0 and not self.plan["shuffled"]:
            times["save"] = check_deliverable(module, model, table.frame(asked), values, context, *own)
        table.write(values, out)
        answer = {"times": times, "params": text, "tunable": callable(getattr(module, "space", None))}
        allowed = float(np.clip(MOVES_SHARE * (fold + 1) * (fitted - started + times["predict"]), *MOVES_SECONDS))
        if fold == self.plan["movesIn"] and self.deadline - time.monotonic() > 10 * allowed + 2 * times["predict"]:
            answer["moves"] = measure_moves(module, model, table.frame(table.valid), context, allowed)
        return answer

    def step(self, run: Callable[[Path], Any], fold: int | None, output: Path | None = None) -> Step:
        """Only a step with no labels may fill the cache that all folds see."""
        if fold is None:
            return Step(run, self.trusted, None, SHARED, reads=self.table.files)
        step = fold_step(run, self.trusted, fold, self.table.files, output=output)
        return replace(step, cache=None) if self.plan["shuffled"] else step

    def ends(self, steps: Sequence[Step], threads: int, workers: int = 1, may_end: int = 0) -> Iterator[forks.Ended]:
        """Yields each step's end. The first failure ends the job."""
        with closing(forks.run_steps(self.table, steps, workers, threads)) as running:
            for ended in running:
                if ended.code not in (0, may_end):
                    break
                yield ended
            else:
                return
        if ended.code == forks.FAILED_WITHOUT_SHM and workers > 1:
            raise NeedsSharedMemory
        forks.give_up(ended.code, ended.read())

    def run(self, step: Step, threads: int, may_end: int = 0) -> forks.Ended:
        (ended,) = self.ends([step], threads, may_end=may_end)
        return ended

    def run_folds(self, parallel: bool) -> None:
        waiting, pause_over = self.plan["folds"], self.plan["pauseOver"]
        workers, threads = self.workers_and_threads(parallel)
        promised = min(self.time_for(len(waiting) / workers), self.plan["promised"] or np.inf)
        first = max(2, workers)
        may_pause = pause_over is not None and len(waiting) >= first + workers
        self.done = {}
        self.header |= {"parallel": parallel, "threads": threads, "promised": promised}
        started = time.time()

        def expect(pace: float) -> None:
            Path("due.txt").write_text(str(started + pace * len(waiting) / workers), encoding="utf-8")

        if self.plan["pace"]:
            expect(self.plan["pace"])
        for batch in [waiting[:first], waiting[first:]] if may_pause else [waiting]:
            if self.done and self.done[max(self.done)].seconds * len(batch) / workers > pause_over:
                break  # the controller decides whether the rest is worth its time
            steps = [
                self.step(partial(self.run_fold, fold, threads, promised), fold, output_of(fold)) for fold in batch
            ]
            for ended in self.ends(steps, threads, workers):
                self.done[batch[ended.index]] = ended
                expect(ended.seconds)

    def write_result(self) -> None:
        """Of the folds that are done, up to the first that is not."""
        folds = list(itertools.takewhile(self.done.__contains__, self.plan["folds"]))
        answers = [self.done[fold].read() for fold in folds]
        outputs = [output_of(fold).read_bytes() for fold in folds]
        header = {
            **self.header,
            "params": answers[0]["params"] if answers else json.dumps(self.params),
            "tunable": bool(answers) and answers[0]["tunable"],
            "confined": landlock_version() > 0,
            "start": self.start_seconds,
            "sizes": [len(output) for output in outputs],
            "times": [
                {name: seconds / self.done[fold].crowding for name, seconds in answer["times"].items()}
                for fold, answer in zip(folds, answers, strict=True)
            ],
            "moves": [answer.get("moves", []) for answer in answers],
        }
        Path("result.bin").write_bytes(b"".join([json.dumps(header).encode(), b"\n", *outputs]))

    def leave_result(self, *_: object) -> None:
        """Ends at the host's signal, which has reached the running folds too."""
        try:
            if "promised" in self.header:
                self.write_result()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTERM)

    def workers_and_threads(self, parallel: bool) -> tuple[int, int]:
        """How many folds run side by side, and the threads of each."""
        workers = min(len(self.plan["folds"]), self.plan["cores"]) if parallel else 1
        return workers, max(1, self.plan["cores"] // workers)


def spared() -> dict[str, float]:
    """The seconds that the cache of features has saved this step, by their kind."""
    return dict(getattr(sys.modules.get(f"{LIBRARY}.column_cache"), "SPARED", {}))


def output_of(fold: int) -> Path:
    return JOB / f"fold-{fold}.bin"


def validate(attempt: Attempt) -> None:
    plan, table = attempt.plan, attempt.table
    parallel = forks.is_parallel(attempt.tree)
    workers, threads = attempt.workers_and_threads(parallel)
    if plan["sample"]:
        attempt.run(attempt.step(attempt.try_sample, plan["folds"][0]), plan["cores"], may_end=-signal.SIGALRM)
    given, point, started = attempt.params, None, time.monotonic()
    if "def precompute" in attempt.source or "\nwith_features(" in attempt.source:
        # A later row of a series may hold an earlier one's target, as a lag.
        X = table.frame(table.rows("train-0")) if table.base.forecast else table.features
        attempt.run(attempt.step(partial(attempt.precompute, X), None), plan["cores"])
    # What a chat's script settles on one fold could hold the others' labels, so each of its folds settles for itself.
    if not plan["settled"] and (plan["tune"] or (attempt.trusted and "settle" in attempt.source)):
        alone = threads if parallel and table.small else plan["cores"]
        choose = partial(attempt.choose_params, alone, len(plan["folds"]) / workers)
        given, found, point = attempt.run(attempt.step(choose, 0 if attempt.trusted else None), alone).read()
        attempt.params = given | found

    attempt.header = {"given": json.dumps(given), "point": point, "settle": time.monotonic() - started}
    signal.signal(signal.SIGTERM, attempt.leave_result)
    try:
        attempt.run_folds(parallel)
    except NeedsSharedMemory:
        attempt.run_folds(False)
    attempt.write_result()


if __name__ == "__main__":
    validate(Attempt(json.loads(Path("plan.json").read_text(encoding="utf-8"))))
