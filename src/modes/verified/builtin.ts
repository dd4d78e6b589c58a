import type { Work } from "../../journal/events.ts";
import type { Attempt, RunState } from "../../journal/state.ts";
import { median } from "../../task/scoring/arrays.ts";
import { type Candidate, catalog, type Shape } from "./builtin-catalog.ts";
import { candidateScript } from "./builtin-script.ts";
import { nextTuning } from "./builtin-tuning.ts";

export type { Shape };

/** As pip takes them. */
export const CANDIDATE_REQUIREMENTS = [
  "pandas>=2.2",
  "scikit-learn>=1.4",
  "lightgbm>=4.0",
  "catboost>=1.2.3",
  "optuna>=3.6",
];

/** Modules worth importing once in the warm interpreter. */
export const CANDIDATE_PRELOAD = [
  "pandas",
  "sklearn.ensemble",
  "sklearn.feature_extraction.text",
  "sklearn.linear_model",
  "lightgbm",
];

/** The seconds that any attempt takes, and the share of its rows that a fold trains on. */
const OVERHEAD = 0.5;
const FOLD_SHARE = 0.7;
/** A candidate is not squeezed into the time with a smaller sample than this. */
const FEWEST_ROWS = 10_000;
const MOST_STARTS = 3;

/**
 * The next work that needs no chat and should fit in `seconds`: the built-in candidates, by expected gain for their
 * time, and then tuning. Tuned work has no params: the runner asks Optuna, with one study for each script.
 */
export function spareWork(state: RunState, shape: Shape, seconds: number): Work | undefined {
  const builtin = state.task.mode === "verified" && state.task.builtin;
  return (builtin ? nextCandidate(state, shape, seconds) : undefined) ?? nextTuning(state, seconds, builtin);
}

function nextCandidate(state: RunState, shape: Shape, seconds: number): Work | undefined {
  const runs = state.attempts.filter(({ source }) => source === "builtin");
  const candidates = catalog(shape).map((candidate) => ({
    ...candidate,
    rows: Math.min(shape.rows, Math.floor(candidate.rows)),
    starts: runs.filter(({ idea }) => idea === candidate.idea),
  }));
  const paces = candidates.flatMap((candidate) =>
    candidate.starts.flatMap(({ outcome, params }) => {
      if (outcome?.status !== "scored" && outcome?.status !== "timeout") return [];
      return outcome.seconds / secondsFor(candidate, Number(params?.rows ?? shape.rows), shape);
    }),
  );
  // How much slower this host and table are than the estimates.
  const pace = median([1, ...paces]);

  const open = candidates.filter(({ starts }) => starts.length < MOST_STARTS && starts.every(wasInterrupted));
  // Any model is better than none, so the quick one runs however short the time.
  if (open[0] === candidates[0] && !state.best) return workOf(open[0], open[0].rows, shape);
  const offers = open
    .filter((candidate) => candidate !== candidates[0])
    .flatMap((candidate) => {
      // The fit on top is its refit, which the finish will need.
      const needs = (rows: number) => pace * (secondsFor(candidate, rows, shape) + candidate.fit(rows) / shape.cores);
      let { rows } = candidate;
      while (needs(rows) > seconds && rows >= 2 * FEWEST_ROWS) rows = Math.floor(rows / 2);
      if (needs(rows) > seconds) return [];
      const worth = (candidate.worth * Math.sqrt(rows / candidate.rows)) / (1 + candidate.starts.length);
      // Time counts by its root: a cheap model that adds little should not crowd out a dear one that adds much.
      return { candidate, rows, merit: worth / Math.sqrt(needs(rows)) };
    })
    .sort((a, b) => b.merit - a.merit);
  return offers[0] && workOf(offers[0].candidate, offers[0].rows, shape);
}

/** One that was stopped because its first folds were poor has its params in the outcome. */
function wasInterrupted({ outcome, skipped }: Attempt): boolean {
  return !skipped && outcome?.status === "stopped" && outcome.params === undefined;
}

function secondsFor(candidate: Candidate, rows: number, shape: Shape): number {
  const fit = candidate.fit(Math.min(rows, FOLD_SHARE * shape.rows));
  return OVERHEAD + fit * (candidate.settle / Math.sqrt(shape.cores) + 5 / Math.min(shape.cores, 8));
}

function workOf({ family, idea, params }: Candidate, rows: number, shape: Shape): Work {
  const sized = rows < shape.rows ? { ...params, rows } : params;
  return { source: "builtin", move: { kind: "draft" }, idea, script: candidateScript(family), params: sized };
}
