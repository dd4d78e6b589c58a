import { concat, median, sum } from "../../arrays.ts";
import { windowNoise } from "../forecast/noise.ts";
import { builtIn, distanceFromPerfect, gain, type Predictions, readsAnswers } from "../metrics/catalog.ts";
import { applyRule, type Rule } from "../outputs/rule.ts";
import { byTarget, eachTarget } from "../outputs/several.ts";
import { byUnit, checkLength, type Evaluation, type Sample, selectRows, standardError } from "./evaluation.ts";
import { chooseRule, measureAttempt, measureRows, scoredForm } from "./score.ts";
import { sealedRows } from "./split.ts";

/** Standard errors. A normal variable passes this about three times in a million. */
export const BOUND = 4.5;
/** The share of its error by which a model differs between folds, however many rows there are. */
const FOLD_LUCK = 0.05;

/**
 * The score with its 95% interval. `sealed` is for `sealedRows(split)`, in order. `folds` are the folds' scores, and
 * `oof` their predictions.
 */
export function scoreSealed(
  evaluation: Evaluation,
  sealed: Predictions,
  rule: Rule,
  folds: number[] = [],
  oof?: Predictions,
): { score: number; low: number; high: number; rows: number } {
  const { scorer, width } = evaluation;
  const sample = selectRows(evaluation.labels, sealedRows(evaluation.split));
  const rows = sample.y.length;
  checkLength(sealed, rows, width);
  const { score, influence } = measureRows(evaluation, sample, sealed, rule);
  const within = standardError(sample, influence);
  const { forecast } = evaluation.labels;
  const error = distanceFromPerfect(evaluation, score);
  const noise = forecast
    ? windowNoise(within, [score, ...folds], (one) => distanceFromPerfect(evaluation, one))
    : within;
  const t = studentT(sample, influence, forecast ? folds.length : 0);

  const { min, max } = scorer;
  const range = max - min;
  if (range === Infinity) {
    if (error <= 0 || error === Infinity) return { score, low: score - t * noise, high: score + t * noise, rows };
    // An error cannot be negative and is skewed upwards, so its interval is even on a log scale.
    // Rows that lack the rare large errors show little noise too. The folds have more rows, and so meet those.
    const usual = oof && !forecast ? relativeNoise(evaluation, oof, sample.units.count) : 0;
    const factor = Math.exp(t * Math.max(noise / error, usual));
    const [least, most] = [error / factor, error * factor];
    const [low, high] = scorer.better === "higher" ? [max - most, max - least] : [min + least, min + most];
    return { score, low, high, rows };
  }
  // Wilson's interval, for as many coin tosses as would be this noisy. Even a perfect score gets a width.
  const share = (score - min) / range;
  const deciding = decidingUnits(evaluation, sample);
  let tosses = noise > 1e-12 ? (share * (1 - share)) / (noise / range) ** 2 : deciding;
  // A target's few positives, or a few heavy rows, show no noise where they happen to fare alike.
  const onFew = (evaluation.labels.several && scorer.restsOn) || (sample.weights && scorer.reads === "classes");
  if (scorer.hidesNoise || onFew) tosses = Math.min(tosses, 1.5 * deciding);
  const pull = t ** 2 / tosses;
  const centre = min + (range * (share + pull / 2)) / (1 + pull);
  const half = (range * Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4)) / (1 + pull);
  return {
    score,
    low: Math.max(min, Math.min(score, centre - half)),
    high: Math.min(max, Math.max(score, centre + half)),
    rows,
  };
}

/** The standard error on so many units, as a share of the error, going by the out-of-fold rows. */
function relativeNoise(evaluation: Evaluation, oof: Predictions, units: number): number {
  const { score, influence } = measureAttempt(evaluation, oof);
  const noise = standardError(evaluation, influence) * Math.sqrt(evaluation.units.count / units);
  return noise / distanceFromPerfect(evaluation, score) || 0;
}

/** How much better an attempt did in cross-validation than on the sealed rows. Plain data, never for the model. */
export interface Gap {
  gap: number;
  noise: number;
}

/**
 * `sealed` holds one fold model's predictions for the sealed rows, or the mean of the folds'.
 * The noise is that of dealing the pooled rows to the two sides at random. One wild sealed row then cannot look
 * like cheating, and a perfect cross-validation cannot hide behind the noise of a small sealed share.
 */
export function sealedGap(evaluation: Evaluation, oof: Predictions, sealed: Predictions): Gap {
  const rows = sealedRows(evaluation.split);
  checkLength(sealed, rows.length, evaluation.width);
  if (rows.length === 0) return { gap: 0, noise: 0 };
  const each = byTarget(evaluation).map(({ part, take }) => sealedGap(part, take(oof), take(sealed)));
  // Each in units of its own noise. Their mean is no noisier than that, however alike the targets are.
  if (each.length > 0) return { gap: sum(each.map(({ gap, noise }) => gap / (noise || 1))) / each.length, noise: 1 };
  const pooled = selectRows(evaluation.labels, concat(evaluation.rows, rows));
  const guard = evaluation.output.guard(evaluation.metric, evaluation.scorer);
  const { metric } = guard;
  const y = pooled.y.map(guard.scale);
  const given = concat(
    scoredForm(evaluation, oof),
    readsAnswers(evaluation.scorer) ? applyRule(chooseRule(evaluation, oof), sealed) : sealed,
  );
  // A few heavy rows would leave the test blind.
  const unweighted = { index: pooled.rows, weights: null };
  const { score, influence } = builtIn(metric).measure(y, given.map(guard.scale), evaluation.width, unweighted);

  const scale = y.length ** 2 / (evaluation.rows.length * rows.length);
  const gap = gain(guard, 0, scale * sum(influence.subarray(evaluation.rows.length)));
  return {
    gap,
    noise: Math.hypot(
      Math.sqrt(scale) * standardError(pooled, influence),
      FOLD_LUCK * distanceFromPerfect(guard, score),
    ),
  };
}

/** `others` are the gaps of the earlier attempts that did not trip it: they share the luck of the sealed rows. */
export function tripsGuard({ gap, noise }: Gap, others: Gap[]): boolean {
  const usual = median(others.map((other) => other.gap));
  const scatter = others.length < 5 ? 0 : 1.4826 * median(others.map((other) => Math.abs(other.gap - usual)));
  return gap > Math.max(0, usual) + BOUND * Math.max(noise, scatter) + 1e-12;
}

/** The number of units that a score rests on. A mean over classes or targets rests mostly on the small classes. */
function decidingUnits({ scorer: { restsOn }, labels }: Evaluation, { rows, units, weights }: Sample): number {
  const targets = eachTarget(labels);
  // Kish's effective share of the rows.
  const share = weights ? sum(weights) ** 2 / sum(weights.map((weight) => weight ** 2)) / rows.length : 1;
  const most = targets.length * units.count;
  if (!restsOn) return share * most;
  const sizes = targets.flatMap(({ y }) => {
    const classes = new Map<number, Set<number>>();
    rows.forEach((row, i) => {
      if (restsOn === "classes" || y[row] === 1)
        classes.set(y[row], (classes.get(y[row]) ?? new Set<number>()).add(units.of[i]));
    });
    return [...classes.values()].map(({ size }) => size);
  });
  return share * Math.min(most, sizes.length ** 2 / sum(sizes.map((size) => 1 / size))) || 1;
}

/** The 97.5% point of Student's t, with Satterthwaite's degrees of freedom: few where a few units make the noise. */
function studentT(sample: Sample, influence: Float64Array, windows: number): number {
  const squares = byUnit(sample, influence).map((value) => value ** 2);
  const total = sum(squares);
  const unevenness = total > 0 ? sum(squares.map((square) => (square / total) ** 2)) - 1 / squares.length : 0;
  const freedom = windows + Math.max(1, Math.min(squares.length - 1, 2 / Math.max(unevenness, 1e-12)));
  return 1.96 + 2.372 / freedom + 2.823 / freedom ** 2 + 2.556 / freedom ** 3 + 1.59 / freedom ** 4;
}
