// Chooses the decision rule on out-of-fold predictions. Each rule has one free number, since more would fit the luck.
import { createHash } from "node:crypto";
import { argmax, deviation, extent, sum, tabulate } from "../../arrays.ts";
import { type Predictions, type Tally, tally } from "../metrics/catalog.ts";
import type { Folds, Output } from "./output.ts";
import { applyRule, expectedGrades, type Rule } from "./rule.ts";

type Chooser = Output["ruleChooser"];

const THRESHOLDS = 256;
/** Powers of the class priors to divide by, 0 in the middle. Negative ones undo a model's own reweighting. */
const EXPONENTS = 21;
const EXPONENT_STEP = 0.1;
/** Rules are tried by their score on at most so many rows of each fold. */
const FOLD_ROWS = 10_000;

/** Thresholds are evenly spaced over the attempt's own log odds, so shifting or scaling those changes no answer. */
export const thresholdChooser: Chooser = (folds, oof) => {
  const { y, starts, weights } = folds;
  const { tuneRule, reads } = folds.scorer;
  const even: Rule = { kind: "threshold", threshold: 0.5 };
  if (!tuneRule || reads !== "classes") return () => even;
  if (tuneRule === "score") {
    const sorted = oof.toSorted();
    // Closer together at the ends, where a rare class has its threshold.
    const places = between(0, Math.PI, 41).map((angle) => Math.round(((1 - Math.cos(angle)) / 2) * (oof.length - 1)));
    const rules = places.map((place): Rule => ({ kind: "threshold", threshold: sorted[place] }));
    return byScore(folds, oof, even, rules, 1);
  }
  const odds = tabulate(y.length, (i) => {
    const p = Math.min(1 - 1e-7, Math.max(1e-7, oof[i]));
    return Math.log(p / (1 - p));
  });
  const { min, max } = extent(odds);
  const step = (max - min) / THRESHOLDS || 1;
  const histograms = starts.slice(1).map((end, fold) => {
    const counts = new Float64Array(2 * THRESHOLDS);
    for (let i = starts[fold]; i < end; i++) {
      counts[y[i] * THRESHOLDS + Math.min(THRESHOLDS - 1, Math.floor((odds[i] - min) / step))] += weights?.[i] ?? 1;
    }
    return counts;
  });
  const spread = deviation(odds) / step;
  const meanWeight = weights ? sum(weights) / y.length : 1;

  return (without) => {
    const counts = addUp(histograms, without);
    const negatives = sum(counts.subarray(0, THRESHOLDS));
    const positives = sum(counts.subarray(THRESHOLDS));
    const curve = new Float64Array(THRESHOLDS);
    // The threshold comes down from the top, and each bin's rows change to the positive class.
    const actual = Float64Array.of(negatives, positives);
    const [chosen, right] = [Float64Array.of(negatives + positives, 0), Float64Array.of(negatives, 0)];
    for (let bin = THRESHOLDS - 1; bin >= 0; bin--) {
      const [alarms, hits] = [counts[bin], counts[THRESHOLDS + bin]];
      chosen[0] -= alarms + hits;
      chosen[1] += alarms + hits;
      right[0] -= alarms;
      right[1] += hits;
      curve[bin] = tuneRule({ actual, chosen, right });
    }
    const rarer = Math.min(positives, negatives) / meanWeight;
    const bin = argmax(smooth(curve, 0.5 * spread * (1 + rarer) ** -0.2));
    return { kind: "threshold", threshold: bin === 0 ? 0 : 1 / (1 + Math.exp(-min - bin * step)) };
  };
};

export const weightsChooser: Chooser = (folds, oof) => {
  const { y, starts, weights, width, counts, split } = folds;
  const { tuneRule, reads, top } = folds.scorer;
  const even: Rule = { kind: "weights", weights: Array<number>(width).fill(1), ...(top && { top }) };
  if (!tuneRule || reads !== "classes") return () => even;
  const commonest = extent(counts).max;
  const rare = new Set(split.rare);
  const rules = Array.from({ length: EXPONENTS }, (_, i): Rule => {
    const exponent = (i - (EXPONENTS - 1) / 2) * EXPONENT_STEP;
    // Nothing can show that favouring a class that is never validated would help.
    const weight = (rows: number, c: number) =>
      (commonest / Math.max(1, rows)) ** (rare.has(c) ? Math.min(0, exponent) : exponent);
    return { kind: "weights", weights: Array.from(counts, weight) };
  });
  if (tuneRule === "score") return byScore(folds, oof, even, rules, 1.5);
  const tallies = rules.map((rule) => {
    const answers = applyRule(rule, oof);
    return starts.slice(1).map((end, fold) => {
      const own = (values: Float64Array) => values.subarray(starts[fold], end);
      return tally(own(y), own(answers), width, weights && own(weights));
    });
  });

  return (without) => {
    const curve = tabulate(EXPONENTS, (i) => {
      const total = (field: keyof Tally) =>
        addUp(
          tallies[i].map((fold) => fold[field]),
          without,
        );
      const score = tuneRule({ actual: total("actual"), chosen: total("chosen"), right: total("right") });
      // A flat curve leaves the probabilities as they are.
      return score - 1e-9 * Math.abs(i - (EXPONENTS - 1) / 2);
    });
    return rules[argmax(smooth(curve, 1.5))];
  };
};

/** Expected grades huddle around their mean. The cut points stretch them to about the spread of the true ones. */
export const cutsChooser: Chooser = (folds, oof) => {
  const { counts, width } = folds;
  const grades = expectedGrades(oof, width);
  const centre = sum(grades) / grades.length;
  const average = (of: (grade: number) => number) => sum(counts.map((rows, grade) => rows * of(grade))) / sum(counts);
  const mean = average((grade) => grade);
  const narrowness = deviation(grades) / Math.sqrt(average((grade) => (grade - mean) ** 2));
  const halves = between(0.5, width - 1.5, width - 1);
  const rules = between(0.2, 1.6, 29).map(
    (stretch): Rule => ({ kind: "cuts", cuts: halves.map((half) => centre + ((half - mean) * narrowness) / stretch) }),
  );
  return byScore(folds, oof, { kind: "cuts", cuts: halves }, rules, 2);
};

/** Shifts or scales values where the metric wants other than their mean, such as the median for absolute error. */
export const valueChooser: Chooser = (folds, oof) => {
  const { y, labels } = folds;
  const { loss, lopsided } = folds.scorer;
  const floor = loss === "squared_log" || (lopsided && extent(y).min >= 0) ? 0 : null;
  const plain = { kind: "value", floor } as const;
  // Over time, what was missed in a few stretches is their drift more than the model's bias.
  if (!lopsided && (loss !== "absolute" || labels.order)) return () => plain;
  if (labels.forecast && loss.endsWith("relative")) return () => plain;
  const error = sum(y.map((truth, i) => Math.abs(truth - oof[i]))) / y.length;
  const relative = Math.min(1, (error * y.length) / sum(y.map(Math.abs)));
  const moves = between(-1.6, 1.6, 20).map((root) => root * Math.abs(root));
  const rules = moves.flatMap((move): Rule[] => [
    { ...plain, shift: move * error },
    { ...plain, scale: Math.exp(move * relative) },
  ]);
  return byScore(folds, oof, plain, rules, 0, true);
};

/** An attempt is compared and blended many times, and the user's metric may be slow. */
const knownGains = new WeakMap<Folds, Map<string, Float64Array[]>>();

/** The best of `rules`, after a `blur` over neighbours, if it beats `plain`: with `unanimous`, in every fold. */
function byScore(folds: Folds, oof: Predictions, plain: Rule, rules: Rule[], blur: number, unanimous = false) {
  const known = knownGains.get(folds) ?? new Map<string, Float64Array[]>();
  const key = createHash("sha1").update(oof).digest("base64");
  const gains = known.get(key) ?? folds.starts.slice(1).map((_, fold) => gainsIn(folds, fold, oof, plain, rules));
  knownGains.set(folds, known.set(key, gains));
  return (without: number): Rule => {
    const curve = addUp(gains, without);
    const best = argmax(smooth(curve, blur));
    const agreed = !unanimous || gains.every((own, fold) => fold === without || own[best] > 0);
    return agreed && curve[best] > 0 ? rules[best] : plain;
  };
}

/** How much better each rule scores in one fold than `plain` does. */
function gainsIn(folds: Folds, fold: number, oof: Predictions, plain: Rule, rules: Rule[]): Float64Array {
  const { scorer, starts } = folds;
  // More than `folds.width` where several targets share the rule.
  const width = oof.length / folds.rows.length;
  const size = starts[fold + 1] - starts[fold];
  const count = Math.min(size, FOLD_ROWS);
  const at = (i: number) => starts[fold] + Math.floor((i * size) / count);
  const pick = (values: ArrayLike<number>) => tabulate(count, (i) => values[at(i)]);
  const predictions = tabulate(count * width, (i) => oof[at(Math.floor(i / width)) * width + (i % width)]);
  const [y, rows] = [
    pick(folds.y),
    { index: new Int32Array(pick(folds.rows)), weights: folds.weights && pick(folds.weights) },
  ];
  const score = (rule: Rule) => scorer.measure(y, applyRule(rule, predictions), width, rows).score;
  const [base, sign] = [score(plain), scorer.better === "higher" ? 1 : -1];
  // The user's metric may have no score for a rule, or for this fold.
  const gains = Float64Array.from(rules, (rule) => sign * (score(rule) - base));
  return gains.map((by) => (Number.isNaN(base) ? 0 : Number.isNaN(by) ? -Infinity : by));
}

function between(first: number, last: number, count: number): number[] {
  return Array.from({ length: count }, (_, i) => first + ((last - first) * i) / (count - 1));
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
