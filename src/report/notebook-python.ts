// The code cells of a verified run's notebook. They call the run's own table.py, contract.py and predict.py, so that
// they train and predict as it did, whatever the problem.
import { sum } from "../arrays.ts";
import type { Schema } from "../problem/index.ts";
import { metricOf } from "../problem/metrics/catalog.ts";
import type { SubmissionColumn } from "../problem/outputs/output.ts";
import { targetsOf } from "../problem/outputs/several.ts";
import { plainAnswers } from "../problem/submission.ts";
import type { AttemptRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { dict, fromJson, literal, OUTPUT } from "./notebook-text.ts";

export function data({ related }: Schema, onGpu: boolean): string {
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
from predict import Model, flattened
${related ? "from related import Tables\n" : ""}from table import Table

DEVICE = ${onGpu ? '"cuda" if shutil.which("nvidia-smi") else "cpu"' : '"cpu"'}

table = Table(json.loads((OUTPUT / "plan.json").read_bytes()) | {"device": DEVICE}, Path("verified/data"))
table.keep_to(None, OUTPUT / "cache")
table.base.cache.mkdir(exist_ok=True)
X = table.features
# A column for each target, whose classes count from 0, and then any weight.
labels = pd.read_csv("verified/labels.csv", float_precision="round_trip").filter(regex="^y|weight").to_numpy(float)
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

export const training = ({ related }: Schema) => `def train(*row_sets):
    """Fits every member on each of these sets of rows, and gives their blend."""
    importlib.invalidate_caches()
    model = Model(OUTPUT, table.base.cache, DEVICE)${related ? '\n    model.tables = Tables(model.tables.related, Path("table"))' : ""}
    total = len(row_sets) * sum(member["weight"] for member in MEMBERS.values())
    for name, member in MEMBERS.items():
        module = importlib.reload(importlib.import_module(name))
        for rows in row_sets:
            table.train = rows
            table.use_labels(labels[rows])
            context = table.context(min(member["threads"], os.cpu_count()), member["seconds"], rows)
            fitted = call(module.fit, context, table.frame(rows), table.y, **member["params"])
            model.members.append((member["weight"] / total, module, fitted))
    return model`;

/** The arguments of `train` that give the folds' models. Under --order only the last fold's counts. */
export function foldRows({ evaluation }: RunData): string {
  const { folds, forward, single } = evaluation.split;
  if (forward || single) return `table.rows("train-${single ? 0 : folds - 1}")`;
  return `*(table.rows(f"train-{fold}") for fold in range(${folds}))`;
}

/** Python for a column of the submission, from what `Model.answers` gave: each target's answer, then all probabilities. */
function submissionColumn(schema: Schema, column: SubmissionColumn, index: number): string {
  if (column.holds === "copy") return `stored["k${index}"]`;
  if (column.holds === "position") return `${column.from} + np.arange(len(answers))`;
  const [targets, j] = [targetsOf(schema), column.target ?? 0];
  const chances = targets.length + sum(targets.slice(0, j).map(({ classes }) => classes.length));
  if (column.holds === "probability") return `answers[:, ${chances + column.of}]`;
  const labels = column.labels ?? targets[j].classes;
  const { top } = metricOf(schema);
  if (top) {
    const ranked = `(-answers[:, ${chances}:${chances + labels.length}]).argsort(kind="stable")[:, :${top}]`;
    return `[" ".join(row) for row in np.array(${literal(labels)})[${ranked}]]`;
  }
  return labels.length === 0 ? `answers[:, ${j}]` : `np.array(${literal(labels)})[answers[:, ${j}].astype(int)]`;
}

const frame = (schema: Schema, columns: SubmissionColumn[]) =>
  `pd.DataFrame(${dict(columns.map((column, i) => [column.name, submissionColumn(schema, column, i)]))})`;

export function sampling(schema: Schema): string {
  return `answers = model.answers(X.head())\n${frame(schema, plainAnswers(schema))}`;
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
  const { task, dataset } = runData;
  return `checked = train(${backtested ? "np.delete(np.arange(len(X)), table.sealed)" : foldRows(runData)})
rows, known = table.frame(table.sealed), labels[table.sealed]
blended, decided = checked.blend(rows).reshape(len(rows), -1), checked.answers(rows)
weights = ${dataset.schema.weight === undefined ? "None" : "known[:, -1]"}
${task.custom ? userScoring(dataset.schema) : scoring(runData)}
print(${literal(`Sealed ${task.metric}:`)}, f"{score:.4f}")`;
}

/** Python that sets `score`: the mean of the targets' scores, each as scikit-learn computes it. */
function scoring({ dataset, evaluation }: RunData): string {
  const { sklearn = "", sklearnPerClass } = evaluation.scorer;
  const score = sklearnPerClass ? `${sklearnPerClass} if width > 1 else ${sklearn}` : sklearn;
  const functions = [...new Set(score.match(/(?<![.\w])[a-z]\w*_\w+(?=\()/g))];
  return `${functions.map((name) => `\nfrom sklearn.metrics import ${name}\n`).join("")}
scores, start = [], 0
for j, CLASSES in enumerate(${dataset.schema.several ? "table.base.targets.values()" : "[table.base.names]"}):
    width = len(CLASSES) if len(CLASSES) > 2 else 1
    truth, answers = (one[:, j].astype(int if CLASSES else float) for one in (known, decided))
    predictions = flattened(blended[:, start : start + width])
    scores.append(${score})
    start += width
score = np.mean(scores)`;
}

/** The same by the user's own metric, which gets all targets at once. */
function userScoring(schema: Schema): string {
  const targets = `[:, :${targetsOf(schema).length}]`;
  return `
from user_metric import UserMetric, with_numbers

metric = UserMetric(Path("table/metric.py"))
metric.schema = checked.facts["schema"]
rows = X.apply(with_numbers).take(table.sealed).reset_index(drop=True)
score = metric.score(known${targets}, blended if metric.needs_probabilities else decided${targets}, rows, weights)`;
}
