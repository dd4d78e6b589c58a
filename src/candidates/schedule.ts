import { median, sum } from "../arrays.ts";
import type { Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { averagedCandidates, builtInMembers, type Weighted } from "./averaging.ts";
import { catalog } from "./catalog.ts";
import { textCandidates } from "./embeddings.ts";
import { AS_GRADES, candidateScript, type Family, FOR_EACH_TARGET, READ_TEXT_FILES } from "./families.ts";
import { fileCandidates } from "./files.ts";
import { withForecasters } from "./forecasts.ts";
import { gpuCandidates } from "./gpu.ts";
import { installSeconds, isRepaid, pipRequirement } from "./installs.ts";
import { networkCandidates } from "./networks.ts";
import { forTargets } from "./several.ts";
import { type Candidate, type Shape, secondsFor } from "./shape.ts";
import { featureWork, withSharedFeatures } from "./shared-features.ts";
import { nextTuning, timeLimit } from "./tuning.ts";

export type { Shape };

/** A candidate is not squeezed into the time with a smaller sample than this. */
const FEWEST_ROWS = 10_000;
/** One that installs or encodes gets further each time, so it is given more. */
const MOST_STARTS = { plain: 3, heavy: 12 };
/** The most of the time left that an `early` candidate may take. */
const EARLY_SHARE = 0.3;
/** These train until they stop gaining, which no estimate foresees, or until their time is up. */
const PACED: Family[] = ["mlp", "realmlp", "tabm"];

type Tracked = Candidate & { starts: Attempt[] };

/**
 * The next work that needs no chat and should fit in `seconds`: the built-in candidates, by expected gain for their
 * time, and then tuning. Tuned work has no params: the runner asks Optuna, with one study for each script.
 */
export function spareWork(state: RunState, shape: Shape, seconds: number): Proposal | undefined {
  const { builtin = false } = state.task;
  return (
    featureWork(state, seconds) ??
    (builtin ? nextCandidate(state, shape, seconds) : undefined) ??
    nextTuning(state, seconds, builtin)
  );
}

function hasTextFiles({ files }: Shape): boolean {
  return files?.extension === ".txt";
}

/** The first is the quick one that sets the floor. */
function candidatesFor(state: RunState, shape: Shape): Candidate[] {
  const asTable: Shape["roles"] = hasTextFiles(shape) ? ["text"] : [];
  const table = { ...shape, roles: shape.roles.flatMap((role) => (role === "file" ? asTable : [role])) };
  const plain = table.roles.length > 0 ? catalog(table) : [];
  // Networks see only the commonest words of a text, as the rest of the table's candidates do.
  const networks = table.roles.some((role) => role !== "text") ? networkCandidates(state, table) : [];
  const { first, last } = fileCandidates(state, shape);
  if (!state.host) return [...first, ...plain, ...networks, ...last];
  return [
    ...first,
    ...plain,
    ...networks,
    ...last,
    ...gpuCandidates(state, table, plain),
    ...textCandidates(state, table),
  ];
}

function nextCandidate(state: RunState, shape: Shape, seconds: number): Proposal | undefined {
  const runs = state.attempts.filter(({ source }) => source === "builtin");
  const track = (candidate: Candidate): Tracked => ({
    ...candidate,
    rows: Math.min(shape.rows, Math.floor(candidate.rows)),
    starts: runs.filter(({ idea }) => idea === candidate.idea),
  });
  const candidates = forTargets(withForecasters(shape, candidatesFor(state, shape)), shape).map(track);
  const [quick, ...rest] = candidates;
  // Any model is better than none, so the quick one runs however short the time.
  if (quick && isOpen(quick, seconds) && !state.best) return candidateWork(quick, quick.rows, shape);

  const pace = paceOf(candidates, shape);
  const members = builtInMembers(state, rest);
  const offers = [...rest, ...averagedCandidates(state, shape, members, pace).map(track)]
    .filter((candidate) => isOpen(candidate, seconds) && isRepaid(state, candidate))
    .filter(({ after }) => !after || runs.some((run) => run.idea === after && isScored(run)))
    .flatMap((candidate) => {
      // The finish fits it twice more: for the sealed score, and for the model.
      const refit = (rows: number) => (2 * candidate.fit(rows)) / (candidate.gpu ? 1 : shape.cores);
      const needs = (rows: number) => pace * (secondsFor(candidate, rows, shape) + refit(rows));
      // Folds that were kept serve only a start on as many rows.
      const begun = candidate.starts.findLast(({ outcome }) => outcome?.kept);
      let rows = begun ? Number(begun.params?.rows ?? candidate.rows) : candidate.rows;
      while (needs(rows) > seconds && rows >= 2 * FEWEST_ROWS) rows = Math.floor(rows / 2);
      if (needs(rows) > seconds) return [];
      const learnt = candidate.again || members.length === 0 ? 1 : familyPromise(candidate, rest, members);
      const worth = (learnt * candidate.worth * Math.sqrt(rows / candidate.rows)) / (1 + wasted(candidate).length);
      const once = (candidate.encoding ?? 0) + installSeconds(state, candidate.needs);
      const ahead = begun !== undefined || (candidate.early === true && needs(rows) <= EARLY_SHARE * seconds);
      // Time counts by its root: a cheap model that adds little should not crowd out a dear one that adds much.
      return { candidate, rows, ahead, needs: needs(rows), merit: worth / Math.sqrt(needs(rows) + once) };
    })
    .sort((a, b) => Number(b.ahead) - Number(a.ahead) || b.merit - a.merit);
  const taken = candidates.filter(({ starts }) => starts.some((run) => !run.outcome || isScored(run)));
  const replaced = new Set([...taken, ...offers.map(({ candidate }) => candidate)].map(({ replaces }) => replaces));
  const next = offers.find(({ candidate }) => !replaced.has(candidate.idea));
  if (!next) return undefined;
  const plain = candidateWork(next.candidate, next.rows, shape);
  // Folds that were kept serve only the same script, though the shared set may have grown since.
  const begun = next.candidate.starts.findLast(({ outcome }) => outcome?.kept);
  const fresh = next.candidate.again ? plain : withSharedFeatures(state, plain);
  const work = begun ? { ...fresh, script: begun.script, install: begun.install, given: begun.given } : fresh;
  const paced = PACED.includes(next.candidate.family) && !next.candidate.gpu;
  return paced ? { ...work, seconds: timeLimit(state, next.needs) } : work;
}

/** How much slower this host and table are than the estimates. */
function paceOf(candidates: Tracked[], shape: Shape): number {
  const paces = candidates.flatMap((candidate) =>
    candidate.starts.flatMap(({ outcome, params }) => {
      if (candidate.gpu || candidate.encoding || candidate.starts.some((start) => start.outcome?.kept)) return [];
      if (outcome?.status !== "scored" && outcome?.status !== "timeout") return [];
      return outcome.seconds / secondsFor(candidate, Number(params?.rows ?? shape.rows), shape);
    }),
  );
  return median([1, ...paces]);
}

/** What this table has shown of a family. An untried one is unlike the rest, and one with no weight adds little more. */
function familyPromise({ family }: Candidate, candidates: Tracked[], members: Weighted[]): number {
  if (!candidates.some((one) => one.family === family && one.starts.length > 0)) return 1.3;
  const weight = sum(members.flatMap((member) => (member.origin.family === family ? member.weight : [])));
  return Math.min(1.2, 0.6 + 1.5 * weight);
}

/** The starts that left nothing to go on from. */
function wasted({ starts }: Tracked): Attempt[] {
  return starts.filter(({ outcome }) => !outcome?.kept);
}

/** Filling the cache may take several attempts' time, and each goes on where the last one was ended. */
function isOpen(candidate: Tracked, seconds: number): boolean {
  const { starts, needs, encoding = 0 } = candidate;
  const early = starts.filter(({ outcome }) => outcome?.status !== "timeout");
  const timeouts = starts.length - early.length;
  if (timeouts > (2 * encoding) / Math.max(1, seconds) || !early.every(wasInterrupted)) return false;
  return wasted(candidate).length - timeouts < MOST_STARTS[needs ? "heavy" : "plain"];
}

/** One that was stopped because its first folds were poor has its params in the outcome. */
function wasInterrupted({ outcome, skipped }: Attempt): boolean {
  return !skipped && outcome?.status === "stopped" && (outcome.kept === true || outcome.params === undefined);
}

function candidateWork(
  { family, idea, params, needs, again, endings = [] }: Candidate,
  rows: number,
  shape: Shape,
): Proposal {
  const all = [
    ...(hasTextFiles(shape) ? [READ_TEXT_FILES] : []),
    ...endings.filter((one) => one !== FOR_EACH_TARGET),
    ...(shape.graded ? [AS_GRADES] : []),
    ...endings.filter((one) => one === FOR_EACH_TARGET),
  ];
  const work: Proposal = {
    source: "builtin",
    move: { kind: "draft" },
    idea,
    script: candidateScript(family, all),
    params: rows < shape.rows ? { ...params, rows } : params,
    ...again,
  };
  return needs ? { ...work, install: [pipRequirement(needs)] } : work;
}
