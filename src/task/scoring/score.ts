import { type Comparison, margin } from "../comparison.ts";
import { gain } from "../metric.ts";
import { deviation, tabulate } from "./arrays.ts";
import { type Board, checkLength, noiseOf, type Predictions } from "./board.ts";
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

export function scoreAttempt(board: Board, oof: Predictions): Scores {
  const { metric, y, width, starts } = board;
  const given = scoredForm(board, oof);
  const stride = given.length / y.length;
  const folds = starts.slice(1).map((end, fold) => {
    const start = starts[fold];
    return measure(metric, y.subarray(start, end), given.subarray(start * stride, end * stride), width).score;
  });
  const { score } = measure(metric, y, given, width);
  return { score, folds, spread: deviation(folds), loss: smoothLoss(board, oof) };
}

/** The score of any rows, with labels `y`, under a rule that is already chosen. */
export function scoreRows({ metric, width }: Board, y: Float64Array, predictions: Predictions, rule: Rule): number {
  return measure(metric, y, needsClasses(metric) ? applyRule(rule, predictions) : predictions, width).score;
}

/** Row by row. `noise` is the standard error of the difference, which is positive where `oof` is better. */
export function compare(board: Board, oof: Predictions, other: Predictions): Omit<Comparison, "attempt"> {
  return paired(board, measureAttempt(board, oof), measureAttempt(board, other));
}

export function paired(board: Board, one: Measure, other: Measure): Omit<Comparison, "attempt"> {
  const difference = gain(board.metric, one.score, other.score);
  const noise = noiseOf(
    board,
    tabulate(board.y.length, (i) => one.influence[i] - other.influence[i]),
  );
  const tie = Math.abs(difference) <= margin({ noise }) + 1e-9 * Math.abs(other.score);
  return { difference, noise, verdict: tie ? "tie" : difference > 0 ? "gain" : "loss" };
}

export function measureAttempt(board: Board, oof: Predictions): Measure {
  return measure(board.metric, board.y, scoredForm(board, oof), board.width);
}

/** What the metric is computed from: the cross-fitted classes, or the predictions as they are. */
export function scoredForm(board: Board, oof: Predictions): Predictions {
  checkLength(oof, board.y.length, board.width);
  return needsClasses(board.metric) ? crossAnswers(board, oof) : oof;
}
