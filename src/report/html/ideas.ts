import type { Comparison } from "../../journal/events.ts";
import { isScored, type RunState, type Scored } from "../../journal/state.ts";
import { gain } from "../../problem/metrics/catalog.ts";
import { counted, oneLine, printable } from "../../text.ts";
import { whyUnscored } from "../lines.ts";
import { ideaText, mainComparison, scoredInOrder } from "../shared/describe.ts";

export interface Idea extends Comparison {
  id: number;
  text: string;
  score: number;
  /** How many attempts it stands for: one script's tuning trials with one verdict are shown as their best. */
  tries: number;
}

/** The scored attempts by their verdicts. Gains come largest first, and the rest by their scores. */
export function ideasByVerdict(state: RunState): Record<Comparison["verdict"], Idea[]> {
  const { task } = state;
  const ideas = new Map<string, Idea>();
  let best: Scored | undefined;
  for (const attempt of scoredInOrder(state)) {
    const { id, source, outcome } = attempt;
    const comparison = mainComparison(attempt) ?? plainComparison(state, attempt, best);
    if (!best || gain(task, outcome.score, best.outcome.score) > 0) best = attempt;
    if (!comparison) continue;
    const key = source === "tuned" ? `${comparison.verdict} ${attempt.idea}` : String(id);
    const other = ideas.get(key);
    const own = { ...comparison, id, text: ideaText(attempt, Infinity), score: outcome.score };
    const shown = other && gain(task, other.score, own.score) >= 0 ? other : own;
    ideas.set(key, { ...shown, tries: (other?.tries ?? 0) + 1 });
  }
  const ranked = [...ideas.values()].sort((a, b) => gain(task, b.score, a.score));
  const having = (verdict: Comparison["verdict"]): Idea[] => ranked.filter((idea) => idea.verdict === verdict);
  return { gain: having("gain").sort((a, b) => b.difference - a.difference), tie: having("tie"), loss: having("loss") };
}

/** Self-reported scores have no measure of noise, so any difference counts. */
function plainComparison(state: RunState, { move, outcome }: Scored, best: Scored | undefined): Comparison | undefined {
  const parent = "parent" in move ? state.attempts[move.parent - 1] : undefined;
  const other = parent && isScored(parent) ? parent : best;
  if (!other) return undefined;
  const difference = gain(state.task, outcome.score, other.outcome.score);
  const verdict = difference > 0 ? "gain" : difference < 0 ? "loss" : "tie";
  return { attempt: other.id, difference, noise: 0, verdict };
}

/** Why attempts got no score, the commonest reason first. */
export function groupFailures({ attempts }: RunState): { reason: string; which: string }[] {
  const byReason = new Map<string, number[]>();
  for (const { id, outcome } of attempts) {
    if (!outcome || outcome.status === "scored") continue;
    const reason = oneLine(printable(whyUnscored(outcome)), Infinity);
    const ids = byReason.get(reason) ?? [];
    byReason.set(reason, ids);
    ids.push(id);
  }
  return [...byReason]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([reason, ids]) => ({
      reason,
      which: ids.length > 3 ? counted(ids.length, "attempt") : ids.map((id) => `#${id}`).join(", "),
    }));
}
