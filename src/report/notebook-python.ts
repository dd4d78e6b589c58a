// The code cells of a verified run's notebook. They call the run's own table.py, contract.py and predict.py, so that
// they train and predict as it did, whatever the problem.
import type { Schema } from "../problem/index.ts";
import type { SubmissionColumn } from "../problem/outputs/output.ts";
import type { AttemptRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { dict, fromJson, literal, OUTPUT } from "./notebook-text.ts";

export function data({ dataset: { schema } }: RunData, onGpu: boolean): string {
  const classes = `CLASSES = np.array(${literal(schema.classes)})  # y counts from 0 in this order\n`;
  return `import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

OUTPUT = shutil.copytree("verified/code", Path("${OUTPUT}").absolute(), dirs_exist_ok=True)
sys.path.insert(0, str(OUTPUT))
from contract import call
from predict import Model
from table import Table

DEVICE = ${onGpu ? '"cuda" if shutil.which("nvidia-smi") else "cpu"' : '"cpu"'}
${schema.classes.length > 0 ? classes : ""}
table = Table(json.loads((OUTPUT / "plan.json").read_bytes()) | {"device": DEVICE}, Path("verified/data"))
table.keep_to(None, OUTPUT / "cache")
table.base.cache.mkdir(exist_ok=True)
X = table.features
labels = pd.read_csv("verified/labels.csv", float_precision="round_trip")
y = labels["y"].to_numpy(${schema.classes.length > 0 ? "np.int64" : "np.float64"})
X.head()`;
}

export function settings(members: { name: string; weight: number; record: AttemptRecord }[]): string {
  const entries = members.map(({ name, weight, record: { params, cost } }): [string, string] => {
    const limits: [string, string][] = [
      ["weight", literal(weight)],
      ["params", fromJson(params)],
      ["threads", literal(cost.threads)],
      ["seconds", literal(Math.ceil(cost.promised))],
    ];
    return [name, dict(limits).replaceAll("\n", "\n    ")];
  });
  return `MEMBERS = ${dict(entries)}`;
}

export const TRAINING = `def train(*row_sets):
    """Fits every member on each of these sets of rows, and gives their blend."""
    importlib.invalidate_caches()
    model = Model(OUTPUT, table.base.cache, DEVICE)
    total = len(row_sets) * sum(member["weight"] for member in MEMBERS.values())
    for name, member in MEMBERS.items():
        module = importlib.reload(importlib.import_module(name))
        for rows in row_sets:
            context = table.context(min(member["threads"], os.cpu_count()), member["seconds"], rows)
            fitted = call(module.fit, context, table.frame(rows), y[rows], **member["params"])
            model.members.append((member["weight"] / total, module, fitted))
    return model`;

/** The arguments of `train` that give the folds' models. Under --order only the last fold's counts. */
export function foldRows({ evaluation }: RunData): string {
  const { folds, forward, single } = evaluation.split;
  if (forward || single) return `table.rows("train-${single ? 0 : folds - 1}")`;
  return `*(table.rows(f"train-{fold}") for fold in range(${folds}))`;
}

/** Python for a column of the submission, from what `Model.answers` gave. */
function submissionColumn({ classes }: Schema, column: SubmissionColumn, index: number): string {
  if (column.holds === "copy") return `stored["k${index}"]`;
  if (column.holds === "position") return `${column.from} + np.arange(len(answers))`;
  if (column.holds === "probability") return `answers[:, ${1 + column.of}]`;
  if (classes.length === 0) return "answers[:, 0]";
  return `${column.labels ? `np.array(${literal(column.labels)})` : "CLASSES"}[answers[:, 0].astype(int)]`;
}

const frame = (schema: Schema, columns: SubmissionColumn[]) =>
  `pd.DataFrame(${dict(columns.map((column, i) => [column.name, submissionColumn(schema, column, i)]))})`;

export function sampling(schema: Schema): string {
  return `answers = model.answers(X.head())\n${frame(schema, [{ name: schema.target, holds: "prediction" }])}`;
}

export function submitting(schema: Schema, columns: SubmissionColumn[]): string {
  return `stored = pd.read_parquet("table/test.parquet")  # features are f0, f1, ...; ids are k0, ...
test = pd.DataFrame({name: stored[f"f{i}"] for i, name in enumerate(X)})
answers = model.answers(test, table.folder)

submission = ${frame(schema, columns)}
submission.to_csv(OUTPUT / "submission.csv", index=False)
submission.head()`;
}

export const COMPARING = `ours, theirs = pd.read_csv(OUTPUT / "submission.csv"), pd.read_csv("submission.csv")
differing = ours.round(6).compare(theirs.round(6), result_names=("retrained", "delivered"))
print(f"{len(differing)} of {len(ours)} rows differ.")
differing.head()`;

export function checking(runData: RunData, backtested: boolean): string {
  const { task, evaluation } = runData;
  const { sklearn, sklearnPerClass = sklearn } = evaluation.scorer;
  const score = (evaluation.width > 1 ? sklearnPerClass : sklearn).replace("decide(predictions)", "answers");
  const functions = new Set(score.match(/(?<![.\w])[a-z]\w*_\w+(?=\()/g));
  return `${[...functions].map((name) => `from sklearn.metrics import ${name}\n\n`).join("")}checked = train(${backtested ? "np.delete(np.arange(len(X)), table.sealed)" : foldRows(runData)})
rows, truth = table.frame(table.sealed), y[table.sealed]
predictions, answers = checked.blend(rows), checked.answers(rows)[:, 0]
weights = None
score = ${score}
print(${literal(`Sealed ${task.metric}:`)}, f"{score:.4f}")`;
}
