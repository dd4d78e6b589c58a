"""Fits this folder's recipe again on a new file, and writes a new model folder. It needs only requirements.txt.

    python train.py rows.csv new-model
    python train.py photos/ new-model       (a folder for each class)
    python train.py rows.csv new-model --join orders.csv       (with a newer related table)

The members, their params and weights, and the decision rule stay as model.json has them. Nothing is scored.
"""

from __future__ import annotations

import argparse
import pickle
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

sys.path.insert(0, str(Path(__file__).absolute().with_name("machinery")))
from contract import SCRIPT, Context, call, load_script, precompute_of, predictions, time_of
from new_folder import check_place, one_of_each, record, staged
from recipe import Recipe
from rows_file import run_command
from training_rows import Rows, read_training

HERE = Path(__file__).absolute().parent


def fit_member(script: Path, params: dict[str, Any], rows: Rows, context: Context) -> bytes:
    """The member's pickle, once it has been loaded again and has answered a few rows."""
    module = load_script(script)
    if hook := precompute_of(module):
        call(hook, context, rows.X.copy())
    fitted = call(module.fit, replace(context, **rows.extras), rows.X.copy(), rows.y.copy(), **params)
    pickled: bytes = cloudpickle.dumps(fitted)

    few = rows.X.head(20).copy()
    if context.forecast:
        few[context.forecast.time] = time_of(context.forecast, context.forecast.until)
    with tempfile.TemporaryDirectory() as empty:
        predictions(load_script(script), pickle.loads(pickled), few, replace(context, cache=Path(empty)))
    return pickled


def train(arguments: argparse.Namespace) -> None:
    check_place(HERE, arguments.out, arguments.replace)
    recipe = Recipe(HERE, arguments.device)
    rows, facts = read_training(recipe, arguments), recipe.facts
    growth = max(1, len(rows.X) / facts["training"]["rows"])
    facts["training"]["rows"] = len(rows.X)
    facts["members"] = one_of_each(facts["members"])

    with staged(HERE, arguments.out) as folder, tempfile.TemporaryDirectory() as cache:
        for member in facts["members"]:
            print(f"Fitting {member['folder']} on {len(rows.X):,} rows", flush=True)
            member["seconds"] = round(arguments.seconds or growth * member["seconds"], 1)
            context = replace(recipe.context(Path(cache), rows.tables), seconds=member["seconds"])
            try:
                pickled = fit_member(HERE / member["folder"] / SCRIPT, member["params"], rows, context)
            except Exception:
                traceback.print_exc()
                sys.exit(f"{member['folder']} could not be fitted on {arguments.rows}, so nothing was written.")
            (folder / member["folder"] / "model.pkl").write_bytes(pickled)
        record(folder, facts, rows.tables, arguments.rows.resolve().name)
    print(f"The new model is in {arguments.out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fit the model in this folder again, on a new file.")
    parser.add_argument("rows", type=Path, help="a CSV, JSON or .parquet file with the target, or class folders")
    parser.add_argument("out", type=Path, nargs="?", default=HERE.with_name(f"{HERE.name}-new"), help="a new folder")
    parser.add_argument("--replace", action="store_true", help="take the place of a model in that folder, and keep it")
    parser.add_argument("--seconds", type=float, help="each member's time; else the night's, grown with the rows")
    run_command(parser, train)
