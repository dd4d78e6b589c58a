"""Scores nightfit, and AutoGluon if asked, on held-out fifths of the tables that FOLDER/tasks.json lists."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import pandas as pd
from sklearn import metrics

Task = dict[str, Any]
Answers = pd.Series | pd.DataFrame
MAIN = Path(__file__).parents[2] / "dist/cli/main.js"
AS_TEXT: dict[str, Any] = {"dtype": str, "keep_default_na": False}


def hold_out(task: Task, folder: Path, fifth: int, work: Path) -> pd.Series:
    """Writes train.csv and test.csv into `work`, and returns the test rows' labels, which go into no file."""
    dialect = {"sep": task.get("sep", ","), "encoding": task.get("encoding", "utf-8-sig"), "skipinitialspace": True}
    rows = pd.read_csv(folder / task["file"], **dialect, **AS_TEXT).drop(columns=task.get("drop", []))
    rows = rows.drop_duplicates().sample(frac=1, random_state=0)
    test = rows.iloc[fifth::5].copy()
    labels = test.pop(task["target"])
    test.to_csv(work / "test.csv", index=False)
    rows.drop(index=test.index).to_csv(work / "train.csv", index=False)
    return labels


def nightfit(task: Task, work: Path, seconds: int) -> Answers:
    flags = [f"--{key}={task[key]}" for key in ("target", "metric", "positive") if key in task]
    classes = []
    if task["metric"] == "log_loss":
        classes = sorted(pd.read_csv(work / "train.csv", **AS_TEXT)[task["target"]].unique())
        pd.DataFrame(0.5, pd.read_csv(work / "test.csv").index.rename("row"), classes).to_csv(work / "sample.csv")
        flags.append("--sample=sample.csv")
    flags += ["--test=test.csv", "--chat=none", "--mlflow=off", f"--time={seconds}s", "--out=run"]
    subprocess.run(["node", MAIN, "run", "train.csv", *flags], cwd=work, check=True, stdout=subprocess.DEVNULL)
    return pd.read_csv(work / "run/submission.csv", **AS_TEXT)[classes or task["target"]]


def autogluon(preset: str, task: Task, work: Path, seconds: int) -> Answers:
    from autogluon.tabular import TabularPredictor

    kind = {"f1": "binary", "f1_macro": "multiclass", "rmse": "regression"}.get(task["metric"])
    train = pd.read_csv(work / "train.csv", dtype={task["target"]: float if kind == "regression" else str})
    settings = {"problem_type": kind, "eval_metric": task["metric"], "positive_class": task.get("positive")}
    predictor = TabularPredictor(task["target"], path=str(work / "autogluon"), verbosity=0, **settings)
    predictor.fit(train, presets=preset, time_limit=seconds)
    predict = predictor.predict_proba if task["metric"] == "log_loss" else predictor.predict
    return predict(pd.read_csv(work / "test.csv"))


def error(task: Task, labels: pd.Series, answers: Answers) -> float:
    if task["metric"] == "log_loss":
        classes = sorted(answers)
        return float(metrics.log_loss(labels, answers[classes].astype(float), labels=classes))
    if task["metric"] == "rmse":
        return float(metrics.root_mean_squared_error(labels.astype(float), answers.astype(float)))
    how = {"pos_label": task["positive"]} if task["metric"] == "f1" else {"average": "macro"}
    return 1 - float(metrics.f1_score(labels, answers, **how))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--splits", type=int, default=3, choices=range(1, 6))
    parser.add_argument("--log-loss", action="store_true", help="in place of F1")
    parser.add_argument("--autogluon", nargs="?", const="best_quality", help="a preset; needs autogluon.tabular")
    options = parser.parse_args()
    systems: dict[str, Callable[[Task, Path, int], Answers]] = {"nightfit": nightfit}
    if options.autogluon:
        systems["autogluon"] = partial(autogluon, options.autogluon)

    ratios = []
    for task in json.loads((options.folder / "tasks.json").read_text(encoding="utf-8")):
        if options.log_loss and task["metric"] != "rmse":
            task["metric"] = "log_loss"
        errors: dict[str, list[float]] = {}
        for fifth in range(options.splits):
            for name, system in systems.items():
                with tempfile.TemporaryDirectory() as work:
                    labels = hold_out(task, options.folder, fifth, Path(work))
                    began = time.monotonic()
                    found = error(task, labels, system(task, Path(work), options.seconds))
                errors.setdefault(name, []).append(found)
                took = time.monotonic() - began
                print(f"{task['name']}, split {fifth}, {name}: error {found:.5f} in {took:.1f} s", flush=True)
        if options.autogluon:
            ratios.append(fmean(errors["nightfit"]) / fmean(errors["autogluon"]))
    if ratios:
        print(f"Error ratio {geometric_mean(ratios):.3f}, ahead on {sum(one < 1 for one in ratios)} of {len(ratios)}")


if __name__ == "__main__":
    main()
