import { median } from "../arrays.ts";
import type { Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { catalog } from "./catalog.ts";
import { textCandidates } from "./embeddings.ts";
import { AS_GRADES, candidateScript, FOR_EACH_TARGET } from "./families.ts";
import { fileCandidates } from "./files.ts";
import { withForecasters } from "./forecasts.ts";
import { gpuCandidates } from "./gpu.ts";
import { installSeconds, isRepaid, pipRequirement } from "./installs.ts";
import { forTargets } from "./several.ts";
import { type Candidate, type Shape, secondsFor } from "./shape.ts";
import { nextTuning } from "./tuning.ts";

export type { Shape };

/** A candidate is not squeezed into the time with a smaller sample than this. */
const FEWEST_ROWS = 10_000;
/** One that installs or encodes gets further each time, so it is given more. */
const MOST_STARTS = { plain: 3, heavy: 12 };

type Tracked = Candidate & { starts: Attempt[] };

/**
 * The next work that needs no chat and should fit in `seconds`: the built-in candidates, by expected gain for their
 * time, and then tuning. Tuned work has no params: the runner asks Optuna, with one study for each script.
 */
export function spareWork(state: RunState, shape: Shape, seconds: number): Proposal | undefined {
  const { builtin = false } = state.task;
  return (builtin ? nextCandidate(state, shape, seconds) : undefined) ?? nextTuning(state, seconds, builtin);
}

function hasTextFiles({ files }: Shape): boolean {
  return files?.extension === ".txt";
}

/** The first is the quick one that sets the floor. */
function candidatesFor(state: RunState, shape: Shape): Candidate[] {
  const asTable: Shape["roles"] = hasTextFiles(shape) ? ["text"] : [];
  const table = { ...shape, roles: shape.roles.flatMap((role) => (role === "file" ? asTable : [role])) };
  const plain = table.roles.length > 0 ? catalog(table) : [];
  const { first, last } = fileCandidates(state, shape);
  if (!state.host) return [...first, ...plain, ...last];
  return [...first, ...plain, ...last, ...gpuCandidates(state, table, plain), ...textCandidates(state, table)];
}

function nextCandidate(state: RunState, shape: Shape, seconds: number): Proposal | undefined {
  const runs = state.attempts.filter(({ source }) => source === "builtin");
  const candidates = forTargets(withForecasters(shape, candidatesFor(state, shape)), shape).map((candidate) => ({
    ...candidate,
    rows: Math.min(shape.rows, Math.floor(candidate.rows)),
    starts: runs.filter(({ idea }) => idea === candidate.idea),
  }));
  const paces = candidates.flatMap((candidate) =>
    candidate.starts.flatMap(({ outcome, params }) => {
      if (candidate.gpu || candidate.encoding) return [];
      if (outcome?.status !== "scored" && outcome?.status !== "timeout") return [];
      return outcome.seconds / secondsFor(candidate, Number(params?.rows ?? shape.rows), shape);
    }),
  );
  // How much slower this host and table are than the estimates.
  const pace = median([1, ...paces]);

  const open = candidates.filter((candidate) => isOpen(candidate, seconds));
  // Any model is better than none, so the quick one runs however short the time.
  if (open[0] === candidates[0] && !state.best) return candidateWork(open[0], open[0].rows, shape);
  const offers = open
    .filter((candidate) => candidate !== candidates[0] && isRepaid(state, candidate))
    .filter(({ after }) => !after || runs.some((run) => run.idea === after && isScored(run)))
    .flatMap((candidate) => {
      // The finish fits it twice more: for the sealed score, and for the model.
      const refit = (rows: number) => (2 * candidate.fit(rows)) / (candidate.gpu ? 1 : shape.cores);
      const needs = (rows: number) => pace * (secondsFor(candidate, rows, shape) + refit(rows));
      let { rows } = candidate;
      while (needs(rows) > seconds && rows >= 2 * FEWEST_ROWS) rows = Math.floor(rows / 2);
      if (needs(rows) > seconds) return [];
      const worth = (candidate.worth * Math.sqrt(rows / candidate.rows)) / (1 + candidate.starts.length);
      const once = (candidate.encoding ?? 0) + installSeconds(state, candidate.needs);
      // Time counts by its root: a cheap model that adds little should not crowd out a dear one that adds much.
      return { candidate, rows, merit: worth / Math.sqrt(needs(rows) + once) };
    })
    .sort((a, b) => b.merit - a.merit);
  const taken = candidates.filter(({ starts }) => starts.some((run) => !run.outcome || isScored(run)));
  const replaced = new Set([...taken, ...offers.map(({ candidate }) => candidate)].map(({ replaces }) => replaces));
  const next = offers.find(({ candidate }) => !replaced.has(candidate.idea));
  return next && candidateWork(next.candidate, next.rows, shape);
}

/** Filling the cache may take several attempts' time, and each goes on where the last one was ended. */
function isOpen({ starts, needs, encoding = 0 }: Tracked, seconds: number): boolean {
  const early = starts.filter(({ outcome }) => outcome?.status !== "timeout");
  if (starts.length - early.length > (2 * encoding) / Math.max(1, seconds)) return false;
  return early.length < MOST_STARTS[needs ? "heavy" : "plain"] && early.every(wasInterrupted);
}

/** One that was stopped because its first folds were poor has its params in the outcome. */
function wasInterrupted({ outcome, skipped }: Attempt): boolean {
  return !skipped && outcome?.status === "stopped" && outcome.params === undefined;
}

function candidateWork(
  { family, idea, params, needs, forEach, suffix = "" }: Candidate,
  rows: number,
  shape: Shape,
): Proposal {
  const sized = rows < shape.rows ? { ...params, rows } : params;
  const work: Proposal = {
    source: "builtin",
    move: { kind: "draft" },
    idea,
    script:
      candidateScript(family, hasTextFiles(shape)) +
      suffix +
      (shape.graded ? AS_GRADES : "") +
      (forEach ? FOR_EACH_TARGET : ""),
    params: sized,
  };
  return needs ? { ...work, install: [pipRequirement(needs)] } : work;
}
