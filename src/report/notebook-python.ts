// The code cells of a verified run's notebook. Each holds only what its task needs.

import type { Schema } from "../problem/index.ts";
import { OUTPUTS } from "../problem/outputs/index.ts";
import type { SubmissionColumn } from "../problem/outputs/output.ts";
import type { AttemptRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { runnerFiles } from "../validate/runner.ts";
import { dict, fromJson, literal, OUTPUT } from "./notebook-text.ts";

const lines = (...parts: (string | false)[]) => parts.filter((part) => part !== false).join("\n");

/** Files are stored beside their table. */
function locating({ features }: Schema, frame: string, folder: string): string | false {
  const file = features.find(({ role }) => role === "file");
  const column = file && `${frame}[${literal(file.name)}]`;
  return column ? `${column} = f"{Path('${folder}').absolute()}/" + ${column}` : false;
}

export function data({ dataset: { schema } }: RunData): string {
  const { classes, features } = schema;
  return lines(
    "import importlib\nimport inspect\nimport os\nimport sys\nfrom pathlib import Path\nfrom types import SimpleNamespace\n",
    "import numpy as np\nimport pandas as pd\n",
    `OUTPUT = Path("${OUTPUT}").absolute()\n(OUTPUT / "cache").mkdir(parents=True, exist_ok=True)\n`,
    `ROLES = ${dict(features.map(({ name, role }) => [name, literal(role)]))}`,
    classes.length > 0 &&
      `CLASSES = np.array(${literal(classes)})  # y counts from 0 in this order${OUTPUTS[schema.kind].hasPositive ? ", so the positive class is 1" : ""}`,
    '\nX = pd.read_parquet("verified/data/features.parquet")',
    locating(schema, "X", "verified/data"),
    'labels = pd.read_csv("verified/labels.csv", float_precision="round_trip")',
    `y = labels["y"].to_numpy(${classes.length > 0 ? "np.int64" : "np.float64"})`,
    "X.head()",
  );
}

export function settings(members: { name: string; weight: number; record: AttemptRecord }[], onGpu: boolean): string {
  const entries = members.map(({ name, weight, record: { params, cost } }): [string, string] => {
    const limits: [string, string][] = [
      ["weight", literal(weight)],
      ["params", fromJson(params)],
      ["threads", literal(cost.threads)],
      ["seconds", literal(Math.ceil(cost.promised))],
    ];
    return [name, dict(limits).replaceAll("\n", "\n    ")];
  });
  const device = onGpu ? 'import shutil\n\nDEVICE = "cuda" if shutil.which("nvidia-smi") else "cpu"' : 'DEVICE = "cpu"';
  return `${device}\nMEMBERS = ${dict(entries)}`;
}

/** The run's own function, so that the notebook cannot match the columns differently. */
export function classOrder(): string {
  const [source] = runnerFiles()["contract.py"].match(/^def in_class_order.*?(?=\n\n\n)/ms) ?? [""];
  return `import re\nfrom collections.abc import Sequence\n\n\n${source.replace("Fault(", "ValueError(")}`;
}

/** `framed`: a member may return its probabilities as a DataFrame. */
export function fitting({ dataset: { schema }, task, evaluation }: RunData, framed: boolean): string {
  const classes = schema.classes.length;
  const { notebook } = evaluation.output;
  const of = (column: string, has: boolean) =>
    has ? `None if rows is None else labels["${column}"].to_numpy()[rows]` : "None";
  const placed = task.group !== undefined || evaluation.labels.order !== null;
  const [rows, passed] = placed ? [", rows=None", ", rows=rows"] : ["", ""];
  const ordering = framed
    ? "\n        values = in_class_order(values, tuple(CLASSES)) if isinstance(values, pd.DataFrame) else values"
    : "";
  return `sys.path.insert(0, str(OUTPUT))
importlib.invalidate_caches()
modules = {name: importlib.reload(importlib.import_module(name)) for name in MEMBERS}


def context_for(function, name${rows}):
    """The \`context\` argument, for a function that asks for one."""
    context = SimpleNamespace(
        classes=${classes},
        metric=${literal(task.metric)},
        loss=${literal(evaluation.scorer.loss)},
        roles=ROLES,
        groups=${of("group", task.group !== undefined)},
        order=${of("order", evaluation.labels.order !== null)},
        threads=min(MEMBERS[name]["threads"], os.cpu_count()),
        device=DEVICE,
        seconds=MEMBERS[name]["seconds"],
        cache=OUTPUT / "cache",
    )
    return {"context": context} if "context" in inspect.signature(function).parameters else {}


def train(rows):
    """Fits every member on these rows of X."""
    models = []
    for name, module in modules.items():
        options = MEMBERS[name]["params"] | context_for(module.fit, name${passed})
        models.append((name, module.fit(X.take(rows).reset_index(drop=True), y[rows], **options)))
    return models


def predict(models, frame):
    """Each row's ${notebook.are}: the weighted mean of the members'."""
    total = 0
    for name, model in models:
        module = modules[name]
        values = module.predict(model, frame.reset_index(drop=True), **context_for(module.predict, name))${ordering}
        values = np.asarray(values, dtype=float).reshape(len(frame), -1)
        total += MEMBERS[name]["weight"] * (${notebook.predictions})
    return total / sum(MEMBERS[name]["weight"] for name, _ in models)`;
}

const answer = ({ classes }: Schema) => (classes.length > 0 ? "CLASSES[decide(predictions)]" : "decide(predictions)");

export function sampling(schema: Schema): string {
  return `predictions = predict(models, X.head())\npd.DataFrame(${dict([[schema.target, answer(schema)]])})`;
}

export function submitting(schema: Schema, columns: SubmissionColumn[], fallback: number[] | undefined): string {
  const entries = columns.map((column, i): [string, string] => {
    if (column.holds === "copy") return [column.name, `stored["k${i}"]`];
    if (column.holds === "position") return [column.name, `${column.from} + np.arange(len(test))`];
    if (column.holds === "prediction") {
      return [column.name, column.labels ? `np.array(${literal(column.labels)})[decide(predictions)]` : answer(schema)];
    }
    return [column.name, OUTPUTS[schema.kind].notebook.probability?.(column.of) ?? "predictions"];
  });
  return lines(
    'stored = pd.read_parquet("table/test.parquet")  # features are f0, f1, ...; ids are k0, ...',
    'test = pd.DataFrame({name: stored[f"f{i}"] for i, name in enumerate(ROLES)})',
    locating(schema, "test", "table"),
    fallback && schema.files
      ? `found = test[${literal(schema.files.column)}].notna().to_numpy()
# A row whose file is absent or unreadable gets the average answer.
predictions = np.full(${fallback.length > 1 ? `(len(test), ${fallback.length}), ${literal(fallback)}` : `len(test), ${fallback[0]}`}, dtype=float)
predictions[found] = predict(models, test[found])\n`
      : "predictions = predict(models, test)\n",
    `submission = pd.DataFrame(${dict(entries)})`,
    'submission.to_csv(OUTPUT / "submission.csv", index=False)',
    "submission.head()",
  );
}

export const COMPARING = `ours, theirs = pd.read_csv(OUTPUT / "submission.csv"), pd.read_csv("submission.csv")
differing = ours.round(6).compare(theirs.round(6), result_names=("retrained", "delivered"))
print(f"{len(differing)} of {len(ours)} rows differ.")
differing.head()`;

const without = (...parts: string[]) => `np.flatnonzero(~labels["fold"].isin([${['"sealed"', ...parts].join(", ")}]))`;

/** The folds' models. Under --order only the last fold's counts. */
export function foldModels({ evaluation }: RunData): string {
  const { folds, forward, single } = evaluation.split;
  if (forward || single) return `train(${without(single ? '"validation"' : `"fold ${folds - 1}"`)})`;
  return `[model for k in range(${folds}) for model in train(${without('f"fold {k}"')})]`;
}

export function checking(runData: RunData, backtested: boolean): string {
  const { task, evaluation } = runData;
  const { sklearn, sklearnPerClass = sklearn } = evaluation.scorer;
  const score = evaluation.width > 1 ? sklearnPerClass : sklearn;
  return lines(
    `from sklearn.metrics import ${sklearn.split("(")[0]}\n`,
    'sealed = np.flatnonzero(labels["fold"] == "sealed")',
    "truth = y[sealed]",
    `checked = ${backtested ? `train(${without()})` : foldModels(runData)}`,
    "predictions = predict(checked, X.take(sealed))",
    `score = ${score}`,
    `print(f"Sealed ${task.metric}: {score:.4f}")`,
  );
}
