import { deviation, tabulate } from "../../arrays.ts";
import { type Comparison, margin } from "../comparison.ts";
import { gain } from "../metric.ts";
import { checkLength, type Evaluation, type Predictions, standardError } from "./evaluation.ts";
import { smoothLoss } from "./loss.ts";
import { type Measure, measure, needsClasses } from "./metrics.ts";
import { applyRule, crossAnswers, type Rule } from "./rule.ts";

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
  const { metric, y, width, starts } = evaluation;
  const given = scoredForm(evaluation, oof);
  const stride = given.length / y.length;
  const folds = starts.slice(1).map((end, fold) => {
    const start = starts[fold];
    return measure(metric, y.subarray(start, end), given.subarray(start * stride, end * stride), width).score;
  });
  const { score } = measure(metric, y, given, width);
  return { score, folds, spread: deviation(folds), loss: smoothLoss(evaluation, oof) };
}

/** The score of any rows, with labels `y`, under a rule that is already chosen. */
export function scoreRows(
  { metric, width }: Evaluation,
  y: Float64Array,
  predictions: Predictions,
  rule: Rule,
): number {
  return measure(metric, y, needsClasses(metric) ? applyRule(rule, predictions) : predictions, width).score;
}

/** Row by row. `noise` is the standard error of the difference, which is positive where `oof` is better. */
export function compare(evaluation: Evaluation, oof: Predictions, other: Predictions): Omit<Comparison, "attempt"> {
  return paired(evaluation, measureAttempt(evaluation, oof), measureAttempt(evaluation, other));
}

export function paired(evaluation: Evaluation, one: Measure, other: Measure): Omit<Comparison, "attempt"> {
  const difference = gain(evaluation.metric, one.score, other.score);
  const noise = standardError(
    evaluation,
    tabulate(evaluation.y.length, (i) => one.influence[i] - other.influence[i]),
  );
  const tie = Math.abs(difference) <= margin({ noise }) + 1e-9 * Math.abs(other.score);
  return { difference, noise, verdict: tie ? "tie" : difference > 0 ? "gain" : "loss" };
}

export function measureAttempt(evaluation: Evaluation, oof: Predictions): Measure {
  return measure(evaluation.metric, evaluation.y, scoredForm(evaluation, oof), evaluation.width);
}

/** What the metric is computed from: the cross-fitted classes, or the predictions as they are. */
export function scoredForm(evaluation: Evaluation, oof: Predictions): Predictions {
  checkLength(oof, evaluation.y.length, evaluation.width);
  return needsClasses(evaluation.metric) ? crossAnswers(evaluation, oof) : oof;
}
