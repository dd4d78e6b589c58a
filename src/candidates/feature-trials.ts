// What the journal says of each set of features: where it was tried, and whether it joined the shared set.

import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { withoutModules, writtenCode } from "../validate/library.ts";
import { fittingCode } from "./imports.ts";

/** Gains, in standard errors: what is enough under one learner, under two on average, and what rules features out. */
const CLEAR = 2;
const CONSISTENT = 1;
const HARMFUL = -1;
export const MOST_STARTS = 3;
const TRIAL = /^# It tries (features_[0-9a-f]{8})\.$/m;
const NAME = /\bfeatures_[0-9a-f]{8}\b/g;

export interface Features {
  /** Of its module, from a hash of its code. */
  name: string;
  idea: string;
  code: string;
  install?: string[];
  /** Its first trial with a score. */
  attempt: number;
}

interface Judged extends Features {
  trials: Attempt[];
  verdict: "shared" | "open" | "left out";
}

export function isFeatures(code: string): boolean {
  return /^def features\(/m.test(code) && !/^(def (fit|predict)\(|(fit|predict)\b.*=)/m.test(code);
}

/** Features that are under no learner yet. Those of an earlier run may carry what they import. */
export function isUntried(script: string): boolean {
  return isFeatures(script) && writtenCode(script) === withoutModules(script);
}

/** A script never changes, and the loop asks about thousands of them several times a second. */
export function remembered<T, More extends unknown[]>(find: (attempt: Attempt, ...more: More) => T): typeof find {
  const known = new WeakMap<Attempt, T>();
  return (attempt, ...more) => {
    if (!known.has(attempt)) known.set(attempt, find(attempt, ...more));
    return known.get(attempt) as T;
  };
}

/** The modules of features that nightfit has put around this code. */
export function addedTo(code: string): string[] {
  return withoutModules(code).slice(writtenCode(code).length).match(NAME) ?? [];
}

/** The modules of features whose columns an attempt's model gets. */
export const namesIn = remembered(({ script }) => new Set(fittingCode(script).flatMap(addedTo)));
const firstTried = remembered(
  ({ script }) => script.slice(writtenCode(script).length).split("\n")[3]?.match(TRIAL)?.[1],
);

/** The features that this attempt is a trial of. What ran a trial's script again, tuned or widened, is none. */
export function tried(state: RunState, attempt: Attempt): string | undefined {
  const name = firstTried(attempt);
  const { move } = attempt;
  return name && move.kind !== "draft" && firstTried(state.attempts[move.parent - 1]) === name ? undefined : name;
}

/** The built-in candidate or the chat's module that an attempt is a variation of. */
export function origin(state: RunState, attempt: Attempt): Attempt {
  let at = attempt;
  while (at.move.kind !== "draft" && (at.source === "builtin" || at.source === "tuned" || tried(state, at))) {
    at = state.attempts[at.move.parent - 1];
  }
  return at;
}

/** Built-in candidates of one family share their first line. */
export const family = remembered((attempt, state: RunState): string => {
  const { source, script, id } = origin(state, attempt);
  return source === "builtin" ? script.slice(0, script.indexOf("\n")) : `${id}`;
});

/** A trial's gain over its learner, in standard errors. */
export function evidence({ outcome }: Attempt): number[] {
  const validation = outcome?.status === "scored" ? outcome.validation : undefined;
  if (!validation?.versusParent) return [];
  const [byMetric, byLoss] = [validation.versusParent, validation.lossVersusParent ?? validation.versusParent].map(
    ({ difference, noise }) => (noise > 0 ? difference / noise : 0),
  );
  return [Math.abs(byMetric) >= CLEAR ? byMetric : byLoss];
}

/** It was stopped for something other than its first folds. */
export const wasCut = ({ outcome, skipped }: Attempt) => outcome?.status === "stopped" && !outcome.params && !skipped;

function verdictOf(trials: Attempt[]): Judged["verdict"] {
  const [first, second] = trials.flatMap(evidence);
  if (first >= CLEAR) return "shared";
  if (first <= HARMFUL) return "left out";
  if (second === undefined) {
    const failed = trials.some((one) => one.outcome && !isScored(one) && !wasCut(one));
    return failed || trials.filter(wasCut).length >= MOST_STARTS ? "left out" : "open";
  }
  const isConsistent = Math.min(first, second) > 0 && (first + second) / 2 >= CONSISTENT;
  return second >= CLEAR || isConsistent ? "shared" : "left out";
}

export function judged(state: RunState): Judged[] {
  const byName = new Map<string, Attempt[]>();
  for (const attempt of state.attempts) {
    const name = tried(state, attempt);
    const earlier = byName.get(name ?? "");
    if (earlier) earlier.push(attempt);
    else if (name && isScored(attempt)) byName.set(name, [attempt]);
  }
  return [...byName].map(([name, trials]) => {
    const [{ id, idea, script, install }] = trials;
    return { name, idea, code: writtenCode(script), install, attempt: id, trials, verdict: verdictOf(trials) };
  });
}

/** The shared set, the oldest first. It only grows. */
export function sharedFeatures(state: RunState): Features[] {
  return judged(state).flatMap(({ trials: _, verdict, ...features }) => (verdict === "shared" ? features : []));
}

/** The names of the features that are not in the shared set, or not yet. */
export function unshared(all: Judged[]): Set<string> {
  return new Set(all.flatMap(({ name, verdict }) => (verdict === "shared" ? [] : name)));
}

/** The sets of features that an attempt has, shared or not. */
export function featuresOf(state: RunState, attempt: Attempt): Features[] {
  return judged(state).filter(({ name }) => namesIn(attempt).has(name));
}

/** For the model: what became of the features that this attempt tried. */
export function featuresInWords(state: RunState, attempt: Attempt): string | undefined {
  const found = judged(state).find(({ trials }) => trials.includes(attempt));
  return (
    found &&
    {
      shared: "These features joined the shared set.",
      open: "These features are not in the shared set unless another learner confirms them.",
      "left out": "These features did not help enough to join the shared set.",
    }[found.verdict]
  );
}
