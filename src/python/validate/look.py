"""The job that runs script.py as a look: once, confined, on the open rows, for what it prints.

oof.bin holds the validated rows' positions, and then the predictions for each of the plan's `oof`.
"""

from __future__ import annotations

import inspect
import json
import linecache
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import forks
import numpy as np
import pandas as pd
from contract import SCRIPT, Context, Floats
from numpy.typing import NDArray
from steps import CODE, SHARED, Step
from table import Table


class OutOfFold(dict[Any, Any]):
    """Each attempt's predictions for the open rows, shaped as `predict` returns them."""

    def __missing__(self, key: Any) -> Any:
        raise KeyError(
            f"oof has {list(self)}, and not {key!r}. Write a scored attempt's number out to be sent its own."
        )


def widths(context: Context) -> list[int]:
    return [len(names) if len(names) > 2 else 1 for names in context.targets.values() or [context.names]]


def shaped(values: Floats, context: Context) -> Floats | list[Floats]:
    if not context.classes:
        return values if context.targets else values[:, 0]
    parts = np.split(values, np.cumsum(widths(context))[:-1], axis=1)
    parts = [part if part.shape[1] > 1 else np.hstack([1 - part, part]) for part in parts]
    return parts if context.targets else parts[0]


def out_of_fold(table: Table, keys: list[int | str], stored: NDArray[np.uint8]) -> OutOfFold:
    floats, width = np.dtype("<f4" if table.base.classes else "<f8"), sum(widths(table.base))
    count = len(stored) // (4 + len(keys) * width * floats.itemsize)
    rows = np.searchsorted(table.train, stored[: 4 * count].view("<i4"))
    oof = OutOfFold()
    for key, known in zip(keys, stored[4 * count :].view(floats).reshape(len(keys), count, width), strict=True):
        values = np.full((len(table.train), width), np.nan)
        values[rows] = known
        oof[key] = shaped(values, table.base)
    return oof


def look(table: Table, plan: dict[str, Any], stored: NDArray[np.uint8], _: Path) -> None:
    X, context = table.frame(table.train), table.context(plan["cores"], plan["seconds"], table.train)
    del table.features  # A sealed row of a series may hold an earlier one's target, as a lag.
    context = replace(context, tables=context.tables.known_to(X))
    given = {"X": X, "y": table.y, "oof": out_of_fold(table, plan["oof"], stored), "context": context}
    # The output is short, so none of it goes on warnings, or on a table folded to fit a terminal.
    warnings.simplefilter("ignore")
    pd.set_option("display.width", 400, "display.max_columns", 60, "display.precision", 4)
    np.set_printoptions(precision=4, suppress=True, linewidth=400, legacy="1.25" if np.__version__ >= "2" else False)

    source = (CODE / SCRIPT).read_text(encoding="utf-8")
    linecache.cache[SCRIPT] = (len(source), None, source.splitlines(keepends=True), SCRIPT)
    module = sys.modules["script"] = ModuleType("script")
    vars(module).update(given)
    exec(compile(source, SCRIPT, "exec", dont_inherit=True), vars(module))
    if callable(function := getattr(module, "look", None)):
        # A parameter with another name takes what stands at its place.
        pairs = zip(inspect.signature(function).parameters.values(), given.values(), strict=False)
        wanted = [given.get(one.name, value) for one, value in pairs if one.name in given or one.default is one.empty]
        if (answer := function(*wanted)) is not None:
            print(answer)


def main(plan: dict[str, Any]) -> None:
    table = Table(plan)
    for tree in (*forks.library_trees(), forks.parse((CODE / SCRIPT).read_text(encoding="utf-8"))):
        forks.import_ahead(tree)
    run = partial(look, table, plan, table.decipher(table.inputs / "oof.bin", "unsealed", b"oof"))
    # It has every fold's labels, so its cache goes with it.
    step = Step(run, False, "unsealed", None, {SHARED: "."}, table.files, apart=True)
    (ended,) = forks.run_steps(table, [step], 1, plan["cores"])
    if ended.code:
        forks.give_up(ended.code, ended.read())


if __name__ == "__main__":
    main(json.loads(Path("plan.json").read_text(encoding="utf-8")))
