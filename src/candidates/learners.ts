// The attempts that the chat's features are tried under.

import type { Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { libraryFiles } from "../validate/library.ts";
import { candidateScript, FOR_EACH_TARGET } from "./families.ts";
import {
  type Features,
  family,
  isUntried,
  judged,
  MOST_STARTS,
  namesIn,
  origin,
  remembered,
  sharedFeatures,
  unshared,
  wasCut,
} from "./feature-trials.ts";

/** A learner is quick within this many seconds, or this many times the quickest of the leaders'. */
const QUICK = { seconds: 10, times: 3 };
/** How many of the best models run again when the set grows. */
export const LEADERS = 4;
/** With the chat's code in it a model settles in every fold, and the finish must fit it too. */
export const SLOWER = 3;
export const PLAIN = "LightGBM, to try features under";
/** The chat waits for it, so it learns quickly and from a sample. */
const PLAIN_PARAMS = { rows: 50_000, learning_rate: 0.06 };
/** The candidates that set the floor learn too little for features to show. */
const FLOOR = /, quickly\b/;

export const readsColumns = remembered(({ script, idea }) => !FLOOR.test(idea) && usesEncoders(script));

export function usesEncoders(script: string): boolean {
  const { "nightfit_lib/features.py": _, ...library } = libraryFiles([script]);
  return [script, ...Object.values(library)].some((source) => /(Table|Scaled)Encoder\(/.test(source));
}

/** The scored attempts with no features that were left out, the best first. */
export function ranked(state: RunState): Scored[] {
  const others = unshared(judged(state));
  return state.attempts
    .filter(isScored)
    .filter((attempt) => ![...namesIn(attempt)].some((name) => others.has(name)))
    .sort((a, b) => gain(state.task, b.outcome.score, a.outcome.score));
}

export function bestOfEach(state: RunState, attempts: Scored[]): Scored[] {
  const best = new Map<string, Scored>();
  for (const attempt of attempts) if (!best.has(family(attempt, state))) best.set(family(attempt, state), attempt);
  return [...best.values()];
}

export const hasAll = (set: Features[]) => (attempt: Attempt) => set.every(({ name }) => namesIn(attempt).has(name));

/** The attempts that features can be tried under, the best first. */
export function possibleLearners(state: RunState): Scored[] {
  return ranked(state).filter((attempt) => {
    const root = origin(state, attempt);
    return root.source === "builtin" && readsColumns(root);
  });
}

/** The best of each built-in family: first the quick ones that keep to no clock, and those that have the shared set. */
export function learners(state: RunState, usable = possibleLearners(state), set = sharedFeatures(state)): Scored[] {
  const isWhole = hasAll(set);
  const times = bestOfEach(state, usable)
    .slice(0, LEADERS)
    .map(({ outcome }) => outcome.seconds);
  const limit = Math.min(
    Math.max(QUICK.seconds, QUICK.times * Math.min(...times)),
    state.budget.attemptTime / 1000 / SLOWER,
  );
  const flaws = (one: Scored) =>
    2 * Number(one.outcome.seconds > limit || one.seconds !== undefined) + Number(!isWhole(one));
  return bestOfEach(
    state,
    usable.sort((a, b) => flaws(a) - flaws(b)),
  );
}

/** Whether this work is features that have no learner yet, and one is on its way. */
export function awaitsLearner(state: RunState, { script }: Proposal): boolean {
  if (state.task.mode !== "verified" || !isUntried(script)) return false;
  const isComing = state.running.some(({ idea }) => idea === PLAIN) || plainLearner(state) !== undefined;
  return isComing && learners(state).length === 0;
}

/** Undefined once it has run, or while it does. */
export function plainLearner(state: RunState): Proposal | undefined {
  const starts = state.attempts.filter(({ idea }) => idea === PLAIN);
  if (starts.length >= MOST_STARTS || !starts.every(wasCut)) return undefined;
  const script = candidateScript("lightgbm_trees", state.task.several ? [FOR_EACH_TARGET] : []);
  return { source: "builtin", move: { kind: "draft" }, idea: PLAIN, script, params: PLAIN_PARAMS };
}
