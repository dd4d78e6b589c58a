// Measures of predicted values.
import { sum, tabulate } from "../../arrays.ts";
import { explained, type Measure, mean, type Predictions, type Weights } from "./measure.ts";

/** What one row costs under each loss for values. */
const ROW_LOSS = {
  squared: (value: number, truth: number) => (value - truth) ** 2,
  absolute: (value: number, truth: number) => Math.abs(value - truth),
  squared_log: (value: number, truth: number) => Math.log((1 + Math.max(0, value)) / (1 + truth)) ** 2,
  relative: (value: number, truth: number) => (truth === 0 ? 0 : Math.abs((value - truth) / truth)),
  symmetric_relative: (value: number, truth: number) =>
    value === truth ? 0 : (200 * Math.abs(value - truth)) / (Math.abs(value) + Math.abs(truth)),
};

export type ValueLoss = keyof typeof ROW_LOSS;

export function meanLoss(loss: ValueLoss, y: Float64Array, values: Predictions, weights: Weights): Measure {
  const cost = ROW_LOSS[loss];
  // No error is a share of 0, so such rows do not count.
  const counted = loss === "relative" ? tabulate(y.length, (i) => (y[i] === 0 ? 0 : (weights?.[i] ?? 1))) : weights;
  return mean(y.length, counted, (i) => cost(values[i], y[i]));
}

/** The mean loss of the values `base` with a `share` of `added` mixed in. */
export function mixedLoss(
  loss: ValueLoss,
  { y, weights }: { y: Float64Array; weights: Weights },
  base: Float64Array,
  added: Float64Array,
  share: number,
): number {
  const cost = ROW_LOSS[loss];
  let total = 0;
  for (let i = 0; i < y.length; i++) {
    total += (weights ? weights[i] : 1) * cost((1 - share) * base[i] + share * added[i], y[i]);
  }
  return total / (weights ? sum(weights) : y.length);
}

export function r2(y: Float64Array, values: Predictions, weights: Weights): Measure {
  const centre = mean(y.length, weights, (i) => y[i]).score;
  const error = meanLoss("squared", y, values, weights);
  const whole = mean(y.length, weights, (i) => (y[i] - centre) ** 2);
  if (y.every((value) => value === y[0])) return { score: error.score === 0 ? 1 : 0, influence: y.map(() => 0) };
  return explained(error, whole);
}
