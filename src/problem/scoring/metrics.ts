import { countBelow, sum, tabulate, where } from "../../arrays.ts";
import type { Metric } from "../metric.ts";
import type { Predictions } from "./evaluation.ts";

export interface Measure {
  score: number;
  /** How far each row moves the score, to first order. They sum to 0, and their squares to the score's variance. */
  influence: Float64Array;
}

/** Whether the metric is computed from chosen classes and not from probabilities or values. */
export function needsClasses(metric: Metric): boolean {
  return metric === "f1" || metric === "f1_macro" || metric === "accuracy";
}

/** As scikit-learn computes it. `given` holds class indices where `needsClasses`, and otherwise predictions. */
export function measure(metric: Metric, y: Float64Array, given: Predictions, width: number): Measure {
  const rows = y.length;
  switch (metric) {
    case "f1":
    case "f1_macro":
      return f1(y, given, Math.max(2, width), metric === "f1_macro");
    case "accuracy":
      return mean(tabulate(rows, (i) => (given[i] === y[i] ? 1 : 0)));
    case "roc_auc":
      return auc(y, given, width);
    case "log_loss":
      return mean(chanceOfTruth(y, given, width).map((p) => -Math.log(Math.max(p, Number.EPSILON))));
    case "mae":
      return mean(tabulate(rows, (i) => Math.abs(given[i] - y[i])));
    case "rmse":
      return root(mean(tabulate(rows, (i) => (given[i] - y[i]) ** 2)));
    case "rmsle":
      return root(mean(tabulate(rows, (i) => (Math.log1p(Math.max(0, given[i])) - Math.log1p(y[i])) ** 2)));
    case "r2":
      return r2(y, given);
  }
}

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

/** For each class: its rows, the rows given it, and the rows rightly given it. */
export interface Tally {
  actual: Float64Array;
  chosen: Float64Array;
  right: Float64Array;
}

export function tally(y: Float64Array, given: Predictions, classes: number): Tally {
  const [actual, chosen, right] = [0, 1, 2].map(() => new Float64Array(classes));
  for (let i = 0; i < y.length; i++) {
    actual[y[i]]++;
    chosen[given[i]]++;
    if (given[i] === y[i]) right[y[i]]++;
  }
  return { actual, chosen, right };
}

/** The mean F1 of the classes that occur or are chosen. */
export function macroF1({ actual, chosen, right }: Tally): number {
  const seen = where(actual.length, (c) => actual[c] + chosen[c] > 0);
  return sum(tabulate(seen.length, (i) => (2 * right[seen[i]]) / (actual[seen[i]] + chosen[seen[i]]))) / seen.length;
}

function f1(y: Float64Array, given: Predictions, classes: number, macro: boolean): Measure {
  const { actual, chosen, right } = tally(y, given, classes);
  const sizes = actual.map((rows, c) => (macro || c === 1 ? rows + chosen[c] : 0));
  const counted = Math.max(1, sizes.filter((size) => size > 0).length);
  const weights = sizes.map((size) => (size > 0 ? 1 / size / counted : 0));
  const scores = sizes.map((size, c) => (size > 0 ? (2 * right[c]) / size : 0));
  const influence = tabulate(y.length, (i) => {
    const hit = given[i] === y[i] ? 2 : 0;
    return (hit - scores[y[i]]) * weights[y[i]] - scores[given[i]] * weights[given[i]];
  });
  return { score: sum(scores) / counted, influence };
}

/** One class against the rest, averaged over the classes that occur; 0.5 where only one does. Influences are DeLong's. */
function auc(y: Float64Array, predictions: Predictions, width: number): Measure {
  const influence = new Float64Array(y.length);
  const areas: number[] = [];
  const places = new Float64Array(y.length);
  for (let column = 0; column < width; column++) {
    const label = width === 1 ? 1 : column;
    const positives = where(y.length, (i) => y[i] === label);
    const negatives = y.length - positives.length;
    if (positives.length === 0 || negatives === 0) continue;
    const sorted = tabulate(positives.length, (i) => predictions[positives[i] * width + column]).sort();
    // A row's place is the share of the other side that it is rightly ordered against, a tie counting half.
    const beaten = new Float64Array(sorted.length + 1);
    let area = 0;
    for (let i = 0; i < y.length; i++) {
      const value = predictions[i * width + column];
      const below = countBelow(sorted, value);
      places[i] = below;
      if (y[i] === label) continue;
      const notAbove = sorted[below] === value ? countBelow(sorted, value, true) : below;
      beaten[below] += 0.5;
      beaten[notAbove] += 0.5;
      places[i] = 1 - (below + notAbove) / 2 / sorted.length;
      area += places[i];
    }
    area /= negatives;
    for (let i = 1; i < beaten.length; i++) beaten[i] += beaten[i - 1];
    for (let i = 0; i < y.length; i++) {
      influence[i] +=
        y[i] === label ? (beaten[places[i]] / negatives - area) / sorted.length : (places[i] - area) / negatives;
    }
    areas.push(area);
  }
  if (areas.length === 0) return { score: 0.5, influence };
  return { score: sum(areas) / areas.length, influence: influence.map((value) => value / areas.length) };
}

function r2(y: Float64Array, values: Predictions): Measure {
  const centre = sum(y) / y.length;
  const errors = tabulate(y.length, (i) => (values[i] - y[i]) ** 2);
  const squares = y.map((value) => (value - centre) ** 2);
  const total = sum(squares);
  if (total === 0) return { score: sum(errors) === 0 ? 1 : 0, influence: squares };
  const ratio = sum(errors) / total;
  return { score: 1 - ratio, influence: errors.map((error, i) => (ratio * squares[i] - error) / total) };
}

function mean(values: Float64Array): Measure {
  const score = sum(values) / values.length;
  for (let i = 0; i < values.length; i++) values[i] = (values[i] - score) / values.length;
  return { score, influence: values };
}

function root({ score, influence }: Measure): Measure {
  const value = Math.sqrt(score);
  if (value > 0) for (let i = 0; i < influence.length; i++) influence[i] /= 2 * value;
  return { score: value, influence };
}
