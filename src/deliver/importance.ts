import { aligned } from "../files.ts";
import type { Host } from "../host/host.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { fitCount, type Rule, scoreRows } from "../problem/scoring/index.ts";
import type { Cost } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import type { Insights } from "./insights.ts";

/** The step takes at most this share of the run, and `most` seconds. Within that it may have `least`, as room for a busy host. */
const LIMIT = { ofRun: 0.03, least: 10, most: 300 };
/** The most numbers that come home. */
const MOST_VALUES = 1e6;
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
  seconds: number;
}

/** How to measure the columns' importance to a member, in a run of so many seconds; if it can be done. */
export function planImportance(run: RunData, cost: Cost, runSeconds: number): Probe | undefined {
  const { evaluation, dataset } = run;
  const columns = dataset.inputs.length;
  const most = Math.min(ROWS.most, Math.floor(MOST_VALUES / (columns + 1) / evaluation.width));
  const allowed = Math.min(LIMIT.ofRun * runSeconds, LIMIT.most);
  const fit = FOLD_SHARE * cost.fit;
  const share = Math.min(1, (0.6 * allowed) / fit);
  if (columns < 2 || most < ROWS.fewest) return undefined;
  if (share < 1 && share * FOLD_SHARE * evaluation.labels.y.length < FEWEST_TRAINED) return undefined;
  const enough = Math.max(LIMIT.least, 3 * fit + 0.02 * columns);
  return { fold: fitCount(evaluation.split) - 1, share, rows: { ...ROWS, most }, seconds: Math.min(allowed, enough) };
}

/** What importance.py left in a job's folder, scored. */
export async function readImportance(
  { evaluation, dataset, hostRows }: RunData,
  { host, job, rule }: { host: Host; job: string; rule: Rule },
  signal: AbortSignal,
): Promise<Insights["features"]> {
  const bytes = await host.read(`jobs/${job}/importance.f64`, 8 * (MOST_VALUES + ROWS.most), signal);
  if (!bytes) return [];
  const { features } = dataset.schema;
  const values = new Float64Array(aligned(bytes));
  const count = values.length / (1 + (features.length + 1) * evaluation.width);
  if (!Number.isInteger(count)) return [];
  const rows = values.slice(0, count).map((position) => hostRows[position]);
  const size = count * evaluation.width;
  const scorePart = (part: number) =>
    scoreRows(evaluation, rows, values.subarray(count + part * size).subarray(0, size), rule);
  const whole = scorePart(0);
  return features
    .map(({ name }, i) => ({ name, importance: gain(evaluation, whole, scorePart(i + 1)) }))
    .filter(({ importance }) => Number.isFinite(importance))
    .sort((a, b) => b.importance - a.importance);
}
