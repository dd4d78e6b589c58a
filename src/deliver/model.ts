// A model/ folder. Its own predict.py answers every new row: in the finish, in `nightfit predict` and under MLflow.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Feature } from "../data/table/types.ts";
import { aligned } from "../files.ts";
import type { Host } from "../host/host.ts";
import type { Predictions, Schema } from "../problem/index.ts";
import type { Target } from "../problem/labels.ts";
import { cutColumns } from "../problem/outputs/columns.ts";
import { targetsOf } from "../problem/outputs/several.ts";
import type { Member, Rule } from "../problem/scoring/index.ts";
import { attemptName } from "../run-folder.ts";
import { readWithin } from "../validate/runner.ts";

/** model/model.json */
export interface ModelFacts {
  format: 1;
  python: string;
  schema: Schema;
  /** `context.loss`. Models of the first release lack it. */
  loss?: string;
  rule: Rule;
  /** `fold`: no refit succeeded, so this is that fold's model. `seconds`: what train.py gives its fit. */
  members: (Member & { folder: string; params: unknown; fold?: number; seconds?: number })[];
  /** What train.py needs beside the schema: how many rows there were, and the columns that order and group them. */
  training?: { rows: number; order: string[]; group?: string };
  /** The sealed score is that of the members fitted on all the other rows, and not of the folds' models. */
  backtested?: boolean;
  /** For a row without its file, where no member has met one: the classes' shares, or the mean. */
  fallback?: number[];
}

export function memberFolder(attempt: number, fold?: number): string {
  return `attempt-${attemptName(attempt)}${fold === undefined ? "" : `-fold-${fold}`}`;
}

/** The columns that a row to predict needs. The numbers that came from one cell are that cell's text. */
export function inputColumns({ features, related = [] }: Schema): Feature[] {
  const own = [...features.filter(({ from }) => !from), ...related.flatMap(({ ours }) => ours)];
  const columns = new Map<string, Feature>();
  for (const feature of own) {
    const { item } = feature;
    const name = item?.of ?? feature.name;
    if (!columns.has(name)) columns.set(name, item ? { name, role: "text", item } : feature);
  }
  return [...columns.values()];
}

/** The columns of `Model.predict`, with their types as MLflow names them. */
export function answerColumns({ schema, rule }: Pick<ModelFacts, "schema" | "rule">): { name: string; type: string }[] {
  const targets = targetsOf(schema).map((target) => ({ ...target, of: schema.several ? `_${target.name}` : "" }));
  return [
    ...targets.map((target) => ({ name: `prediction${target.of}`, type: labelType(target) })),
    ...("top" in rule && rule.top ? [{ name: "ranking", type: "string" }] : []),
    ...targets.flatMap(({ of, classes }) =>
      classes.map((name) => ({ name: `probability${of}_${name}`, type: "double" })),
    ),
  ];
}

/** As `typed_labels` of predict.py. */
function labelType({ classes, stringLabels }: Target): string {
  if (classes.length === 0) return "double";
  if (stringLabels) return "string";
  if (classes.length === 2 && classes.every((label) => /^(true|false)$/i.test(label))) return "boolean";
  const numeric = classes.every((label) => /^(?!0\d)[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?$/i.test(label));
  if (!numeric || new Set(classes.map(Number)).size < classes.length) return "string";
  return classes.every((label) => /^[-+]?\d+$/.test(label)) ? "long" : "double";
}

export async function readFacts(model: string): Promise<ModelFacts> {
  return JSON.parse(await readFile(join(model, "model.json"), "utf8"));
}

export async function readPins(model: string): Promise<string[]> {
  return (await readFile(join(model, "requirements.txt"), "utf8")).split("\n").filter(Boolean);
}

/** What predict.py wrote for `count` rows, or null where it wrote nothing. */
export async function readAnswers(host: Host, job: string, count: number, schema: Schema, signal: AbortSignal) {
  const targets = targetsOf(schema);
  const classes = targets.reduce((total, one) => total + one.classes.length, 0);
  const size = 8 * count * (targets.length + classes);
  const bytes = await readWithin(host, `jobs/${job}/answers.f64`, size, signal);
  if (bytes?.length !== size) return null;
  const values = new Float64Array(aligned(bytes));
  const [predicted, probabilities] = [0, 1].map((block) => cutColumns(values, [targets.length, classes], block));
  return { predicted, probabilities: classes > 0 ? probabilities : null } satisfies Predictions;
}
