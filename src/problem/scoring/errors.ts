// Where the predictions of one target go wrong, on any labelled `rows`. The chat and the morning are both told these.
import { argmax, deviation, sum, tabulate, where } from "../../arrays.ts";
import type { Slicing } from "../labels.ts";
import { classF1, type Predictions, tally } from "../metrics/catalog.ts";
import type { Evaluation } from "./evaluation.ts";

/** A segment is named only where its error is this many standard errors above the rest's. */
const CLEARLY = 3;
const FEWEST_ROWS = 10;

/** `truth` and `answer` are class indices or values. `chance` is the probability that was given to the true class. */
export interface WrongRow {
  row: number;
  truth: number;
  answer: number;
  chance?: number;
}

/** `inside` and `outside` are the mean of the output's `rowError` in the segment and in all other rows. */
export interface Segment {
  column: string;
  part: string;
  rows: number;
  inside: number;
  outside: number;
}

/** `precision` is null for a class that is never predicted. */
export interface ClassResult {
  index: number;
  rows: number;
  recall: number;
  precision: number | null;
  f1: number;
}

export interface CalibrationBin {
  predicted: number;
  actual: number;
  rows: number;
}

function truths({ labels }: Evaluation, rows: Int32Array): Float64Array {
  return tabulate(rows.length, (i) => labels.y[rows[i]]);
}

function rowErrors({ output, scorer, labels }: Evaluation, rows: Int32Array, answers: Float64Array): Float64Array {
  const { of } = output.rowError(scorer);
  return tabulate(rows.length, (i) => of(answers[i], labels.y[rows[i]]));
}

/** The wrong answers that are furthest off, or for classes that gave the truth the least chance. The worst first. */
export function worstRows(
  evaluation: Evaluation,
  rows: Int32Array,
  predictions: Predictions,
  answers: Float64Array,
  most: number,
): WrongRow[] {
  const { output, width } = evaluation;
  const [y, errors] = [truths(evaluation, rows), rowErrors(evaluation, rows, answers)];
  const chance = (i: number) =>
    width > 1 ? predictions[i * width + y[i]] : y[i] === 1 ? predictions[i] : 1 - predictions[i];
  const badness = output.continuous ? errors : errors.map((error, i) => (error > 0 ? 1 - chance(i) : 0));
  const least = badness.toSorted().at(-most) ?? 0;
  return [...where(rows.length, (i) => errors[i] > 0 && badness[i] >= least)]
    .sort((a, b) => badness[b] - badness[a])
    .slice(0, most)
    .map((i) => ({ row: rows[i], truth: y[i], answer: answers[i], ...(!output.continuous && { chance: chance(i) }) }));
}

/** Each column's part whose error is clearly above the rest's, the clearest first. Slicings cover all labelled rows. */
export function weakSegments(
  evaluation: Evaluation,
  rows: Int32Array,
  answers: Float64Array,
  slicings: Slicing[],
): Segment[] {
  const errors = rowErrors(evaluation, rows, answers);
  const [total, spread] = [sum(errors), deviation(errors)];
  const found = slicings.flatMap(({ column, parts, of }) => {
    const sizes = new Float64Array(parts.length);
    const sums = new Float64Array(parts.length);
    for (let i = 0; i < rows.length; i++) {
      sizes[of[rows[i]]]++;
      sums[of[rows[i]]] += errors[i];
    }
    return parts
      .map((part, p) => {
        const others = rows.length - sizes[p];
        const [inside, outside] = [sums[p] / sizes[p], (total - sums[p]) / others];
        const excess = (inside - outside) / (spread * Math.sqrt(1 / sizes[p] + 1 / others));
        return { segment: { column, part, rows: sizes[p], inside, outside }, excess };
      })
      .filter(({ segment, excess }) => segment.rows >= FEWEST_ROWS && excess > CLEARLY)
      .sort((a, b) => b.excess - a.excess)
      .slice(0, 1);
  });
  return found.sort((a, b) => b.excess - a.excess).map(({ segment }) => segment);
}

/** Of each class that these rows have, the lowest F1 first. Empty for values. */
export function classResults(evaluation: Evaluation, rows: Int32Array, answers: Float64Array): ClassResult[] {
  const { classes } = evaluation.labels;
  if (classes.length === 0) return [];
  const counts = tally(truths(evaluation, rows), answers, classes.length);
  const { actual, chosen, right } = counts;
  return [...where(classes.length, (index) => actual[index] > 0)]
    .map((index) => ({
      index,
      rows: actual[index],
      recall: right[index] / actual[index],
      precision: chosen[index] > 0 ? right[index] / chosen[index] : null,
      f1: classF1(counts, index),
    }))
    .sort((a, b) => a.f1 - b.f1);
}

/**
 * The mean prediction beside what came true, in rising bins of about equal size. It is of the positive one of two
 * classes, of the likeliest of more, or of the value.
 */
export function calibration(
  evaluation: Evaluation,
  rows: Int32Array,
  predictions: Predictions,
  bins = 10,
): CalibrationBin[] {
  const { width } = evaluation;
  const y = truths(evaluation, rows);
  const top = y.map((_, i) => argmax(predictions.subarray(i * width, (i + 1) * width)));
  const predicted = top.map((c, i) => predictions[i * width + c]);
  const actual = width === 1 ? y : top.map((c, i) => Number(c === y[i]));
  const order = new Int32Array(rows.length).map((_, i) => i).sort((a, b) => predicted[a] - predicted[b]);
  const size = rows.length / Math.max(1, Math.min(bins, Math.floor(rows.length / FEWEST_ROWS)));
  const found: CalibrationBin[] = [];
  for (let start = 0; start < order.length; ) {
    let end = order.length - start < 1.5 * size ? order.length : start + Math.round(size);
    // Rows with the same prediction stay together, since their order says nothing.
    while (end < order.length && predicted[order[end]] === predicted[order[end - 1]]) end++;
    const bin = order.subarray(start, end);
    const mean = (values: Float64Array) => bin.reduce((total, i) => total + values[i], 0) / bin.length;
    found.push({ predicted: mean(predicted), actual: mean(actual), rows: bin.length });
    start = end;
  }
  return found;
}
