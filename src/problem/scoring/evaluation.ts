import { bucket, renumber, tabulate } from "../../arrays.ts";
import type { Labels } from "../labels.ts";
import { METRICS, type Metric, type Predictions } from "../metric.ts";
import { OUTPUTS } from "../outputs/index.ts";
import type { Folds, Output } from "../outputs/output.ts";
import { SEALED, type Split } from "./split.ts";

/** Some rows' labels, and their units numbered from 0. */
export interface Sample {
  y: Float64Array;
  units: { of: Int32Array; count: number };
}

/** Made once a run. Out-of-fold predictions ("oof") are for `rows`: fold 0's valid rows, then fold 1's, and so on. */
export interface Evaluation extends Sample, Folds {
  labels: Labels;
  output: Output;
  metric: Metric;
  split: Split;
  rows: Int32Array;
}

export function makeEvaluation(labels: Labels, split: Split, metric: Metric): Evaluation {
  const parts = bucket(
    split.fold.map((fold) => fold - SEALED),
    split.folds - SEALED,
  );
  const first = parts.starts[-SEALED];
  const rows = parts.items.slice(first);
  const starts = Array.from(parts.starts.subarray(-SEALED), (start) => start - first);
  const counts = new Float64Array(labels.classes.length);
  if (counts.length)
    for (let row = 0; row < labels.y.length; row++) if (split.fold[row] !== SEALED) counts[labels.y[row]]++;
  const [output, scorer] = [OUTPUTS[labels.kind], METRICS[metric]];
  const width = output.width(labels.classes.length);
  return { labels, output, metric, scorer, split, width, rows, starts, counts, ...selectRows(labels, rows) };
}

export function selectRows(labels: Labels, rows: ArrayLike<number>): Sample {
  return {
    y: tabulate(rows.length, (i) => labels.y[rows[i]]),
    units: renumber(tabulate(rows.length, (i) => labels.units[rows[i]])),
  };
}

/** The evaluation of only the first folds, as many as `predictions` covers. */
export function firstFolds(evaluation: Evaluation, predictions: Predictions): Evaluation {
  const folds = evaluation.starts.indexOf(predictions.length / evaluation.width);
  if (folds < 1) throw new Error(`${predictions.length} predictions are not a whole number of folds`);
  const rows = evaluation.rows.subarray(0, evaluation.starts[folds]);
  return { ...evaluation, rows, starts: evaluation.starts.slice(0, folds + 1), ...selectRows(evaluation.labels, rows) };
}

export function checkLength(predictions: Predictions, rows: number, width: number): void {
  if (predictions.length !== rows * width) {
    throw new Error(`Expected ${rows} rows of ${width} predictions, got ${predictions.length} numbers`);
  }
}

/** Each unit's sum of its rows' values. Rows of one unit are not independent, so all noise is worked out from these. */
export function byUnit({ units }: Sample, values: Float64Array): Float64Array {
  const sums = new Float64Array(units.count);
  for (let i = 0; i < values.length; i++) sums[units.of[i]] += values[i];
  return sums;
}

/** The standard error of a score whose rows have these influences on it. */
export function standardError(sample: Sample, influence: Float64Array): number {
  const sums = byUnit(sample, influence);
  let squares = 0;
  for (let unit = 0; unit < sums.length; unit++) squares += sums[unit] ** 2;
  return Math.sqrt((squares * sums.length) / Math.max(1, sums.length - 1));
}
