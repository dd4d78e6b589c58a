// Chooses a threshold or class weights on out-of-fold probabilities.
import { argmax, deviation, extent, sum, tabulate } from "../../arrays.ts";
import { type Tally, tally } from "../metric.ts";
import type { Output } from "./output.ts";
import { applyRule, type Rule } from "./rule.ts";

const THRESHOLDS = 256;
/** Powers of the class priors to divide by, 0 in the middle. Negative ones undo a model's own reweighting. */
const EXPONENTS = 21;
const EXPONENT_STEP = 0.1;

/** Thresholds are evenly spaced over the attempt's own log odds, so shifting or scaling those changes no answer. */
export const thresholdChooser: Output["ruleChooser"] = ({ y, starts, scorer: { tuneRule } }, oof) => {
  if (!tuneRule) return () => ({ kind: "threshold", threshold: 0.5 });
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
    const bin = argmax(smooth(curve, 0.5 * spread * (1 + Math.min(positives, negatives)) ** -0.2));
    return { kind: "threshold", threshold: bin === 0 ? 0 : 1 / (1 + Math.exp(-min - bin * step)) };
  };
};

export const weightsChooser: Output["ruleChooser"] = (
  { y, starts, width, counts, split, scorer: { tuneRule } },
  oof,
) => {
  if (!tuneRule) return () => ({ kind: "weights", weights: Array<number>(width).fill(1) });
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
      const score = tuneRule({ actual: total("actual"), chosen: total("chosen"), right: total("right") });
      // A flat curve leaves the probabilities as they are.
      return score - 1e-9 * Math.abs(i - (EXPONENTS - 1) / 2);
    });
    return rules[argmax(smooth(curve, 1.5))];
  };
};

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
