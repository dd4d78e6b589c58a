"""Puts a refitted model's folder together out of sight, so that a failure leaves every folder as it was."""

from __future__ import annotations

import json
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from cells import Unreadable
from related import FOLDER, Tables

NOTE = "> Refitted by train.py"


def check_place(model: Path, out: Path, replace: bool) -> None:
    if model.resolve() in out.resolve().parents:
        raise Unreadable(f"{out} lies inside the model's own folder. Name a folder outside it.")
    if out.exists() and not (out / "model.json").is_file():
        raise Unreadable(f"{out} exists, and is no model's folder. Name another.")
    if out.exists() and not replace:
        raise Unreadable(f"{out} holds a model already. Name another folder, or add --replace.")


@contextmanager
def staged(model: Path, out: Path) -> Iterator[Path]:
    """Lends a copy of `model` without its pickles, which becomes `out` if all goes well. What was there is kept."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        ignored = shutil.ignore_patterns("model.pkl", "__pycache__", Path(scratch).name)
        copy = Path(shutil.copytree(model, Path(scratch, "model"), ignore=ignored))
        yield copy
        if out.exists():
            names = (out.with_name(f"{out.name}-before-{count}") for count in range(1, 10**6))
            before = next(name for name in names if not name.exists())
            out.rename(before)
            print(f"The model that was there is now {before}")
        copy.rename(out)


def one_of_each(members: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where the night delivered an attempt's model of each fold, one on all rows takes their place."""
    merged: dict[int, dict[str, Any]] = {}
    for member in members:
        own = {name: value for name, value in member.items() if name != "fold"}
        merged.setdefault(member["attempt"], own | {"weight": 0})["weight"] += member["weight"]
    return list(merged.values())


def record(folder: Path, facts: dict[str, Any], tables: Tables, source: str) -> None:
    """Brings what the folder says of itself up to date."""
    facts = facts | {"python": platform.python_version()}
    (folder / "model.json").write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
    for name, table in tables.given.items():
        pq.write_table(table, folder / FOLDER / f"{name}.parquet", compression="zstd")
    pins = folder / "requirements.txt"
    pins.write_text(re.sub(r"(?m)^([\w.-]+)==.*", installed, pins.read_text(encoding="utf-8")), encoding="utf-8")
    readme = folder / "README.md"
    if readme.exists():
        text = re.sub(rf"\A{NOTE}.*\n\n", "", readme.read_text(encoding="utf-8"))
        name = re.sub(r"[`\s]+", " ", source)
        note = (
            f"{NOTE} on {facts['training']['rows']:,} rows of `{name}`, with Python {facts['python']}. "
            "The scores, row counts and dates below are those of the night's own model."
        )
        readme.write_text(f"{note}\n\n{text}", encoding="utf-8")


def installed(pin: re.Match[str]) -> str:
    try:
        return f"{pin[1]}=={metadata.version(pin[1]).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return pin[0]
