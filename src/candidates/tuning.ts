import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";
import type { Proposal } from "../journal/events.ts";
import { isScored, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { superseded } from "./shared-features.ts";

/** A script's claim halves after this many trials in a row that did not help, and goes on falling. */
const PATIENCE = 8;
const MOST_FAILURES = 3;
/** A trial may take this many times the usual, with its refit. */
const MARGIN = 1.6;
/** A weight in the blend that is more than luck. */
const WEIGHTY = 0.1;
/** The share of the blend's loss that a helpful trial takes off. */
const HELPFUL = 3e-4;
/** Work of unknown length may take so many times the usual, this share of the run or these seconds, whichever is most. */
const LIMIT = { times: 4, share: 0.1, least: 20 };
/** As in validate/params.py. */
const USED_UP = "Its space has no point left";

/** All attempts with one script. */
interface Branch {
  best: Scored;
  /** The weight in the blend that its attempts have had lately. */
  weight: number;
  /** What a trial takes. */
  seconds: number;
  /** What the script took before any tuning. */
  usual: number;
  /** Trials since one helped, and since one ran. */
  misses: number;
  failures: number;
  /** The seconds of its trials, each counted dearer the longer the branch had stalled. */
  spent: number;
}

export function timeLimit({ budget }: RunState, usual: number): number {
  return Math.ceil(Math.max(LIMIT.times * usual, (LIMIT.share * budget.time) / 1000, LIMIT.least));
}

/** Shares the time among scripts with a `space` by their promise, so none is starved and a stalled one gets little. */
export function nextTuning(state: RunState, seconds: number, builtin: boolean): Proposal | undefined {
  const { task } = state;
  const isSuperseded = superseded(state);
  const ranked = tuningBranches(state)
    .filter(({ best }) => best.outcome.validation?.tunable && (builtin || best.source !== "builtin"))
    .filter(({ best }) => !isSuperseded(best))
    .sort((a, b) => gain(task, b.best.outcome.score, a.best.outcome.score));
  const random = mersenne(state.seed + state.attempts.length);
  let chosen: { branch: Branch; turn: number } | undefined;
  for (const [rank, branch] of ranked.entries()) {
    if (branch.failures >= MOST_FAILURES || MARGIN * branch.seconds > seconds) continue;
    const promise = 1 / (1 + rank) + 3 * branch.weight;
    const turn = ((branch.spent + branch.seconds) / promise) * (1 + 0.1 * uniformFloat64(random));
    if (!chosen || turn < chosen.turn) chosen = { branch, turn };
  }
  if (!chosen) return undefined;
  const { id, idea, script, install } = chosen.branch.best;
  return {
    source: "tuned",
    move: { kind: "tune", parent: id },
    idea: `Tuned: ${idea.replace(/^Tuned: /, "")}`,
    script,
    seconds: timeLimit(state, chosen.branch.usual),
    ...(install && { install }),
  };
}

function tuningBranches({ attempts, task }: RunState): Branch[] {
  const byScript = new Map<string, Branch>();
  const byAttempt = new Map<number, Branch>();
  let blendLoss = Infinity;
  let allSpent = 0;
  for (const attempt of attempts) {
    const { outcome, move } = attempt;
    if (!outcome) continue;
    const tuned = attempt.source === "tuned" && move.kind === "tune";
    // A trial is found by its parent, which spares comparing thousands of scripts.
    let branch = tuned ? byAttempt.get(move.parent) : byScript.get(attempt.script);
    if (!branch) {
      if (tuned || !isScored(attempt)) continue;
      // A late script starts level with the others, or it would take all the time until it had caught up.
      const level = allSpent / (byScript.size + 1);
      const { seconds } = outcome;
      branch = { best: attempt, weight: 0, seconds, usual: seconds, misses: 0, failures: 0, spent: level / 2 };
      byScript.set(attempt.script, branch);
      allSpent += branch.spent;
    }
    byAttempt.set(attempt.id, branch);

    let helped = false;
    if (isScored(attempt)) {
      const weight = attempt.outcome.validation?.blendWeight ?? 0;
      const better = gain(task, attempt.outcome.score, branch.best.outcome.score) > 0;
      // A near-copy takes a share of its original's weight, and yet leaves the blend as it was.
      const loss = attempt.outcome.validation?.blend?.loss;
      helped = loss === undefined ? better || weight >= WEIGHTY : loss < (1 - HELPFUL) * blendLoss;
      blendLoss = loss ?? blendLoss;
      if (better) branch.best = attempt;
      // The first attempts have few rivals, so their weights say little.
      branch.weight = Math.max(weight * Math.min(1, attempt.id / 6), 0.9 * branch.weight);
    }
    if (outcome.status !== "stopped") branch.seconds += (outcome.seconds - branch.seconds) / 2;
    if (!tuned) continue;
    if (outcome.status !== "stopped") branch.failures = outcome.status === "scored" ? 0 : branch.failures + 1;
    const usedUp = outcome.status === "failed" && outcome.reason.includes(USED_UP);
    if (outcome.status === "disqualified" || usedUp) branch.failures = MOST_FAILURES;
    branch.misses = helped ? 0 : branch.misses + 1;
    const cost = Math.max(0.05, outcome.seconds) * (1 + branch.misses / PATIENCE);
    branch.spent += cost;
    allSpent += cost;
  }
  return [...byScript.values()];
}
