import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";
import type { Proposal } from "../journal/events.ts";
import { isScored, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";

/** A script's claim halves after this many trials in a row that did not help, and goes on falling. */
const PATIENCE = 8;
const MOST_FAILURES = 3;
/** A trial may take this many times the usual, with its refit. */
const MARGIN = 1.6;
/** A weight in the blend that is more than luck. */
const WEIGHTY = 0.1;

/** All attempts with one script. */
interface Branch {
  best: Scored;
  /** The weight in the blend that its attempts have had lately. */
  weight: number;
  /** What a trial takes. */
  seconds: number;
  /** Trials since one helped, and since one ran. */
  misses: number;
  failures: number;
  /** The seconds of its trials, each counted dearer the longer the branch had stalled. */
  spent: number;
}

/** Shares the time among scripts with a `space` by their promise, so none is starved and a stalled one gets little. */
export function nextTuning(state: RunState, seconds: number, builtin: boolean): Proposal | undefined {
  const { task } = state;
  const ranked = tuningBranches(state)
    .filter(({ best }) => best.outcome.validation?.tunable && (builtin || best.source !== "builtin"))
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
    ...(install && { install }),
  };
}

function tuningBranches({ attempts, task }: RunState): Branch[] {
  const byScript = new Map<string, Branch>();
  const byAttempt = new Map<number, Branch>();
  for (const attempt of attempts) {
    const { outcome, move } = attempt;
    if (!outcome) continue;
    const tuned = attempt.source === "tuned" && move.kind === "tune";
    // A trial is found by its parent, which spares comparing thousands of scripts.
    let branch = tuned ? byAttempt.get(move.parent) : byScript.get(attempt.script);
    if (!branch) {
      if (tuned || !isScored(attempt)) continue;
      // A late script starts level with the others, or it would take all the time until it had caught up.
      const level = [...byScript.values()].reduce((total, other) => total + other.spent, 0) / (byScript.size + 1);
      branch = { best: attempt, weight: 0, seconds: outcome.seconds, misses: 0, failures: 0, spent: level / 2 };
      byScript.set(attempt.script, branch);
    }
    byAttempt.set(attempt.id, branch);

    let helped = false;
    if (isScored(attempt)) {
      const weight = attempt.outcome.validation?.blendWeight ?? 0;
      const better = gain(task, attempt.outcome.score, branch.best.outcome.score) > 0;
      helped = better || weight >= WEIGHTY;
      if (better) branch.best = attempt;
      // The first attempts have few rivals, so their weights say little.
      branch.weight = Math.max(weight * Math.min(1, attempt.id / 6), 0.9 * branch.weight);
    }
    if (outcome.status !== "stopped") branch.seconds += (outcome.seconds - branch.seconds) / 2;
    if (!tuned) continue;
    if (outcome.status !== "stopped") branch.failures = outcome.status === "scored" ? 0 : branch.failures + 1;
    if (outcome.status === "disqualified") branch.failures = MOST_FAILURES;
    branch.misses = helped ? 0 : branch.misses + 1;
    branch.spent += Math.max(0.05, outcome.seconds) * (1 + branch.misses / PATIENCE);
  }
  return [...byScript.values()];
}
