import { aligned } from "../files.ts";
import type { Host } from "../host/host.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { fitCount, type Member, type Rule, scoreRows } from "../problem/scoring/index.ts";
import { type Cost, readRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import type { Insights } from "./insights.ts";

/** The search keeps back at most this share of the run, and `least` seconds where it can. The step never has more than `most`. */
const LIMIT = { ofRun: 0.03, least: 10, most: 300 };
/** The numbers that come home: `usual` at the most, unless the fewest rows make more. */
const VALUES = { usual: 1e6, most: 1e7 };
const ROWS = { fewest: 100, most: 3000 };
/** A model fitted on fewer rows than this says little about one that has many more. */
const FEWEST_TRAINED = 2000;
/** A fold trains on about this share of the rows. */
const FOLD_SHARE = 0.7;

/** What importance.py is asked to do. */
export interface Probe {
  fold: number;
  /** The share of the fold's training rows to fit on. */
  share: number;
  /** How many rows to predict for each column. */
  rows: typeof ROWS;
  /** What it aims to take, and has even in a finish that is late. Where time is left it may go on to `most`. */
  seconds: number;
  most: number;
}

const valuesPerRow = ({ dataset, evaluation }: RunData): number => (dataset.inputs.length + 1) * evaluation.width;

/** How to measure the columns' importance to a member, in a run of so many seconds with some to `spare`; if it can be done. */
export function planImportance(run: RunData, cost: Cost, runSeconds: number, spare = 0): Probe | undefined {
  const { evaluation, dataset } = run;
  const columns = dataset.inputs.length;
  const most = Math.min(ROWS.most, Math.max(ROWS.fewest, Math.floor(VALUES.usual / valuesPerRow(run))));
  const allowed = Math.min(Math.max(LIMIT.ofRun * runSeconds, spare), LIMIT.most);
  const fit = FOLD_SHARE * cost.fit;
  const share = Math.min(1, (0.6 * allowed) / fit);
  if (columns < 2 || most * valuesPerRow(run) > VALUES.most) return undefined;
  if (share < 1 && share * FOLD_SHARE * evaluation.labels.y.length < FEWEST_TRAINED) return undefined;
  const enough = Math.max(LIMIT.least, 3 * fit + 0.02 * columns);
  const seconds = Math.min(allowed, enough);
  const fold = fitCount(evaluation.split) - 1;
  return { fold, share, rows: { ...ROWS, most }, seconds, most: Math.min(LIMIT.most, 5 * enough) };
}

/** The plan for the heaviest of the members that there is time for. */
export function chooseProbe(run: RunData, members: Member[], runSeconds: number, spare: number) {
  for (const { attempt } of members) {
    const probe = planImportance(run, readRecord(run, attempt).cost, runSeconds, spare);
    if (probe) return { ...probe, attempt };
  }
  return undefined;
}

/** Why there are no importances, as a clause. `planned`: the job was to measure them. */
export function whyUnmeasured(run: RunData, planned: boolean): string {
  if (run.dataset.inputs.length < 2) return "there is only one column";
  if (ROWS.fewest * valuesPerRow(run) > VALUES.most) return "there are too many columns and classes";
  return planned
    ? "the step failed, or ran out of its time"
    : "one more fit of a member would not have ended within the time left and five minutes";
}

/** What importance.py left in a job's folder, scored. */
export async function readImportance(
  { evaluation, dataset, hostRows }: RunData,
  { host, job, rule }: { host: Host; job: string; rule: Rule },
  signal: AbortSignal,
): Promise<Insights["features"]> {
  const bytes = await host.read(`jobs/${job}/importance.f64`, 8 * (VALUES.most + ROWS.most), signal);
  if (!bytes) return [];
  const { features } = dataset.schema;
  const values = new Float64Array(aligned(bytes));
  const count = values.length / (1 + (features.length + 1) * evaluation.width);
  if (!Number.isInteger(count)) return [];
  const rows = values.slice(0, count).map((position) => hostRows[position]);
  const size = count * evaluation.width;
  const scorePart = (part: number) => {
    const own = values.subarray(count + part * size).subarray(0, size);
    return own.every(Number.isFinite) ? scoreRows(evaluation, rows, own, rule) : NaN;
  };
  const whole = scorePart(0);
  return features
    .map(({ name }, i) => ({ name, importance: gain(evaluation, whole, scorePart(i + 1)) }))
    .filter(({ importance }) => Number.isFinite(importance))
    .sort((a, b) => b.importance - a.importance);
}
