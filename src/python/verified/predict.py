"""Predicts with the model in this folder. It needs only the packages in requirements.txt.

    python predict.py rows.parquet predictions.csv
    python predict.py photos/ predictions.csv       (a model of images or other files)

Or from Python, with this folder on sys.path:

    from predict import Model
    Model().predict(frame)
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import re
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from contract import SCRIPT, Context, Floats, load_script, predictions, read_parquet, typed
from numpy.typing import NDArray

LITTER = re.compile(r"\.|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)


def load_member(folder: Path) -> tuple[ModuleType, Any]:
    module = load_script(folder / SCRIPT)
    with (folder / "model.pkl").open("rb") as file:
        return module, pickle.load(file)


def answerable(X: pd.DataFrame, facts: dict[str, Any]) -> NDArray[np.bool_]:
    """The rows that the members are asked about: those with their file, unless some training rows had none."""
    if "fallback" not in facts:
        return np.ones(len(X), dtype=bool)
    return np.asarray(X[facts["schema"]["files"]["column"]].notna(), dtype=bool)


def files_under(folder: Path) -> list[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if not any(LITTER.match(part) for part in path.parts))


class Model:
    def __init__(
        self,
        folder: str | Path = Path(__file__).parent,
        cache: Path | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        folder = Path(folder).absolute()
        self.facts = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        self.classes: list[str] = self.facts["schema"]["classes"]
        self.roles = {feature["name"]: feature["role"] for feature in self.facts["schema"]["features"]}
        self.paths = [name for name, role in self.roles.items() if role == "file"]
        self.cache, self.device, self.threads = cache, device, threads or os.cpu_count() or 1
        self.members = [(member["weight"], *load_member(folder / member["folder"])) for member in self.facts["members"]]

    def predict(self, frame: pd.DataFrame, folder: str | Path = ".") -> pd.DataFrame:
        """For each row `prediction`, and `probability_<class>` for each class. Paths start from `folder`."""
        answers = self.answers(frame, Path(folder))
        if not self.classes:
            return pd.DataFrame({"prediction": answers[:, 0]}, index=frame.index)
        result = pd.DataFrame(answers[:, 1:], frame.index, [f"probability_{name}" for name in self.classes])
        result.insert(0, "prediction", [self.classes[int(index)] for index in answers[:, 0]])
        return result

    def answers(self, frame: pd.DataFrame, folder: Path = Path()) -> Floats:
        """A row for each of `frame`: the value, or the class's index and then every class's probability."""
        X = typed(frame, self.roles, folder)
        if len(X) == 0:
            return np.empty((0, 1 + len(self.classes)))
        for name in self.paths:
            found = X[name].map(lambda path: isinstance(path, str) and os.path.isfile(path)).astype(bool)
            if not found.any() and X[name].notna().any():
                raise FileNotFoundError(f"No file in the column {name!r} exists, such as {X[name].dropna().iloc[0]}.")
            X[name] = X[name].where(found)
        asked, rule = answerable(X, self.facts), self.facts["rule"]
        if asked.all():
            blended = self.blend(X)
        else:
            blended = np.tile(self.facts["fallback"], (len(X), 1)).astype(np.float64)
            blended = blended if len(self.classes) > 2 else blended[:, 0]
            if asked.any():
                blended[asked] = self.blend(X[asked].reset_index(drop=True))
        if rule["kind"] == "threshold":
            return np.column_stack([blended >= rule["threshold"], 1 - blended, blended])
        if rule["kind"] == "weights":
            return np.column_stack([(blended * rule["weights"]).argmax(axis=1), blended])
        return (blended if rule["floor"] is None else blended.clip(rule["floor"])).reshape(-1, 1)

    def blend(self, X: pd.DataFrame) -> Floats:
        metric = self.facts["schema"]["metric"]
        parts = []
        with tempfile.TemporaryDirectory() as scratch:
            cache = self.cache or Path(scratch)
            context = Context(len(self.classes), metric, self.roles, self.threads, self.device, 3600, cache)
            for weight, module, model in self.members:
                sys.modules["script"] = module
                parts.append(weight * predictions(module, model, X.copy(), context))
        blended: Floats = np.sum(parts, axis=0)
        return blended

    def predict_file(self, rows: Path, out: Path) -> None:
        folder = rows if rows.is_dir() else rows.parent
        if rows.is_dir():
            frame = pd.DataFrame({name: files_under(rows) for name in self.paths})
        elif rows.suffix == ".csv":
            words = {name: "str" for name, role in self.roles.items() if role != "number"}
            frame = pd.read_csv(rows, dtype=words, keep_default_na=False, na_values=[""])
        else:
            frame = read_parquet(rows)
        if out.suffix == ".f64":  # how nightfit itself asks
            self.answers(frame, folder).astype("<f8").tofile(out)
            return
        result = self.predict(frame, folder)
        if self.paths:
            result = pd.concat([frame[self.paths], result], axis=1)
        if out.suffix == ".parquet":
            result.to_parquet(out, index=False)
        else:
            result.to_csv(out, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Predict with the model in this folder.")
    parser.add_argument("rows", type=Path, help="a .parquet file, a plain UTF-8 .csv, or a folder of files")
    parser.add_argument("out", type=Path, help="a .csv or .parquet file to write")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    Model(device=arguments.device).predict_file(arguments.rows, arguments.out)


if __name__ == "__main__":
    main()
