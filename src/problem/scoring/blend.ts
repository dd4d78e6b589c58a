import { argmax } from "../../arrays.ts";
import { gain, type Predictions } from "../metrics/catalog.ts";
import { checkLength, type Evaluation, firstFolds, thinOut } from "./evaluation.ts";
import { chooseRule, measureAttempt, measureRows, paired } from "./score.ts";

/** Weights are multiples of one over at most this. */
const PICKS = 25;
/** More rows than this would not change the weights. */
const MOST_ROWS = 100_000;

export interface Entrant {
  attempt: number;
  predictions: Predictions;
}

export interface Member {
  attempt: number;
  weight: number;
}

/**
 * A greedy blend of at most `most` entrants, heaviest first, with weights that sum to 1.
 * As each attempt lands, pass the last blend's members and the newcomer; at the finish, a wider pool.
 */
export function blend(
  evaluation: Evaluation,
  entrants: Entrant[],
  { most = PICKS }: { most?: number } = {},
): { members: Member[]; predictions: Predictions } {
  if (entrants.length === 0) throw new Error("There is nothing to blend");
  for (const { predictions } of entrants) checkLength(predictions, evaluation.y.length, evaluation.width);
  const weights = greedyWeights(evaluation, entrants, Math.max(1, most));
  const parts = entrants
    .map((entrant, i) => ({ ...entrant, weight: weights[i] }))
    .filter(({ weight }) => weight > 0)
    .sort((a, b) => b.weight - a.weight);
  const predictions = mix(parts);

  // The loss misjudges an attempt that ranks well but is badly calibrated, so a clear winner on the metric stands alone.
  const leader = entrants
    .map((entrant) => ({ entrant, score: measureAttempt(evaluation, entrant.predictions).score }))
    .reduce((a, b) => (gain(evaluation, b.score, a.score) > 0 ? b : a)).entrant;
  const [alone, blended] = [leader.predictions, predictions].map((oof) => measureAttempt(evaluation, oof));
  const lead = gain(evaluation, alone.score, blended.score) > 0 ? paired(evaluation, alone, blended) : undefined;
  if (Number.isNaN(blended.score) || (lead?.verdict === "gain" && lead.difference > 3 * lead.noise)) {
    return { members: [{ attempt: leader.attempt, weight: 1 }], predictions: leader.predictions };
  }
  return { members: parts.map(({ attempt, weight }) => ({ attempt, weight })), predictions };
}

/** The weighted mean, also of the folds' predictions for the sealed rows. Python's model does the same. */
export function mix(parts: { weight: number; predictions: Predictions }[]): Predictions {
  const total = parts.reduce((weights, { weight }) => weights + weight, 0);
  const mixed = new Float64Array(parts[0].predictions.length);
  for (const { weight, predictions } of parts) {
    const share = weight / total;
    for (let i = 0; i < mixed.length; i++) mixed[i] += share * predictions[i];
  }
  return mixed;
}

/**
 * Whether an attempt's first whole folds show that it is clearly worse than `best`, the whole out-of-fold
 * predictions of the best attempt or the blend, and that a little of it would not improve them either.
 */
export function cannotHelp(whole: Evaluation, first: Predictions, best: Predictions): boolean {
  const evaluation = firstFolds(whole, first);
  const { output } = evaluation;
  const rival = best.subarray(0, first.length);
  const [base, added] = [output.lossInput(evaluation, rival), output.lossInput(evaluation, first)];
  if (output.blendLoss(evaluation, base, added, 0.05) < output.blendLoss(evaluation, base, added, 0)) return false;
  // There may be no other fold to take a threshold from, so both get their best one.
  const [own, other] = [first, rival].map((predictions) =>
    measureRows(evaluation, evaluation, predictions, chooseRule(evaluation, predictions)),
  );
  const { difference, noise } = paired(evaluation, own, other);
  return difference < -3 * noise;
}

/** Caruana's ensemble selection: add whichever entrant lowers the loss most, repeats allowed, and keep the best step. */
function greedyWeights(evaluation: Evaluation, entrants: Entrant[], most: number): Float64Array {
  const { output } = evaluation;
  const [sample, thin] = thinOut(evaluation, MOST_ROWS);
  const inputs = entrants.map(({ predictions }) => output.lossInput(sample, thin(predictions)));
  const mixed = new Float64Array(inputs[0].length);
  const picks = new Float64Array(entrants.length);
  let best = { loss: Infinity, weights: picks.map((_, i) => (i === 0 ? 1 : 0)) };
  for (let step = 1; step <= PICKS; step++) {
    const full = picks.filter((count) => count > 0).length >= most;
    const merits = inputs.map((added, i) =>
      full && !picks[i] ? -Infinity : -output.blendLoss(sample, mixed, added, 1 / step),
    );
    const pick = argmax(merits);
    picks[pick]++;
    for (let i = 0; i < mixed.length; i++) mixed[i] += (inputs[pick][i] - mixed[i]) / step;
    const loss = -merits[pick];
    if (loss < best.loss * (1 - 1e-9)) best = { loss, weights: picks.map((count) => count / step) };
  }
  return best.weights;
}
