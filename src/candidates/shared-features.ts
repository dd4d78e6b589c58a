// Features that the chat sends alone: each is tried under a learner, and those that help join the shared set.

import { createHash } from "node:crypto";
import type { Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import {
  givenParams,
  hasModules,
  importedModules,
  libraryFiles,
  modulesOf,
  withoutModules,
  writtenCode,
} from "../validate/library.ts";
import { candidateScript, ending, FOR_EACH_TARGET } from "./families.ts";
import {
  editedFrom,
  ended,
  fittingCode,
  importedAttempts,
  keptParams,
  qualified,
  settledBy,
  settledEnding,
  withImports,
} from "./imports.ts";

export { importedAttempts };

/** Gains, in standard errors: what is enough under one learner, under two on average, and what rules features out. */
const CLEAR = 2;
const CONSISTENT = 1;
const HARMFUL = -1;
/** A learner is quick within this many seconds, or this many times the quickest of the leaders'. */
const QUICK = { seconds: 10, times: 3 };
/** How many of the best models run again when the set grows. */
const LEADERS = 4;
/** With the chat's code in it a model settles in every fold, and the finish must fit it too. */
const SLOWER = 3;
const MOST_STARTS = 3;
const TRIAL = /^# It tries (features_[0-9a-f]{8})\.$/m;
const NAME = /\bfeatures_[0-9a-f]{8}\b/g;
const PLAIN = "LightGBM, to try features under";
const PLAIN_ROWS = 100_000;
/** The candidates that set the floor learn too little for features to show. */
const FLOOR = /, quickly\b/;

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
function isUntried(script: string): boolean {
  return isFeatures(script) && writtenCode(script) === withoutModules(script);
}

/** Makes a script from the chat ready to run, as the run stands now. */
export function linked(state: RunState, given: Proposal): Proposal {
  if (hasModules(given.script) && !isUntried(given.script)) return given;
  const work = { ...given, script: qualified(given.script) };
  if (isFeatures(work.script)) {
    const [named] = importedAttempts(work.script.match(/^from .* import \*/m)?.[0] ?? "");
    return trial(state, work, state.attempts[named - 1] ?? learners(state)[0]);
  }
  const parent = editedFrom(state, work);
  const whole = { ...withImports(state, work), given: work.given ?? (parent && keptParams(parent, work.script)) };
  const hadThem = parent && importedModules(parent.script).some((name) => name.startsWith("features_"));
  if (/^SHARED_FEATURES = True\b/m.test(work.script)) return withSet(state, whole, []);
  return hadThem ? withSet(state, whole) : whole;
}

/** Without a learner there is nothing to compare it with, so `featureWork` tries it again. */
function trial(state: RunState, work: Proposal, learner: Attempt | undefined): Proposal {
  const name = `features_${createHash("sha256").update(withoutModules(work.script).trim()).digest("hex").slice(0, 8)}`;
  const under = learner ? `attempt_${learner.id}` : "builtin_lightgbm_trees";
  const code = `# It tries ${name}.\nfrom nightfit_lib.${under} import *${ending("added.with_features", "features")}`;
  const move = learner ? ({ kind: "improve", parent: learner.id } as const) : ({ kind: "draft" } as const);
  const settled = learner && settledBy(state, learner);
  const kept = settled ? settledEnding("{}", { ...settled, [`${under} is settled`]: true }) : "";
  return withImports(state, { ...work, move, script: ended(work.script, code + kept) });
}

/** A script never changes, and the loop asks about thousands of them several times a second. */
function remembered<T, More extends unknown[]>(find: (attempt: Attempt, ...more: More) => T): typeof find {
  const known = new WeakMap<Attempt, T>();
  return (attempt, ...more) => {
    if (!known.has(attempt)) known.set(attempt, find(attempt, ...more));
    return known.get(attempt) as T;
  };
}

/** The modules of features that nightfit has put around this code. */
function addedTo(code: string): string[] {
  return withoutModules(code).slice(writtenCode(code).length).match(NAME) ?? [];
}

/** The modules of features whose columns an attempt's model gets. */
export const namesIn = remembered(({ script }) => new Set(fittingCode(script).flatMap(addedTo)));
const firstTried = remembered(
  ({ script }) => script.slice(writtenCode(script).length).split("\n")[3]?.match(TRIAL)?.[1],
);
const readsColumns = remembered(({ script, idea }) => !FLOOR.test(idea) && usesEncoders(script));

function usesEncoders(script: string): boolean {
  const { "nightfit_lib/features.py": _, ...library } = libraryFiles([script]);
  return [script, ...Object.values(library)].some((source) => /(Table|Scaled)Encoder\(/.test(source));
}

/** The features that this attempt is a trial of. What ran a trial's script again, tuned or widened, is none. */
function tried(state: RunState, attempt: Attempt): string | undefined {
  const name = firstTried(attempt);
  const { move } = attempt;
  return name && move.kind !== "draft" && firstTried(state.attempts[move.parent - 1]) === name ? undefined : name;
}

/** The built-in candidate or the chat's module that an attempt is a variation of. */
function origin(state: RunState, attempt: Attempt): Attempt {
  let at = attempt;
  while (at.move.kind !== "draft" && (at.source === "builtin" || at.source === "tuned" || tried(state, at))) {
    at = state.attempts[at.move.parent - 1];
  }
  return at;
}

/** Built-in candidates of one family share their first line. */
const family = remembered((attempt, state: RunState): string => {
  const { source, script, id } = origin(state, attempt);
  return source === "builtin" ? script.slice(0, script.indexOf("\n")) : `${id}`;
});

/** A trial's gain over its learner, in standard errors. */
function evidence({ outcome }: Attempt): number[] {
  const validation = outcome?.status === "scored" ? outcome.validation : undefined;
  if (!validation?.versusParent) return [];
  const [byMetric, byLoss] = [validation.versusParent, validation.lossVersusParent ?? validation.versusParent].map(
    ({ difference, noise }) => (noise > 0 ? difference / noise : 0),
  );
  return [Math.abs(byMetric) >= CLEAR ? byMetric : byLoss];
}

/** It was stopped for something other than its first folds. */
const wasCut = ({ outcome, skipped }: Attempt) => outcome?.status === "stopped" && !outcome.params && !skipped;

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

function judged(state: RunState): Judged[] {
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

/** `had`: the features that it needs no more of. Columns that reach a model twice count once. */
function withSet(state: RunState, work: Proposal, had = fittingCode(work.script).flatMap(addedTo)): Proposal {
  const lacking = sharedFeatures(state).filter(({ name }) => !had.includes(name));
  if (lacking.length === 0) return work;
  const names = lacking.map(({ name }) => name);
  const call = ending("added.with_features", ...names.map((name) => `${name}.features`));
  const code = `from nightfit_lib import ${names.join(", ")}\n${call.trimStart()}`;
  const modules = lacking.flatMap(({ name, code, attempt }): [string, string][] => [
    // Features may import an attempt's helpers, which their trial carries.
    ...(importedModules(code).length > 0 ? modulesOf(state.attempts[attempt - 1].script) : []),
    [name, code],
  ]);
  const install = [...new Set([work, ...lacking].flatMap(({ install }) => install ?? []))];
  return { ...work, script: ended(work.script, code, new Map(modules)), ...(install.length > 0 && { install }) };
}

/** New built-in work, on the shared set where its model reads columns. */
export function withSharedFeatures(state: RunState, work: Proposal): Proposal {
  const isOpen = work.move.kind !== "tune" && sharedFeatures(state).length > 0;
  return isOpen && usesEncoders(work.script) ? withSet(state, work) : work;
}

/** The scored attempts with no features that were left out, the best first. */
function ranked(state: RunState): Scored[] {
  const others = new Set(judged(state).flatMap(({ name, verdict }) => (verdict === "shared" ? [] : name)));
  return state.attempts
    .filter(isScored)
    .filter((attempt) => ![...namesIn(attempt)].some((name) => others.has(name)))
    .sort((a, b) => gain(state.task, b.outcome.score, a.outcome.score));
}

function bestOfEach(state: RunState, attempts: Scored[]): Scored[] {
  const best = new Map<string, Scored>();
  for (const attempt of attempts) if (!best.has(family(attempt, state))) best.set(family(attempt, state), attempt);
  return [...best.values()];
}

const hasAll = (set: Features[]) => (attempt: Attempt) => set.every(({ name }) => namesIn(attempt).has(name));

/** The attempts that features can be tried under, the best first. */
function possibleLearners(state: RunState): Scored[] {
  return ranked(state).filter((attempt) => {
    const root = origin(state, attempt);
    return root.source === "builtin" && readsColumns(root);
  });
}

/** The best of each built-in family: first the quick ones that keep to no clock, and those that have the shared set. */
function learners(state: RunState, usable = possibleLearners(state), set = sharedFeatures(state)): Scored[] {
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

/** A second learner for features that the first left open, or else a leading model on a set that has grown. */
export function featureWork(state: RunState, seconds: number): Proposal | undefined {
  const all = judged(state);
  const fits = ({ outcome }: Scored) => SLOWER * outcome.seconds <= seconds;
  const set = all.filter(({ verdict }) => verdict === "shared");
  const open = all.filter(({ verdict, trials }) => verdict === "open" && trials.every(({ outcome }) => outcome));
  const possible = open.length > 0 ? possibleLearners(state) : [];
  if (open.length > 0 && possible.length === 0) return plainLearner(state);
  // The best of many tuned trials was lucky on these folds, and any change to it looks worse than it is.
  const untuned = possible.filter((one) => one.source !== "tuned" && fits(one));
  for (const { trials, code, idea, install } of open) {
    const paired = trials.filter((one) => evidence(one).length > 0);
    const used = new Set(paired.map((one) => family(one, state)));
    const unused = untuned.filter((one) => !used.has(family(one, state)));
    const [learner] = learners(state, unused, set);
    if (!learner) continue;
    const work = { source: "builtin", move: learner.move, script: code, install } as const;
    return trial(state, { ...work, idea: `${idea} (under attempt ${learner.id})` }, learner);
  }

  if (set.length === 0) return undefined;
  const current = state.attempts.filter(hasAll(set));
  const takesColumns = (root: Attempt) => root.source !== "builtin" || readsColumns(root);
  const contenders = ranked(state).filter((one) => takesColumns(origin(state, one)));
  const leader = bestOfEach(state, contenders)
    .slice(0, LEADERS)
    .find((one) => {
      if (!fits(one) || current.includes(one)) return false;
      const starts = current.filter(({ move }) => move.kind === "improve" && move.parent === one.id);
      return starts.length < MOST_STARTS && starts.every(wasCut);
    });
  if (!leader) return undefined;
  const { id, script, install } = leader;
  const idea = `${leader.idea.replace(/, with the shared features$/, "")}, with the shared features`;
  const move = { kind: "improve", parent: id } as const;
  const limit = leader.seconds && { seconds: 1.5 * leader.seconds };
  const [given, settled] = [givenParams(leader), settledBy(state, leader)];
  const work = withSet(state, { source: "builtin", move, idea, script, install, given, ...limit });
  return settled ? { ...work, script: ended(work.script, settledEnding(given, settled)) } : work;
}

/** Whether work on features is running or due. A search that has used its messages waits for it. */
export function owedWork(state: RunState, seconds = state.budget.attemptTime / 1000): boolean {
  const isOurs = ({ source, move, script, idea }: Attempt) =>
    source === "builtin" && (idea === PLAIN || (move.kind === "improve" && hasModules(script)));
  return state.running.some(isOurs) || featureWork(state, seconds) !== undefined;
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
  return { source: "builtin", move: { kind: "draft" }, idea: PLAIN, script, params: { rows: PLAIN_ROWS } };
}

/** Tells whether tuning should leave an attempt's script: its features are not shared, or it did as well with more. */
export function superseded(state: RunState): (attempt: Scored) => boolean {
  const all = judged(state);
  const others = new Set(all.flatMap(({ name, verdict }) => (verdict === "shared" ? [] : name)));
  const isWhole = hasAll(all.filter(({ verdict }) => verdict === "shared"));
  const isAsGood = (one: Scored, other: Scored) => gain(state.task, one.outcome.score, other.outcome.score) >= 0;
  const bestWhole = new Map<string, Scored>();
  for (const one of state.attempts.filter(isScored).filter(isWhole)) {
    if (isAsGood(one, bestWhole.get(family(one, state)) ?? one)) bestWhole.set(family(one, state), one);
  }
  return (attempt) => {
    if (attempt.source !== "given" && others.has(tried(state, attempt) ?? "")) return true;
    const rival = bestWhole.get(family(attempt, state));
    return !isWhole(attempt) && rival !== undefined && isAsGood(rival, attempt);
  };
}
