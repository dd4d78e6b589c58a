// Features that the chat sends alone: each is tried under a learner, and those that help join the shared set.

import { createHash } from "node:crypto";
import type { Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { givenParams, hasModules, importedModules, modulesOf, withoutModules } from "../validate/library.ts";
import { ending } from "./families.ts";
import {
  addedTo,
  evidence,
  family,
  isFeatures,
  isUntried,
  judged,
  MOST_STARTS,
  origin,
  remembered,
  sharedFeatures,
  tried,
  unshared,
  wasCut,
} from "./feature-trials.ts";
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
import {
  bestOfEach,
  hasAll,
  LEADERS,
  learners,
  PLAIN,
  plainLearner,
  possibleLearners,
  ranked,
  readsColumns,
  SLOWER,
  usesEncoders,
} from "./learners.ts";

const ASKS_FOR_SET = /^SHARED_FEATURES = True\b/m;

/** Any other module picks its columns by name, and would only run again as it was. */
const takesColumns = remembered(
  (attempt) => readsColumns(attempt) || fittingCode(attempt.script).some((code) => ASKS_FOR_SET.test(code)),
);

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
  if (ASKS_FOR_SET.test(work.script)) return withSet(state, whole, []);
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

/** Tells whether tuning should leave an attempt's script: its features are not shared, or it did as well with more. */
export function superseded(state: RunState): (attempt: Scored) => boolean {
  const all = judged(state);
  const others = unshared(all);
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
