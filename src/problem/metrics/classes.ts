// Measures of chosen classes.
import { sum, tabulate } from "../../arrays.ts";
import { explained, type Measure, mean, type Predictions, type Weights, weighted } from "./measure.ts";

/** For each class, by weight: its rows, the rows given it, and the rows rightly given it. */
export interface Tally {
  actual: Float64Array;
  chosen: Float64Array;
  right: Float64Array;
}

export function tally(y: Float64Array, given: Predictions, classes: number, weights?: Weights): Tally {
  const [actual, chosen, right] = [0, 1, 2].map(() => new Float64Array(Math.max(2, classes)));
  for (let i = 0; i < y.length; i++) {
    const weight = weights ? weights[i] : 1;
    actual[y[i]] += weight;
    chosen[given[i]] += weight;
    if (given[i] === y[i]) right[y[i]] += weight;
  }
  return { actual, chosen, right };
}

export function classF1({ actual, chosen, right }: Tally, c: number): number {
  return (2 * right[c]) / (actual[c] + chosen[c] || 1);
}

/** The mean F1 of the classes that occur or are chosen. */
export function macroF1(counts: Tally): number {
  let [total, seen] = [0, 0];
  for (let c = 0; c < counts.actual.length; c++) {
    total += classF1(counts, c);
    if (counts.actual[c] + counts.chosen[c] > 0) seen++;
  }
  return total / Math.max(1, seen);
}

/** The mean F1 of the classes that occur or are chosen, or that of the class `only`. */
export function f1(y: Float64Array, given: Predictions, width: number, weights: Weights, only?: number): Measure {
  const { actual, chosen, right } = tally(y, given, width, weights);
  const sizes = actual.map((rows, c) => ((only ?? c) === c ? rows + chosen[c] : 0));
  const counted = Math.max(1, sizes.filter((size) => size > 0).length);
  const shares = sizes.map((size) => (size > 0 ? 1 / size / counted : 0));
  const scores = sizes.map((size, c) => (size > 0 ? (2 * right[c]) / size : 0));
  const slopes = tabulate(y.length, (i) => {
    const hit = given[i] === y[i] ? 2 : 0;
    return (hit - scores[y[i]]) * shares[y[i]] - scores[given[i]] * shares[given[i]];
  });
  return weighted(sum(scores) / counted, slopes, weights);
}

const present = ({ actual }: Tally) => actual.filter((rows) => rows > 0).length;

export function meanRecall(counts: Tally): number {
  return sum(counts.right.map((right, c) => right / (counts.actual[c] || 1))) / present(counts);
}

export function balancedAccuracy(y: Float64Array, given: Predictions, width: number, weights: Weights): Measure {
  const counts = tally(y, given, width, weights);
  const { actual, right } = counts;
  const classes = present(counts);
  const slopes = y.map((c, i) => (Number(given[i] === c) - right[c] / actual[c]) / actual[c] / classes);
  return weighted(meanRecall(counts), slopes, weights);
}

/** Matthews' correlation, with the sums that it is made of. It is 0 where either side has one class only. */
export function correlation({ actual, chosen, right }: Tally) {
  const [rows, hits] = [sum(actual), sum(right)];
  const spread = (counts: Float64Array) => sum(counts.map((count) => count * (rows - count)));
  const [ofActual, ofChosen] = [spread(actual), spread(chosen)];
  const scale = Math.min(ofActual, ofChosen) > 1e-12 * rows ** 2 ? (ofActual * ofChosen) ** -0.5 : 0;
  const score = (hits * rows - sum(actual.map((count, c) => count * chosen[c]))) * scale;
  return { score, rows, hits, ofActual, ofChosen, scale };
}

export function mcc(y: Float64Array, given: Predictions, width: number, weights: Weights): Measure {
  const counts = tally(y, given, width, weights);
  const { actual, chosen } = counts;
  const { score, rows, hits, ofActual, ofChosen, scale } = correlation(counts);
  if (scale === 0) return { score: 0, influence: y.map(() => 0) };
  const slopes = y.map((c, i) => {
    const above = (given[i] === c ? rows : 0) + hits - actual[given[i]] - chosen[c];
    return above * scale - score * ((rows - actual[c]) / ofActual + (rows - chosen[given[i]]) / ofChosen);
  });
  return weighted(score, slopes, weights);
}

/** Cohen's kappa with quadratic weights: the squared distance between grades, against that of answers dealt at random. */
export function kappa(y: Float64Array, given: Predictions, weights: Weights): Measure {
  const average = (value: (row: number) => number) => mean(y.length, weights, value);
  const [truth, answer] = [average((i) => y[i]), average((i) => given[i])];
  const squares = average((i) => y[i] ** 2 + given[i] ** 2);
  const byChance = {
    score: squares.score - 2 * truth.score * answer.score,
    influence: squares.influence.map(
      (own, i) => own - 2 * (truth.influence[i] * answer.score + truth.score * answer.influence[i]),
    ),
  };
  if (byChance.score < 1e-9) return { score: 0, influence: y.map(() => 0) };
  return explained(
    average((i) => (y[i] - given[i]) ** 2),
    byChance,
  );
}
