"""A model folder apart from what was fitted: how rows are read, and what the members' scripts are given."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
from cells import read_cells
from contract import LIBRARY, Context, forecast_in
from joins import join_tables
from locate import locate
from related import Tables

LEARNERS = "learners"


def include(name: str, script: dict[str, Any]) -> None:
    """Runs a file of learners/ as if its text stood here. So members that differ only in their params share it."""
    path = Path(script["__file__"]).parents[1] / LEARNERS / name
    exec(compile(path.read_text(encoding="utf-8"), path, "exec", dont_inherit=True), script)


class Recipe:
    def __init__(self, folder: str | Path, device: str = "cpu", threads: int | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.facts = json.loads((self.folder / "model.json").read_text(encoding="utf-8"))
        schema = self.facts["schema"]
        self.classes: list[str] = schema["classes"]
        self.targets = {f"_{one['name']}": one for one in schema.get("several", [])} or {"": schema}
        """By what their columns' names have after `prediction` and `probability`."""
        self.roles = {feature["name"]: feature["role"] for feature in schema["features"]}
        self.paths = [name for name, role in self.roles.items() if role == "file"]
        self.forecast = forecast_in(schema)
        self.tables = Tables(tuple(schema.get("related", ())), self.folder)
        self.device, self.threads = device, threads or os.cpu_count() or 1
        self.library = ModuleType(LIBRARY)
        self.library.__path__ = [str(self.folder / LIBRARY)]
        self.use_library()

    def use_library(self) -> None:
        """Each model has its own copy of the library, and another in this process may be of another release."""
        if sys.modules.get(LIBRARY) is not self.library:
            for name in [name for name in list(sys.modules) if name.partition(".")[0] == LIBRARY]:
                sys.modules.pop(name, None)
            sys.modules[LIBRARY] = self.library

    def read(
        self,
        frame: pd.DataFrame,
        folder: Path,
        decimal: str | None,
        date_order: str | None,
        table: str,
        tables: dict[str, pd.DataFrame],
    ) -> tuple[pd.DataFrame, Tables]:
        """The features of these rows, and the related tables with `tables` in their places."""
        own = [feature for feature in self.facts["schema"]["features"] if "from" not in feature]
        joined, related = join_tables(frame, self.tables, tables, decimal, date_order)
        cells = pd.concat([read_cells(frame, own, decimal, date_order), *joined], axis=1)
        for name in self.paths:
            cells[name] = locate(cells[name], self.facts["schema"]["files"], folder, table)
        return cells, related

    def context(self, cache: Path, tables: Tables) -> Context:
        schema, loss = self.facts["schema"], self.facts.get("loss", Context.loss)
        several = {one["name"]: one["classes"] for one in schema.get("several", [])}
        context = Context(0, schema["metric"], self.roles, self.threads, self.device, 3600, cache, loss=loss)
        return replace(context.with_classes(self.classes, several), forecast=self.forecast).with_tables(tables)
