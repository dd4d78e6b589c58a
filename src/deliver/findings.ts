import { countBelow, tabulate, where } from "../arrays.ts";
import { isScored, type RunState } from "../journal/state.ts";
import * as scoring from "../problem/scoring/index.ts";
import { type Blend, readPredictions } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import type { Insights } from "./insights.ts";

const MOST_CURVES = 10;
const MOST_POINTS = 100;
const MOST_CURVE_ROWS = 100_000;
const MOST_RESIDUALS = 2000;

/** Where a blend is right and wrong, on the rows that its reported score is from. */
export function computeFindings(
  runData: RunData,
  state: RunState,
  blend: Blend,
  rule: scoring.Rule,
  onSealed: scoring.Predictions,
): Omit<Insights, "features"> {
  const { evaluation } = runData;
  const sealed = runData.sealed.length > 0;
  const y = sealed ? tabulate(runData.sealed.length, (i) => evaluation.labels.y[runData.sealed[i]]) : evaluation.y;
  const predictions = sealed ? onSealed : blend.predictions;
  const answers = sealed ? scoring.applyRule(rule, predictions) : scoring.crossAnswers(evaluation, predictions);

  const [{ id: attempt, outcome }] = state.attempts.filter(isScored);
  const first = readPredictions(runData, attempt);
  const score = sealed
    ? scoring.scoreRows(evaluation, runData.sealed, first.sealed, scoring.chooseRule(evaluation, first.oof))
    : outcome.score;
  const facts = { rows: sealed ? "sealed" : "cross-validated", baseline: { attempt, score } } as const;

  const { classes } = evaluation.labels;
  if (evaluation.output.continuous) {
    return { ...facts, residuals: thinned(y.length, MOST_RESIDUALS).map((row) => [answers[row], y[row]]) };
  }
  const confusion = classes.map(() => classes.map(() => 0));
  for (let row = 0; row < y.length; row++) confusion[y[row]][answers[row]]++;
  const rows = thinned(y.length, MOST_CURVE_ROWS);
  const commonest = [...classes.keys()]
    .sort((a, b) => evaluation.counts[b] - evaluation.counts[a])
    .slice(0, MOST_CURVES);
  const curves = (evaluation.width === 1 ? [1] : commonest.sort((a, b) => a - b)).map((label) => {
    const chances = tabulate(rows.length, (i) => predictions[rows[i] * evaluation.width + (label % evaluation.width)]);
    return { label: classes[label], points: precisionRecallCurve(chances, (i) => y[rows[i]] === label) };
  });
  return { ...facts, classes, confusion, curves: curves.filter(({ points }) => points.length > 0) };
}

/** At most `most` of the numbers below `count`, evenly spread. */
function thinned(count: number, most: number): number[] {
  const length = Math.min(count, most);
  return Array.from({ length }, (_, i) => Math.floor((i * count) / length));
}

/** [recall, precision] with the threshold at one positive row's chance after another. */
function precisionRecallCurve(chances: Float64Array, isPositive: (row: number) => boolean): [number, number][] {
  const positives = Float64Array.from(where(chances.length, isPositive), (row) => chances[row]).sort();
  const all = chances.toSorted();
  const thresholds = new Set(thinned(positives.length, MOST_POINTS).map((i) => positives[i]));
  const points = [...thresholds].reverse().map((threshold): [number, number] => {
    const hits = positives.length - countBelow(positives, threshold);
    return [hits / positives.length, hits / (all.length - countBelow(all, threshold))];
  });
  return points.length > 0 ? [[0, points[0][1]], ...points] : [];
}
