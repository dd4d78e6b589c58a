import { deviation, sum, tabulate } from "../../arrays.ts";
import { type Comparison, margin } from "../comparison.ts";
import { gain, type Measure, type Predictions, readsAnswers } from "../metrics/catalog.ts";
import { applyRule, type Rule } from "../outputs/rule.ts";
import { checkLength, type Evaluation, measureSample, type Sample, selectRows, standardError } from "./evaluation.ts";

export interface Scores {
  /** Of all out-of-fold rows together. */
  score: number;
  folds: number[];
  /** The standard deviation of `folds`. */
  spread: number;
  /** Smooth, and lower is better: what tuning should minimise. */
  loss: number;
}

export function scoreAttempt(evaluation: Evaluation, oof: Predictions): Scores {
  const { output, rows, y, weights, starts } = evaluation;
  const given = scoredForm(evaluation, oof);
  const stride = given.length / y.length;
  const folds = starts.slice(1).map((end, fold) => {
    const start = starts[fold];
    const sample = {
      rows: rows.subarray(start, end),
      y: y.subarray(start, end),
      weights: weights?.subarray(start, end) ?? null,
    };
    return measureSample(evaluation, sample, given.subarray(start * stride, end * stride)).score;
  });
  const { score } = measureSample(evaluation, evaluation, given);
  const smooth = output.lossInput(evaluation, oof);
  return {
    score,
    folds,
    spread: deviation(folds.filter(Number.isFinite)),
    loss: output.blendLoss(evaluation, smooth, smooth, 0),
  };
}

/** The rule for new rows, chosen on all folds. */
export function chooseRule(evaluation: Evaluation, oof: Predictions): Rule {
  return evaluation.output.ruleChooser(evaluation, oof)(-1);
}

/** The answers for the out-of-fold rows. Each fold's rule is chosen on the other folds. */
export function crossAnswers(evaluation: Evaluation, oof: Predictions): Float64Array {
  const { output, starts, width } = evaluation;
  const without = output.ruleChooser(evaluation, oof);
  const folds = starts
    .slice(1)
    .map((end, fold) => applyRule(without(fold), oof.subarray(starts[fold] * width, end * width)));
  const stride = sum(folds.map(({ length }) => length)) / evaluation.rows.length;
  const answers = new Float64Array(stride * evaluation.rows.length);
  for (const [fold, some] of folds.entries()) answers.set(some, stride * starts[fold]);
  return answers;
}

/** The score of any labelled rows, under a rule that is already chosen. */
export function scoreRows(
  evaluation: Evaluation,
  rows: ArrayLike<number>,
  predictions: Predictions,
  rule: Rule,
): number {
  return measureRows(evaluation, selectRows(evaluation.labels, rows), predictions, rule).score;
}

export function measureRows(evaluation: Evaluation, sample: Sample, predictions: Predictions, rule: Rule): Measure {
  const given = readsAnswers(evaluation.scorer) ? applyRule(rule, predictions) : predictions;
  return measureSample(evaluation, sample, given);
}

/** Row by row. `noise` is the standard error of the difference, which is positive where `oof` is better. */
export function compare(evaluation: Evaluation, oof: Predictions, other: Predictions): Omit<Comparison, "attempt"> {
  return paired(evaluation, measureAttempt(evaluation, oof), measureAttempt(evaluation, other));
}

export function paired(evaluation: Evaluation, one: Measure, other: Measure): Omit<Comparison, "attempt"> {
  const difference = gain(evaluation, one.score, other.score);
  const noise = standardError(
    evaluation,
    tabulate(evaluation.y.length, (i) => one.influence[i] - other.influence[i]),
  );
  const tie = Math.abs(difference) <= margin({ noise }) + 1e-9 * Math.abs(other.score);
  return { difference, noise, verdict: tie ? "tie" : difference > 0 ? "gain" : "loss" };
}

export function measureAttempt(evaluation: Evaluation, oof: Predictions): Measure {
  return measureSample(evaluation, evaluation, scoredForm(evaluation, oof));
}

/** What the metric is computed from: the cross-fitted answers, or the predictions as they are. */
export function scoredForm(evaluation: Evaluation, oof: Predictions): Predictions {
  checkLength(oof, evaluation.y.length, evaluation.width);
  return readsAnswers(evaluation.scorer) ? crossAnswers(evaluation, oof) : oof;
}
