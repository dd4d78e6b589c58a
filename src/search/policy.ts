import type { Move } from "../journal/events.ts";
import { type Attempt, getAttempt, isScored, parentIds, type RunState, type Scored } from "../journal/state.ts";
import { margin } from "../problem/comparison.ts";
import { distanceFromPerfect, gain } from "../problem/metrics/catalog.ts";
import { chance } from "../random.ts";
import { budgetUsed } from "./budget.ts";

const MOST_REPAIRS = 3;
/** A branch is left after this many changes in a row that gained nothing. */
const STALLED = 3;
/** No single change is asked to close the gap from a verified error of this many times the best. */
const OUT_OF_REACH = 1.5;

interface Branch {
  head: Scored;
  misses: number;
}

/** What to ask the chat for next: a pure, seeded function of the journal. */
export function nextMove(state: RunState): Move {
  const broken = toRepair(state);
  if (broken) return { kind: "repair", parent: broken.id };

  const roll = (what: string): number => chance(state.seed, what, state.written.length);
  const late = budgetUsed(state);
  const all = branches(state);
  const [first] = all;
  const error = ({ head }: Branch): number => distanceFromPerfect(state.task, head.outcome.score);
  const near = (branch: Branch): boolean =>
    !branch.head.outcome.validation || error(branch) <= OUT_OF_REACH * error(first);
  const live = all.filter((branch) => branch.misses < STALLED && near(branch));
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

/** One branch for each draft or combination, and one for all the built-in work, the best first. */
function branches(state: RunState): Branch[] {
  const of = new Map<number, Branch>();
  let builtin: Branch | undefined;
  for (const attempt of state.attempts) {
    if (!attempt.outcome) continue;
    const { move } = findOrigin(state, attempt);
    const shared = attempt.source === "builtin" ? builtin : undefined;
    let branch = move.kind === "improve" || move.kind === "tune" ? of.get(move.parent) : shared;
    if (isScored(attempt) && !branch) branch = { head: attempt, misses: 0 };
    else if (isScored(attempt) && branch && beats(state, attempt, branch.head)) {
      Object.assign(branch, { head: attempt, misses: attempt.source === "chat" ? 0 : branch.misses });
    } else if (branch && attempt.move.kind === "improve") branch.misses++;
    if (branch) of.set(attempt.id, branch);
    if (attempt.source === "builtin") builtin = branch;
  }
  return [...new Set(of.values())].sort((a, b) => gain(state.task, b.head.outcome.score, a.head.outcome.score));
}

/** A tie does not replace a head. Self-reported scores have no measure of noise, so there any gain counts. */
function beats(state: RunState, { outcome }: Scored, head: Scored): boolean {
  const { versusParent, versusBest } = outcome.validation ?? {};
  const paired = [versusParent, versusBest].find((comparison) => comparison?.attempt === head.id);
  const noise = (paired ?? versusParent ?? versusBest)?.noise ?? 0;
  return gain(state.task, outcome.score, head.outcome.score) > margin({ noise });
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
