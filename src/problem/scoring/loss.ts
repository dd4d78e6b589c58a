import type { Evaluation, Predictions } from "./evaluation.ts";
import { chanceOfTruth } from "./metrics.ts";

/** One confident mistake costs no more than this probability does, so that it cannot decide a blend. */
const FLOOR = 1e-4;

/** The one number of each row that the smooth loss depends on. That of a weighted mean is the weighted mean of these. */
export function essence(evaluation: Evaluation, predictions: Predictions): Float64Array {
  if (evaluation.labels.kind === "regression") return new Float64Array(predictions);
  return chanceOfTruth(evaluation.y, predictions, evaluation.width);
}

/** The log loss, or the metric's own kind of error, of `base` with a `share` of `added` mixed in. Both are essences. */
export function mixedLoss(
  { labels, metric, y }: Pick<Evaluation, "labels" | "metric" | "y">,
  base: Float64Array,
  added: Float64Array,
  share: number,
): number {
  const rest = 1 - share;
  let total = 0;
  if (labels.kind !== "regression") {
    // One logarithm for 64 rows; FLOOR keeps their product within a double.
    for (let from = 0; from < y.length; from += 64) {
      const to = Math.min(y.length, from + 64);
      let product = 1;
      for (let i = from; i < to; i++) product *= FLOOR + (1 - FLOOR) * (rest * base[i] + share * added[i]);
      total -= Math.log(product);
    }
  } else if (metric === "mae") {
    for (let i = 0; i < y.length; i++) total += Math.abs(rest * base[i] + share * added[i] - y[i]);
  } else if (metric === "rmsle") {
    for (let i = 0; i < y.length; i++) {
      total += Math.log((1 + Math.max(0, rest * base[i] + share * added[i])) / (1 + y[i])) ** 2;
    }
  } else {
    for (let i = 0; i < y.length; i++) total += (rest * base[i] + share * added[i] - y[i]) ** 2;
  }
  return total / y.length;
}

export function smoothLoss(evaluation: Evaluation, predictions: Predictions): number {
  const values = essence(evaluation, predictions);
  return mixedLoss(evaluation, values, values, 0);
}
