"""The job that fits a blend's members on all rows, completes model/, and predicts the test rows with it.

Where there is time, it then measures the columns' importance.
A member is done when its folder has a model.pkl, and has a failure.txt where it failed.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import forks
import numpy as np
from checks import save
from contract import SCRIPT, call, load_script, predictions, read_parquet, typed
from importance import shuffle_columns
from predict import Model, answerable, load_member
from table import Table

MODEL = Path("model").absolute()
INPUT = Path.cwd().parent.parent / "inputs" / Path.cwd().name
TEST = INPUT / "test.parquet"
ALWAYS_NEEDED = ("numpy", "pandas", "pyarrow", "cloudpickle")
# Pickles hold their objects, and the boosting libraries' estimators need scikit-learn without declaring it.
NEEDED_BY = {name: ("sklearn", "scipy") for name in ("sklearn", "lightgbm", "xgboost", "catboost")}
DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost", "xgboost-cpu"]}


def refit(table: Table, member: dict[str, Any], threads: int) -> None:
    folder = MODEL / member["folder"]
    module = load_script(folder / SCRIPT)
    rows = np.arange(len(table.features))
    y = table.labels(INPUT / "labels.f64")
    context = table.context(threads, member["seconds"], rows)
    model = call(module.fit, context, table.frame(rows), y, **json.loads(member["params"]))
    save(model, folder / "model.part")
    predictions(module, model, table.frame(rows[:20]), table.context(threads, member["seconds"]))
    (folder / "model.part").rename(folder / "model.pkl")


def predict_test(table: Table, threads: int) -> None:
    model = Model(MODEL, table.base.cache, table.base.device, threads)
    model.answers(read_parquet(TEST), table.folder).astype("<f8").tofile("answers.f64")


def try_on_test(table: Table, member: dict[str, Any]) -> None:
    module, model = load_member(MODEL / member["folder"])
    X = typed(read_parquet(TEST), table.roles, table.folder)
    X = X[answerable(X, json.loads((MODEL / "model.json").read_text(encoding="utf-8")))].reset_index(drop=True)
    predictions(module, model, X, table.context(1, member["seconds"]))


def pins(modules: Iterable[str]) -> list[str]:
    tops = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    tops |= {needed for name in tops for needed in NEEDED_BY.get(name, ())}
    found = {pin for name in (*tops, *ALWAYS_NEEDED) for pin in pins_of(name)}
    return sorted(found, key=str.lower)


def pins_of(module: str) -> list[str]:
    def installed(names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            with suppress(metadata.PackageNotFoundError):
                found.append(f"{name}=={metadata.version(name).partition('+')[0]}")  # +cu121 is on no index
        return found

    # The second way reads every installed package's list of files.
    return installed(DISTRIBUTIONS.get(module, [module])) or installed(
        metadata.packages_distributions().get(module, [])
    )


def main(plan: dict[str, Any]) -> None:
    started = time.monotonic()
    members, cores = plan["members"], plan["cores"]
    trees = [forks.parse((MODEL / member["folder"] / SCRIPT).read_text(encoding="utf-8")) for member in members]
    for tree in trees:
        forks.import_ahead(tree)
    required = pins(name for tree in trees for name in forks.imports_of(tree))
    (MODEL / "requirements.txt").write_text("".join(f"{pin}\n" for pin in required), encoding="utf-8")
    table = Table(plan["device"])

    def all_pass(step: Any, group: list[dict[str, Any]], lanes: int, threads: int) -> bool:
        passed = True
        for ended in forks.run_steps([partial(step, table, member) for member in group], lanes, threads):
            if ended.code:
                passed = False
                crash = ended.value or {"lead": "Its process ended with code", "error": ended.code, "trace": ""}
                reason = f"{crash['lead']} {crash['error']}".strip()
                print(crash["trace"] or reason, file=sys.stderr, flush=True)
                (MODEL / group[ended.index]["folder"] / "failure.txt").write_text(reason, encoding="utf-8")
        return passed

    for member in members:
        with suppress(FileNotFoundError):  # refitted in an earlier round
            (INPUT / (member["folder"] + ".pkl")).rename(MODEL / member["folder"] / "model.pkl")
    unfitted = [member for member in members if not (MODEL / member["folder"] / "model.pkl").exists()]
    together = [member for member in unfitted if member["parallel"]]
    lanes = max(1, min(cores, len(together)))
    share = max(1, cores // lanes)
    if table.small:
        share = min(share, max((member["threads"] for member in together), default=1))
    passed = all_pass(partial(refit, threads=share), together, lanes, share)
    alone = [member for member in unfitted if not member["parallel"]]
    passed &= all_pass(partial(refit, threads=cores), alone, 1, cores)
    threads = share if table.small and all(member["parallel"] for member in members) else cores
    if passed and TEST.exists():
        (ended,) = forks.run_steps([partial(predict_test, table, threads)], 1, threads)
        if ended.code:
            all_pass(try_on_test, members, 1, cores)  # to name the member at fault
            return
    if passed and (probe := plan.get("probe")):
        seconds = min(probe["seconds"], probe["by"] - (time.monotonic() - started))
        (member,) = (member for member in members if member["folder"] == probe["member"])
        step = partial(shuffle_columns, table, MODEL / member["folder"] / SCRIPT, member, probe, threads, seconds)
        list(forks.run_steps([step] if seconds > 0 else [], 1, threads))


if __name__ == "__main__":
    main(json.loads(Path("plan.json").read_text(encoding="utf-8")))
