"""The job that fits a blend's members, tries model/ away from all else, and predicts the test rows with it.

A member is done when its folder has a model.pkl, and has a failure.txt where it failed. Its predictions for the sealed
rows go to sealed/. The job then measures the columns' importance.
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import forks
import numpy as np
import pandas as pd
from checks import count_changed, save, tolerance
from contract import LIBRARY, SCRIPT, Fault, call, load_script, predictions, read_parquet, time_of, typed
from importance import shuffle_columns
from predict import Model, answerable, load_member
from recipe import LEARNERS
from related import FOLDER, Tables
from steps import DOWNLOADS, JOB, SHARED, Step, fold_cache
from table import Table

Member = dict[str, Any]
MODEL = JOB / "model"
# The members at work, which are to blame if the job is ended.
BUSY = JOB / "busy.txt"
TRIED_ROWS = 20
ALWAYS_NEEDED = ("numpy", "pandas", "pyarrow", "cloudpickle")
# Pickles hold their objects, and the boosting libraries' estimators need scikit-learn without declaring it.
NEEDED_BY = {name: ("sklearn", "scipy") for name in ("sklearn", "lightgbm", "xgboost", "catboost")}
DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13"]}


class Refit:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.table = Table(plan)
        self.cores: int = plan["cores"]
        # It holds the work on more rows than any other fold's.
        self.cache = fold_cache(plan["lastFold"])
        self.tried = self.table.frame(np.arange(min(TRIED_ROWS, len(self.table.features))))
        if forecast := self.table.base.forecast:  # whose scripts have only ever been asked about later rows
            self.tried[forecast.time] = time_of(forecast, forecast.until)
        self.expected: dict[str, list[Any]] = {}
        self.failed: set[str] = set()

    def fit(self, member: Member, threads: int) -> tuple[ModuleType, Any]:
        script, table = script_to_fit(member), self.table
        sys.path.insert(0, str(script.parent))  # for spawned workers
        module = load_script(script)
        context = table.context(threads, member["seconds"], table.train)
        return module, call(module.fit, context, table.frame(table.train), table.y, **json.loads(member["params"]))

    def backtest(self, member: Member, threads: int, out: Path) -> None:
        X, context = self.table.frame(self.table.sealed), self.table.context(threads, member["seconds"])
        self.table.write(predictions(*self.fit(member, threads), X, context), out)

    def deliver(self, member: Member, threads: int, out: Path) -> list[Any]:
        module, model = self.fit(member, threads)
        save(model, out)
        return list(predictions(module, model, self.tried, self.table.context(threads, member["seconds"])).tolist())

    def try_member(self, member: Member, threads: int, _: Path) -> None:
        context, expected = self.table.context(threads, member["seconds"]), np.array(self.expected[member["folder"]])
        try:
            found = predictions(*load_member(MODEL / member["folder"]), self.tried, context)
        except Exception as error:
            raise Fault("Its saved model does not predict away from the files that fit left:") from error
        if count_changed(found, expected, 10 * tolerance(expected, context)) > 2:
            raise Fault("Its saved model gives other answers away from the files that fit left.")

    def predict_sealed(self, member: Member, threads: int, out: Path) -> None:
        X, context = self.table.frame(self.table.sealed), self.table.context(threads, member["seconds"])
        self.table.write(predictions(*load_member(MODEL / member["folder"]), X, context), out)

    def predict_rows(self, rows: pd.DataFrame, tables: Tables, threads: int, out: Path) -> None:
        model = Model(MODEL, self.table.base.cache, self.table.base.device, threads)
        model.answers(rows, self.table.folder, tables).astype("<f8").tofile(out)

    def try_on_rows(self, rows: pd.DataFrame, tables: Tables, member: Member, threads: int, _: Path) -> None:
        module, model = load_member(MODEL / member["folder"])
        X = typed(rows, self.table.roles, self.table.folder)
        X = X[answerable(X, json.loads((MODEL / "model.json").read_text(encoding="utf-8")))].reset_index(drop=True)
        predictions(module, model, X, self.table.context(threads, member["seconds"]).with_tables(tables))

    def fitting(self, run: Callable[[Path], Any], member: Member, labels: str, output: Path) -> Step:
        """It finds the folds' work in its cache. What it adds goes with it, since it may tell of any label."""
        if member["trusted"]:
            return Step(run, True, labels, SHARED, output=output)
        reads = [script_to_fit(member).parent, *self.table.files]
        return Step(run, False, labels, None, {self.cache: ".", SHARED: "."}, reads, output)

    def predicting(self, run: Callable[[Path], Any], members: list[Member], output: Path | None = None) -> Step:
        """As on another machine: it has model/ and the rows' files, no labels, and of the caches only the downloads."""
        downloads = {cache / DOWNLOADS: DOWNLOADS for cache in (self.cache, SHARED)}
        trusted = all(member["trusted"] for member in members)
        return Step(run, trusted, None, None, downloads, [MODEL, *self.table.files], output)

    def threads(self, members: list[Member], workers: int) -> int:
        share = max(1, self.cores // workers)
        few = self.table.small and all(member["parallel"] for member in members)
        return min(share, max((member["threads"] for member in members), default=1)) if few else share

    def run_each(self, members: list[Member], step_for: Callable[[Member, int], Step]) -> dict[str, forks.Ended]:
        """Runs a step for each member that has not failed, and gives the ends of those that passed, by folder."""
        passed = {}
        for parallel in (True, False):
            group = [one for one in members if one["parallel"] == parallel and one["folder"] not in self.failed]
            same = len({member["labels"] for member in group}) == 1
            workers = min(self.cores, len(group)) if parallel and same else 1
            threads = self.threads(group, workers)
            unfinished = [member["folder"] for member in group]
            BUSY.write_text("\n".join(unfinished[:workers]), encoding="utf-8")
            for ended in forks.run_steps(self.table, [step_for(member, threads) for member in group], workers, threads):
                folder = group[ended.index]["folder"]
                unfinished.remove(folder)
                BUSY.write_text("\n".join(unfinished[:workers]), encoding="utf-8")
                if not ended.code:
                    passed[folder] = ended
                    continue
                self.failed.add(folder)
                crash = ended.read() or {"lead": "Its process ended with code", "error": ended.code, "trace": ""}
                reason = f"{crash['lead']} {crash['error']}".strip()
                print(crash["trace"] or reason, file=sys.stderr, flush=True)
                (MODEL / folder / "failure.txt").write_text(reason, encoding="utf-8")
        return passed

    def fit_all(self, members: list[Member]) -> None:
        """The sealed rows are predicted before any model has seen their labels."""

        def backtest(member: Member, threads: int) -> Step:
            return self.fitting(partial(self.backtest, member, threads), member, "unsealed", sealed_of(member))

        def deliver(member: Member, threads: int) -> Step:
            pickle = MODEL / member["folder"] / "model.pkl"
            return self.fitting(partial(self.deliver, member, threads), member, member["labels"], pickle)

        def trial(member: Member, threads: int) -> Step:
            # Not the other rows' files, which a model might open by the paths that it was fitted on.
            columns = [name for name, role in self.table.roles.items() if role == "file"]
            files = [Path(path) for name in columns for path in self.tried[name].dropna()]
            step = self.predicting(partial(self.try_member, member, threads), [member])
            return replace(step, reads=[MODEL / member["folder"], MODEL / LEARNERS, *files, self.table.folder / FOLDER])

        def predict_sealed(member: Member, threads: int) -> Step:
            return self.predicting(partial(self.predict_sealed, member, threads), [member], sealed_of(member))

        self.run_each([member for member in members if member["sealed"] == "backtest"], backtest)
        self.expected = {folder: ended.read() for folder, ended in self.run_each(members, deliver).items()}
        self.run_each([member for member in members if not member["trusted"]], trial)
        self.run_each([member for member in members if member["sealed"] == "delivered"], predict_sealed)

    def try_model(self, members: list[Member]) -> bool:
        """Has the whole of model/ answer the test rows, or without any a few of the table's."""
        test = self.table.inputs / "test.parquet"
        rows = read_parquet(test) if test.exists() else self.tried
        threads = self.threads(members, 1)
        tables = replace(self.table.base.tables, folder=self.table.inputs if test.exists() else self.table.folder)
        self.table.files.append(tables.folder / FOLDER)
        step = self.predicting(partial(self.predict_rows, rows, tables, threads), members, JOB / "answers.f64")
        (ended,) = forks.run_steps(self.table, [step], 1, threads)
        if ended.code:  # to name the member at fault
            print((ended.read() or {}).get("trace", ""), file=sys.stderr, flush=True)
            self.run_each(
                members, lambda one, n: self.predicting(partial(self.try_on_rows, rows, tables, one, n), [one])
            )
        return not ended.code

    def measure_importance(self, member: Member, probe: dict[str, Any], seconds: float) -> None:
        threads = self.threads([member], 1)
        run = partial(shuffle_columns, self.table, script_to_fit(member), member, probe, threads, seconds)
        step = self.fitting(run, member, str(probe["fold"]), JOB / "importance.f64")
        list(forks.run_steps(self.table, [step], 1, threads))


def script_to_fit(member: Member) -> Path:
    """Not the copy in model/, so that a model which holds its script's path fails here and not at home."""
    return JOB / "fits" / str(member["folder"]) / SCRIPT


def sealed_of(member: Member) -> Path:
    return JOB / "sealed" / str(member["folder"])


def pins(modules: Iterable[str]) -> list[str]:
    tops = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {LIBRARY}
    tops |= {needed for name in tops for needed in NEEDED_BY.get(name, ())}
    found = {pin for name in (*tops, *ALWAYS_NEEDED) for pin in pins_of(name)}
    return sorted(found, key=str.lower)


def pins_of(module: str) -> list[str]:
    def installed(names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            with suppress(metadata.PackageNotFoundError):
                portable = re.sub(r"-cu\d+$", "", name) if module == "xgboost" else name  # those are for Linux only
                found.append(f"{portable}=={metadata.version(name).partition('+')[0]}")  # +cu121 is on no index
        return found

    # The second way reads every installed package's list of files.
    return installed(DISTRIBUTIONS.get(module, [module])) or installed(
        metadata.packages_distributions().get(module, [])
    )


def main(plan: dict[str, Any]) -> None:
    started = time.monotonic()
    members, refit = plan["members"], Refit(plan)
    trees = [forks.parse(script_to_fit(member).read_text(encoding="utf-8")) for member in members]
    trees = forks.library_trees() + trees
    for tree in trees:
        forks.import_ahead(tree)
    imported = [name for tree in trees for name in forks.imports_of(tree)]
    required = pins([*imported, "duckdb"] if refit.table.base.tables else imported)
    (MODEL / "requirements.txt").write_text("".join(f"{pin}\n" for pin in required), encoding="utf-8")

    for member in members:
        with suppress(FileNotFoundError):  # fitted in an earlier round
            (refit.table.inputs / (member["folder"] + ".pkl")).rename(MODEL / member["folder"] / "model.pkl")
    refit.fit_all([member for member in members if not (MODEL / member["folder"] / "model.pkl").exists()])
    if not refit.failed and refit.try_model(members) and (probe := plan.get("probe")):
        seconds = max(probe["seconds"], min(probe["most"], probe["by"] - (time.monotonic() - started)))
        (member,) = (member for member in members if member["folder"] == probe["member"])
        refit.measure_importance(member, probe, seconds)


if __name__ == "__main__":
    main(json.loads(Path("plan.json").read_text(encoding="utf-8")))
