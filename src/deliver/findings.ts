import { countBelow, extent, tabulate, where } from "../arrays.ts";
import { isScored, type RunState, type Scored } from "../journal/state.ts";
import type { Labels } from "../problem/labels.ts";
import { byTarget } from "../problem/outputs/several.ts";
import { describeJoins } from "../problem/related/words.ts";
import * as scoring from "../problem/scoring/index.ts";
import { type Blend, readPredictions } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import type { Diagnostics, Insights } from "./insights.ts";
import { findWeakSpots } from "./weak-spots.ts";

const MOST_CURVES = 7;
const MOST_POINTS = 100;
const MOST_CURVE_ROWS = 100_000;
const MOST_RESIDUALS = 2000;
const MOST_STEPS = 1000;
const MOST_CHARTED_TARGETS = 6;

/** The simple model that the night began with. */
export function firstModel({ attempts }: RunState): Scored | undefined {
  const scored = attempts.filter(isScored);
  return scored.find(({ source }) => source === "builtin") ?? scored[0];
}

/** Where a blend is right and wrong. `important` names columns, the one that matters most first. */
export async function computeFindings(
  runData: RunData,
  state: RunState,
  blend: Blend,
  rule: scoring.Rule,
  onSealed: scoring.Predictions,
  important: string[],
): Promise<Omit<Insights, "features">> {
  const { evaluation, dataset } = runData;
  const columns = [...new Set([...important, ...dataset.inputs.map(({ name }) => name)])];
  const cuts = { slicings: await dataset.slicings(), columns };
  const sealed = runData.sealed.length > 0;
  const [rows, predictions] = sealed ? [runData.sealed, onSealed] : [evaluation.rows, blend.predictions];
  const diagnosed = async (part: scoring.Evaluation, its: scoring.Rule, take = (all: scoring.Predictions) => all) => {
    const own = take(predictions);
    const answers = sealed ? scoring.applyRule(its, own) : scoring.crossAnswers(part, own);
    const weak = await findWeakSpots(runData, part, take(blend.predictions), cuts);
    return { ...diagnose(part, rows, own, answers), weak };
  };

  const { id: attempt, outcome } = firstModel(state) as Scored;
  const first = readPredictions(runData, attempt);
  const score = sealed
    ? scoring.scoreRows(evaluation, rows, first.sealed, scoring.chooseRule(evaluation, first.oof))
    : outcome.score;
  const joins = runData.dataset.schema.related && describeJoins(runData.dataset.schema);
  const facts = { rows: sealed ? "sealed" : "cross-validated", joins, baseline: { attempt, score } } as const;
  if (rule.kind !== "each") return { ...facts, ...(await diagnosed(evaluation, rule)) };

  const targets: Insights["targets"] = [];
  for (const [j, { name, part, take }] of byTarget(evaluation).entries()) {
    const [own, its] = [take(predictions), rule.rules[j]];
    const scored = () => (sealed ? scoring.scoreRows(part, rows, own, its) : scoring.scoreAttempt(part, own).score);
    targets.push({
      name,
      score: evaluation.scorer.joint ? undefined : scored(),
      ...(j < MOST_CHARTED_TARGETS && (await diagnosed(part, its, take))),
    });
  }
  return { ...facts, targets };
}

function diagnose(
  { labels, output, counts, width }: scoring.Evaluation,
  rows: Int32Array,
  predictions: scoring.Predictions,
  answers: Float64Array,
): Diagnostics {
  const { classes } = labels;
  const y = tabulate(rows.length, (i) => labels.y[rows[i]]);
  if (output.continuous) {
    const residuals = thinned(y.length, MOST_RESIDUALS).map((i): [number, number] => [answers[i], y[i]]);
    return { residuals, forecast: overTime(labels, rows, answers) };
  }
  const confusion = classes.map(() => classes.map(() => 0));
  for (let i = 0; i < y.length; i++) confusion[y[i]][answers[i]]++;
  const some = thinned(y.length, MOST_CURVE_ROWS);
  const commonest = [...classes.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, MOST_CURVES);
  const curves = (width === 1 ? [1] : commonest.sort((a, b) => a - b)).map((label) => {
    const chances = tabulate(some.length, (i) => predictions[some[i] * width + (label % width)]);
    return { label: classes[label], points: precisionRecallCurve(chances, (i) => y[some[i]] === label) };
  });
  return { classes, confusion, curves: curves.filter(({ points }) => points.length > 0) };
}

/** The forecast beside the truth, after two seasons of history, or twice its own length if that is more. */
function overTime({ y, order, forecast }: Labels, rows: Int32Array, answers: Float64Array): Diagnostics["forecast"] {
  if (!forecast || !order) return undefined;
  const steps = rows.map((row) => order[row]);
  const { min: first, max: last } = extent(steps);
  const from = Math.max(0, first - 2 * Math.max(last - first + 1, ...forecast.seasons));
  const length = forecast.step === "step" ? 1 : forecast.every;
  const means = (at: Int32Array, values: Float64Array) => {
    const [totals, counts] = [new Float64Array(last + 1), new Int32Array(last + 1)];
    for (let i = 0; i < at.length; i++) {
      if (at[i] > last) continue;
      totals[at[i]] += values[i];
      counts[at[i]]++;
    }
    const filled = where(last + 1, (step) => step >= from && counts[step] > 0);
    return thinned(filled.length, MOST_STEPS)
      .map((i) => filled[i])
      .map((step): [number, number] => [(step - first + 1) * length, totals[step] / counts[step]]);
  };
  return { unit: forecast.step, actual: means(order, y), predicted: means(steps, answers) };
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
