import { argmax, deviation, extent, sum, tabulate } from "../../arrays.ts";
import type { Evaluation, Predictions } from "./evaluation.ts";
import { macroF1, type Tally, tally } from "./metrics.ts";

/** How predictions become answers. Python's model applies the same rule. */
export type Rule =
  /** Regression: max(value, floor) where floor is not null. */
  | { kind: "value"; floor: number | null }
  /** Two classes: 1 where p >= threshold. */
  | { kind: "threshold"; threshold: number }
  /** More: the first argmax of p * weights. */
  | { kind: "weights"; weights: number[] };

const THRESHOLDS = 256;
/** Powers of the class priors to divide by, 0 in the middle. Negative ones undo a model's own reweighting. */
const EXPONENTS = 21;
const EXPONENT_STEP = 0.1;

/** The rule for new rows, chosen on all folds. */
export function chooseRule(evaluation: Evaluation, oof: Predictions): Rule {
  return ruleChooser(evaluation, oof)(-1);
}

/** The answers for the out-of-fold rows. Each fold's rule is chosen on the other folds. */
export function crossAnswers(evaluation: Evaluation, oof: Predictions): Float64Array {
  const { starts, width } = evaluation;
  const without = ruleChooser(evaluation, oof);
  const answers = new Float64Array(evaluation.y.length);
  for (let fold = 0; fold < starts.length - 1; fold++) {
    answers.set(applyRule(without(fold), oof.subarray(starts[fold] * width, starts[fold + 1] * width)), starts[fold]);
  }
  return answers;
}

/** A class index or a value for each row. */
export function applyRule(rule: Rule, predictions: Predictions): Float64Array {
  if (rule.kind === "value")
    return tabulate(predictions.length, (i) => Math.max(predictions[i], rule.floor ?? -Infinity));
  if (rule.kind === "threshold") return tabulate(predictions.length, (i) => (predictions[i] >= rule.threshold ? 1 : 0));
  const { weights } = rule;
  const answers = new Float64Array(predictions.length / weights.length);
  for (let row = 0, at = 0; row < answers.length; row++) {
    let most = -Infinity;
    for (let c = 0; c < weights.length; c++, at++) {
      const value = predictions[at] * weights[c];
      if (value > most) {
        most = value;
        answers[row] = c;
      }
    }
  }
  return answers;
}

/** Gives the best rule on all folds but one. */
type Chooser = (without: number) => Rule;

function ruleChooser(evaluation: Evaluation, oof: Predictions): Chooser {
  const { metric, labels, width } = evaluation;
  if (labels.kind === "regression") return () => ({ kind: "value", floor: metric === "rmsle" ? 0 : null });
  if (metric === "f1" || metric === "f1_macro")
    return (width === 1 ? thresholdChooser : exponentChooser)(evaluation, oof);
  if (width === 1) return () => ({ kind: "threshold", threshold: 0.5 });
  return () => ({ kind: "weights", weights: Array<number>(width).fill(1) });
}

/** Thresholds are evenly spaced over the attempt's own log odds, so shifting or scaling those changes no answer. */
function thresholdChooser({ y, starts, metric }: Evaluation, oof: Predictions): Chooser {
  const odds = tabulate(y.length, (i) => {
    const p = Math.min(1 - 1e-7, Math.max(1e-7, oof[i]));
    return Math.log(p / (1 - p));
  });
  const { min, max } = extent(odds);
  const step = (max - min) / THRESHOLDS || 1;
  const histograms = starts.slice(1).map((end, fold) => {
    const counts = new Float64Array(2 * THRESHOLDS);
    for (let i = starts[fold]; i < end; i++) {
      counts[y[i] * THRESHOLDS + Math.min(THRESHOLDS - 1, Math.floor((odds[i] - min) / step))]++;
    }
    return counts;
  });
  const spread = deviation(odds) / step;

  return (without) => {
    const counts = addUp(histograms, without);
    const negatives = sum(counts.subarray(0, THRESHOLDS));
    const positives = sum(counts.subarray(THRESHOLDS));
    const curve = new Float64Array(THRESHOLDS);
    let hits = 0;
    let alarms = 0;
    for (let bin = THRESHOLDS - 1; bin >= 0; bin--) {
      alarms += counts[bin];
      hits += counts[THRESHOLDS + bin];
      const wrong = alarms + positives - hits;
      curve[bin] = hits / (2 * hits + wrong || 1);
      if (metric === "f1_macro") curve[bin] += (negatives - alarms) / (2 * (negatives - alarms) + wrong || 1);
    }
    const bin = argmax(smooth(curve, 0.5 * spread * (1 + Math.min(positives, negatives)) ** -0.2));
    return { kind: "threshold", threshold: bin === 0 ? 0 : 1 / (1 + Math.exp(-min - bin * step)) };
  };
}

function exponentChooser({ y, starts, width, counts, split }: Evaluation, oof: Predictions): Chooser {
  const commonest = extent(counts).max;
  const rare = new Set(split.rare);
  const rules = Array.from({ length: EXPONENTS }, (_, i): Rule => {
    const exponent = (i - (EXPONENTS - 1) / 2) * EXPONENT_STEP;
    // Nothing can show that favouring a class that is never validated would help.
    const weight = (rows: number, c: number) =>
      (commonest / Math.max(1, rows)) ** (rare.has(c) ? Math.min(0, exponent) : exponent);
    return { kind: "weights", weights: Array.from(counts, weight) };
  });
  const tallies = rules.map((rule) => {
    const answers = applyRule(rule, oof);
    return starts
      .slice(1)
      .map((end, fold) => tally(y.subarray(starts[fold], end), answers.subarray(starts[fold], end), width));
  });

  return (without) => {
    const curve = tabulate(EXPONENTS, (i) => {
      const total = (field: keyof Tally) =>
        addUp(
          tallies[i].map((fold) => fold[field]),
          without,
        );
      const score = macroF1({ actual: total("actual"), chosen: total("chosen"), right: total("right") });
      // A flat curve leaves the probabilities as they are.
      return score - 1e-9 * Math.abs(i - (EXPONENTS - 1) / 2);
    });
    return rules[argmax(smooth(curve, 1.5))];
  };
}

function addUp(folds: Float64Array[], without: number): Float64Array {
  const total = new Float64Array(folds[0].length);
  folds.forEach((counts, fold) => {
    if (fold !== without) for (let i = 0; i < total.length; i++) total[i] += counts[i];
  });
  return total;
}

/** A Gaussian blur; past its ends the curve keeps its last value. The raw curve's peak is mostly luck. */
function smooth(curve: Float64Array, sigma: number): Float64Array {
  const reach = Math.floor(3 * sigma);
  if (reach === 0) return curve;
  const kernel = tabulate(2 * reach + 1, (i) => Math.exp(-0.5 * ((i - reach) / sigma) ** 2));
  return curve.map((_, centre) => {
    let total = 0;
    for (let i = 0; i < kernel.length; i++) {
      total += kernel[i] * curve[Math.min(curve.length - 1, Math.max(0, centre + i - reach))];
    }
    return total;
  });
}
