import { bucket, renumber, tabulate } from "../../arrays.ts";
import { periodsOf } from "../forecast/noise.ts";
import type { Labels } from "../labels.ts";
import { builtIn, type Measure, type Metric, type Predictions, type Scorer } from "../metrics/catalog.ts";
import type { Folds, Output } from "../outputs/output.ts";
import { measureTargets, outputOf } from "../outputs/several.ts";
import { SEALED, type Split } from "./split.ts";

/** Some of the labelled rows: their numbers, labels and weights, and their units numbered from 0. */
export interface Sample {
  rows: Int32Array;
  y: Float64Array;
  weights: Float64Array | null;
  units: { of: Int32Array; count: number };
  /** Of a forecast: stretches of steps, whose rows share their luck as a unit's do. */
  periods?: { of: Int32Array; count: number };
}

/** Made once a run. Out-of-fold predictions ("oof") are for `rows`: fold 0's valid rows, then fold 1's, and so on. */
export interface Evaluation extends Sample, Folds {
  output: Output;
  metric: Metric;
  split: Split;
}

export function makeEvaluation(
  labels: Labels,
  split: Split,
  metric: Metric,
  scorer: Scorer = builtIn(metric),
): Evaluation {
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
  const output = outputOf(labels);
  const width = output.width(labels.classes.length);
  return { labels, output, metric, scorer, split, width, starts, counts, ...selectRows(labels, rows) };
}

export function selectRows({ y, weights, units, order, forecast }: Labels, rows: ArrayLike<number>): Sample {
  const pick = (values: ArrayLike<number>) => tabulate(rows.length, (i) => values[rows[i]]);
  return {
    rows: new Int32Array(rows),
    y: pick(y),
    weights: weights ? pick(weights) : null,
    units: renumber(pick(units)),
    periods: forecast && order ? periodsOf(pick(order)) : undefined,
  };
}

/** `given` is what the metric reads: answers, or the predictions as they are. */
export function measureSample(
  { scorer, width, labels: { several } }: Evaluation,
  { y, rows, weights, units, periods }: Omit<Sample, "units"> & Partial<Sample>,
  given: Predictions,
): Measure {
  const which = { index: rows, weights, units, periods };
  return several ? measureTargets(scorer, several, given, which) : scorer.measure(y, given, width, which);
}

/** The evaluation of only the first folds, as many as `predictions` covers. */
export function firstFolds(evaluation: Evaluation, predictions: Predictions): Evaluation {
  const folds = evaluation.starts.indexOf(predictions.length / evaluation.width);
  if (folds < 1) throw new Error(`${predictions.length} predictions are not a whole number of folds`);
  const rows = evaluation.rows.subarray(0, evaluation.starts[folds]);
  return { ...evaluation, starts: evaluation.starts.slice(0, folds + 1), ...selectRows(evaluation.labels, rows) };
}

/** Some of the out-of-fold rows as one fold, with a function that picks their predictions. */
export type Subset = [Evaluation, (oof: Predictions) => Predictions];

/** `kept` are positions among the out-of-fold rows. */
export function subset(whole: Evaluation, kept: Int32Array | Float64Array): Subset {
  const { labels, rows, width } = whole;
  const sample = selectRows(
    labels,
    tabulate(kept.length, (i) => rows[kept[i]]),
  );
  return [
    { ...whole, ...sample, starts: [0, kept.length] },
    (oof) => tabulate(kept.length * width, (i) => oof[kept[Math.floor(i / width)] * width + (i % width)]),
  ];
}

/** At most `most` of the out-of-fold rows, evenly spread. */
export function thinOut(whole: Evaluation, most: number): Subset {
  const { length } = whole.rows;
  if (length <= most) return [whole, (oof) => oof];
  return subset(
    whole,
    tabulate(most, (i) => Math.floor((i * length) / most)),
  );
}

export function checkLength(predictions: Predictions, rows: number, width: number): void {
  if (predictions.length !== rows * width) {
    throw new Error(`Expected ${rows} rows of ${width} predictions, got ${predictions.length} numbers`);
  }
}

/** Each unit's sum of its rows' values, and then each period's. Such rows are not independent, so all noise comes from these. */
export function byUnit({ units, periods }: Sample, values: Float64Array): Float64Array {
  const sums = new Float64Array(units.count + (periods?.count ?? 0));
  for (let i = 0; i < values.length; i++) sums[units.of[i]] += values[i];
  if (periods) for (let i = 0; i < values.length; i++) sums[units.count + periods.of[i]] += values[i];
  return sums;
}

/** The standard error of a score whose rows have these influences on it. */
export function standardError(sample: Sample, influence: Float64Array): number {
  const sums = byUnit(sample, influence);
  let squares = 0;
  for (let unit = 0; unit < sums.length; unit++) squares += sums[unit] ** 2;
  return Math.sqrt((squares * sums.length) / Math.max(1, sums.length - 1));
}
