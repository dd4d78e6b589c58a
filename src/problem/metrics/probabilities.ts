// Measures of probabilities, and of the order that they put rows or classes in.
import { countBelow, sum, tabulate, where } from "../../arrays.ts";
import { type Measure, mean, type Predictions, type Weights, weighted } from "./measure.ts";

/** The probability given to each row's true class. Rows are scaled to sum to 1, so that inflating them gains nothing. */
export function chanceOfTruth(y: Float64Array, predictions: Predictions, width: number): Float64Array {
  const chances = new Float64Array(y.length);
  for (let i = 0; i < y.length; i++) {
    if (width === 1) {
      const p = Math.min(1, Math.max(0, predictions[i]));
      chances[i] = y[i] === 1 ? p : 1 - p;
    } else {
      let total = 0;
      for (let c = 0; c < width; c++) total += Math.max(0, predictions[i * width + c]);
      chances[i] = total > 0 ? Math.max(0, predictions[i * width + y[i]]) / total : 1 / width;
    }
  }
  return chances;
}

export function logLoss(y: Float64Array, predictions: Predictions, width: number, weights: Weights): Measure {
  const chances = chanceOfTruth(y, predictions, width);
  return mean(y.length, weights, (i) => -Math.log(Math.max(chances[i], Number.EPSILON)));
}

/** 1 over the true class's place among the `top` likeliest, or 0. Of equals, the earlier class comes first. */
export function reciprocalRank(
  top: number,
  y: Float64Array,
  predictions: Predictions,
  width: number,
  weights: Weights,
): Measure {
  return mean(y.length, weights, (i) => {
    if (width === 1) return Number(predictions[i] > 0.5) === y[i] ? 1 : top > 1 ? 0.5 : 0;
    const own = predictions[i * width + y[i]];
    let place = 1;
    for (let c = 0; c < width; c++) {
      const other = predictions[i * width + c];
      if (other > own || (other === own && c < y[i])) place++;
    }
    return place <= top ? 1 / place : 0;
  });
}

/**
 * One class against the rest. Each row has a level: 2k + 1 where it ties with the positive row that has k below it, and
 * 2k where it has k below and ties with none. `positive` and `negative` are the weights at each level.
 */
interface Levels {
  positive: Float64Array;
  negative: Float64Array;
}

/** A score, and its derivative by the weight of a positive or negative row at each level. */
type ByLevel = (levels: Levels) => Levels & { score: number };

/** The mean over the classes that occur, or `otherwise` where only one does. */
function againstRest(byLevel: ByLevel, otherwise: number) {
  return (y: Float64Array, predictions: Predictions, width: number, weights: Weights): Measure => {
    const slopes = new Float64Array(y.length);
    const levels = new Int32Array(y.length);
    const scores: number[] = [];
    for (let column = 0; column < width; column++) {
      const label = width === 1 ? 1 : column;
      const own = where(y.length, (i) => y[i] === label);
      if (own.length === 0 || own.length === y.length) continue;
      const sorted = tabulate(own.length, (i) => predictions[own[i] * width + column]).sort();
      const [positive, negative] = [0, 1].map(() => new Float64Array(2 * own.length + 1));
      for (let i = 0; i < y.length; i++) {
        const value = predictions[i * width + column];
        const below = countBelow(sorted, value);
        levels[i] = 2 * below + (sorted[below] === value ? 1 : 0);
        (y[i] === label ? positive : negative)[levels[i]] += weights ? weights[i] : 1;
      }
      const found = byLevel({ positive, negative });
      for (let i = 0; i < y.length; i++) slopes[i] += (y[i] === label ? found.positive : found.negative)[levels[i]];
      scores.push(found.score);
    }
    if (scores.length === 0) return { score: otherwise, influence: slopes };
    for (let i = 0; i < y.length; i++) slopes[i] /= scores.length;
    return weighted(sum(scores) / scores.length, slopes, weights);
  };
}

/** For each level, the sum of `values` below it and a `share` of its own. */
function upTo(values: Float64Array, share: number): Float64Array {
  const sums = new Float64Array(values.length);
  for (let level = 0, below = 0; level < values.length; below += values[level++]) {
    sums[level] = below + share * values[level];
  }
  return sums;
}

/** A tie counts half. Influences are DeLong's. */
export const auc = againstRest(({ positive, negative }) => {
  const [positives, negatives] = [sum(positive), sum(negative)];
  const beaten = upTo(negative, 0.5);
  let pairs = 0;
  for (let level = 0; level < beaten.length; level++) pairs += positive[level] * beaten[level];
  const score = pairs / positives / negatives;
  return {
    score,
    positive: beaten.map((rows) => (rows / negatives - score) / positives),
    negative: upTo(positive, 0.5).map((rows) => (1 - rows / positives - score) / negatives),
  };
}, 0.5);

/** The mean, over the positive rows, of the precision among all rows at their level or above. */
export const averagePrecision = againstRest(({ positive, negative }) => {
  const positives = sum(positive);
  const from = (values: Float64Array) => upTo(values.toReversed(), 1).reverse();
  const [hits, alarms] = [from(positive), from(negative)];
  const flagged = hits.map((rows, level) => rows + alarms[level] || 1);
  const precision = hits.map((rows, level) => rows / flagged[level]);
  const score = sum(precision.map((share, level) => share * positive[level])) / positives;
  // A row also moves the precision of every positive row that is not above it.
  const moved = (hit: number) =>
    upTo(
      positive.map((rows, level) => (rows * (hit - precision[level])) / flagged[level] / positives),
      1,
    );
  return {
    score,
    positive: moved(1).map((by, level) => by + (precision[level] - score) / positives),
    negative: moved(0),
  };
}, 0);
