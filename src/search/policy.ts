import type { Move } from "../journal/events.ts";
import { type Attempt, getAttempt, isScored, parentIds, type RunState, type Scored } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { chance } from "../random.ts";
import { budgetUsed } from "./budget.ts";

const MOST_REPAIRS = 3;
/** A branch is left after this many changes in a row that gained nothing. */
const STALLED = 3;

interface Branch {
  head: Scored;
  misses: number;
}

/** What to ask the chat for next: a pure, seeded function of the journal. In verified mode the model chooses. */
export function nextMove(state: RunState): Move {
  if (state.task.mode === "verified") return { kind: "draft" };
  const broken = toRepair(state);
  if (broken) return { kind: "repair", parent: broken.id };

  const roll = (what: string): number => chance(state.seed, what, state.written.length);
  const late = budgetUsed(state);
  const all = branches(state);
  const [first] = all;
  const live = all.filter((branch) => branch.misses < STALLED);
  const drafts = state.written.filter((attempt) => attempt.move.kind === "draft").length;
  if (!first || drafts === 0) return { kind: "draft" };
  if (state.written.at(-1)?.move.kind !== "draft" && roll("draft") < 0.7 * (1 - late) ** 2) return { kind: "draft" };

  const other = all.slice(1, 4).find(({ head }) => !combined(state, first.head.id, head.id));
  if (other && late > 0.3 && (live.length === 0 || roll("combine") < 0.25)) {
    return { kind: "combine", parent: first.head.id, other: other.head.id };
  }
  if (live.length === 0 && late < 0.9) return { kind: "draft" };
  const chosen = (roll("branch") < 0.4 * (1 - late) ? live[1] : undefined) ?? live[0] ?? first;
  return { kind: "improve", parent: chosen.head.id };
}

/** How many repairs in a row led to this attempt, and the move that they were all meant to make. */
function findOrigin(state: RunState, attempt: Attempt): { move: Move; repairs: number } {
  if (attempt.move.kind !== "repair") return { move: attempt.move, repairs: 0 };
  const { move, repairs } = findOrigin(state, getAttempt(state, attempt.move.parent));
  return { move, repairs: repairs + 1 };
}

/** The next idea may have been asked for before a failure was known, so all count that ended since the one before the last began. */
function toRepair(state: RunState): Attempt | undefined {
  const since = state.written.at(-2) ?? { id: 0, startedAt: 0 };
  const recent = state.written.filter(({ id, endedAt = 0 }) => id >= since.id || endedAt > since.startedAt);
  return recent.findLast(
    (attempt) =>
      (attempt.outcome?.status === "failed" || attempt.outcome?.status === "timeout") &&
      !state.written.some(({ move }) => move.kind === "repair" && move.parent === attempt.id) &&
      findOrigin(state, attempt).repairs < MOST_REPAIRS,
  );
}

/** One branch for each draft or combination, the best first. Self-reported scores have no noise, so any gain counts. */
function branches(state: RunState): Branch[] {
  const of = new Map<number, Branch>();
  for (const attempt of state.attempts) {
    if (!attempt.outcome) continue;
    const { move } = findOrigin(state, attempt);
    let branch = move.kind === "improve" ? of.get(move.parent) : undefined;
    if (isScored(attempt) && !branch) branch = { head: attempt, misses: 0 };
    else if (isScored(attempt) && branch && gain(state.task, attempt.outcome.score, branch.head.outcome.score) > 0) {
      Object.assign(branch, { head: attempt, misses: 0 });
    } else if (branch && attempt.move.kind === "improve") branch.misses++;
    if (branch) of.set(attempt.id, branch);
  }
  return [...new Set(of.values())].sort((a, b) => gain(state.task, b.head.outcome.score, a.head.outcome.score));
}

function combined(state: RunState, one: number, two: number): boolean {
  if (madeFrom(state, Math.max(one, two)).has(Math.min(one, two))) return true;
  return state.written.some(
    ({ move }) => move.kind === "combine" && [one, two].every((id) => id === move.parent || id === move.other),
  );
}

/** An attempt and all that went into it. */
function madeFrom(state: RunState, id: number): Set<number> {
  const ids = new Set([id]);
  for (const next of ids) {
    for (const parent of parentIds(getAttempt(state, next).move)) ids.add(parent);
  }
  return ids;
}
