import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";
import { argmax, sum, tabulate, where } from "../../arrays.ts";
import { gain, type Predictions } from "../metrics/catalog.ts";
import { checkLength, type Evaluation, firstFolds, type Subset, subset, thinOut } from "./evaluation.ts";
import { chooseRule, measureAttempt, measureRows, paired } from "./score.ts";

/** A selection's weights are multiples of one over at most this. The mean of several is fine enough with fewer. */
const PICKS = { alone: 25, bagged: 14 };
/** More rows than this would not change the weights. */
const MOST_ROWS = 100_000;
/** The rows are cut in two up to this many times, while that costs no more than MOST_ROWS do, where they have so many units. */
const HALVINGS = { most: 6, units: 40 };
/** A member is refitted, stored and asked for every prediction, which a smaller weight does not repay. */
const LEAST_WEIGHT = 0.025;
const MOST_MEMBERS = 16;

export interface Entrant {
  attempt: number;
  predictions: Predictions;
}

export interface Member {
  attempt: number;
  weight: number;
}

/**
 * A blend of at most `most` entrants, heaviest first, with weights that sum to 1.
 * As each attempt lands, pass the last blend's members and the newcomer; at the finish, a wider pool.
 */
export function blend(
  evaluation: Evaluation,
  entrants: Entrant[],
  { most = MOST_MEMBERS }: { most?: number } = {},
): { members: Member[]; predictions: Predictions } {
  if (entrants.length === 0) throw new Error("There is nothing to blend");
  for (const { predictions } of entrants) checkLength(predictions, evaluation.y.length, evaluation.width);
  const weights = baggedWeights(evaluation, entrants);
  const kept = entrants
    .map((entrant, i) => ({ ...entrant, weight: weights[i] }))
    .sort((a, b) => b.weight - a.weight)
    .filter(({ weight }, rank) => rank === 0 || (rank < most && weight >= LEAST_WEIGHT));
  const total = sum(kept.map(({ weight }) => weight));
  const parts = kept.map((part) => ({ ...part, weight: part.weight / total }));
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

/** What the blend and the tuning minimise. */
export function smoothLoss(evaluation: Evaluation, oof: Predictions): number {
  const input = evaluation.output.lossInput(evaluation, oof);
  return evaluation.output.blendLoss(evaluation, input, input, 0);
}

/**
 * The mean of the selections on several halves of the rows. Entrants that the rows cannot tell apart then share their
 * weight, where one selection would give it all to the luckiest.
 */
function baggedWeights(evaluation: Evaluation, entrants: Entrant[]): Float64Array {
  const bags = bagsOf(evaluation);
  const chosen = bags.map(([bag, pick]) =>
    greedyWeights(
      bag,
      entrants.map(({ predictions }) => bag.output.lossInput(bag, pick(predictions))),
      bags.length > 1 ? PICKS.bagged : PICKS.alone,
    ),
  );
  return tabulate(entrants.length, (i) => sum(chosen.map((weights) => weights[i])) / bags.length);
}

const knownBags = new WeakMap<Evaluation, Subset[]>();

function bagsOf(evaluation: Evaluation): Subset[] {
  const { rows, units, labels } = evaluation;
  const halvings = Math.min(HALVINGS.most, Math.floor(MOST_ROWS / rows.length / (labels.several?.length ?? 1)));
  const bags =
    knownBags.get(evaluation) ??
    (halvings < 2 || units.count < HALVINGS.units
      ? [thinOut(evaluation, MOST_ROWS)]
      : Array.from({ length: halvings }, (_, seed) => halves(evaluation, seed)).flat());
  knownBags.set(evaluation, bags);
  return bags;
}

/** A unit's rows stay together. */
function halves(whole: Evaluation, seed: number): Subset[] {
  const { rows, units } = whole;
  const random = mersenne(seed);
  const draws = tabulate(units.count, () => uniformFloat64(random));
  const middle = draws.toSorted()[units.count >> 1];
  const isLow = (i: number) => draws[units.of[i]] < middle;
  return [where(rows.length, isLow), where(rows.length, (i) => !isLow(i))].map((kept) => subset(whole, kept));
}

/** Caruana's ensemble selection: add whichever input lowers the loss most, repeats allowed, and keep the best step. */
function greedyWeights(sample: Evaluation, inputs: Float64Array[], steps: number): Float64Array {
  const mixed = new Float64Array(inputs[0].length);
  const picks = new Float64Array(inputs.length);
  let best = { loss: Infinity, weights: picks.map((_, i) => (i === 0 ? 1 : 0)) };
  for (let step = 1; step <= steps && inputs.length > 1; step++) {
    const merits = inputs.map((added) => -sample.output.blendLoss(sample, mixed, added, 1 / step));
    const pick = argmax(merits);
    picks[pick]++;
    for (let i = 0; i < mixed.length; i++) mixed[i] += (inputs[pick][i] - mixed[i]) / step;
    const loss = -merits[pick];
    if (loss < best.loss * (1 - 1e-9)) best = { loss, weights: picks.map((count) => count / step) };
  }
  return best.weights;
}
