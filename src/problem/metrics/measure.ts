// What every metric's arithmetic is made of.
import { sum, tabulate } from "../../arrays.ts";

/** Row-major, `width` numbers a row: a value, the positive class's probability, or one probability for each of 3+ classes. */
export type Predictions = Float32Array | Float64Array;

export interface Measure {
  score: number;
  /** How far each row moves the score, to first order. They sum to 0, and their squares to the score's variance. */
  influence: Float64Array;
}

/** Which of the labelled rows are scored, and their weights. */
export interface Rows {
  index: Int32Array;
  weights: Float64Array | null;
  /** The rows that share their luck, for a metric whose influences come from leaving rows out. */
  units?: { of: Int32Array; count: number };
  periods?: { of: Int32Array; count: number };
}

export type Weights = Float64Array | null | undefined;

/** The weighted mean of `value(i)` over `length` rows. */
export function mean(length: number, weights: Weights, value: (row: number) => number): Measure {
  const values = tabulate(length, value);
  const total = (weights ? sum(weights) : length) || 1;
  const score = sum(weights ? values.map((one, i) => one * weights[i]) : values) / total;
  for (let i = 0; i < length; i++) values[i] = (values[i] - score) / total;
  return weighted(score, values, weights);
}

/** `slopes` are the score's derivatives by each row's weight. They become the influences. */
export function weighted(score: number, slopes: Float64Array, weights: Weights): Measure {
  if (weights) for (let i = 0; i < slopes.length; i++) slopes[i] *= weights[i];
  return { score, influence: slopes };
}

export function root({ score, influence }: Measure): Measure {
  const value = Math.sqrt(score);
  if (value > 0) for (let i = 0; i < influence.length; i++) influence[i] /= 2 * value;
  return { score: value, influence };
}

/** 1 less the ratio of two means. */
export function explained(error: Measure, whole: Measure): Measure {
  const ratio = error.score / whole.score;
  const influence = error.influence.map((own, i) => (ratio * whole.influence[i] - own) / whole.score);
  return { score: 1 - ratio, influence };
}
