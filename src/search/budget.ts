import { owedWork } from "../candidates/shared-features.ts";
import { hasStalled } from "../candidates/stall.ts";
import {
  affordsMessage,
  extended as extendedBy,
  firstToRunOut,
  iterationsLeft,
  LIMITS,
  messagesLeft,
  timeLeft,
  used,
} from "../conversation/budget.ts";
import type { Budget, Stop } from "../journal/events.ts";
import { chatAtWork, type RunState } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import type { SearchContext } from "./context.ts";

export const DEFAULT_BUDGET: Budget = { time: 8 * 3_600_000, attemptTime: 20 * 60_000 };
/** This many replies in a row with nothing to run, over four conversations, mean that the chat has no more to give. */
const MOST_UNUSABLE = 12;
/** How long a host that costs money works on without a gain, unless --patience says. */
const PAID_PATIENCE = 2 * 3_600_000;

/** The milliseconds left for the search: the finish's share is kept back. */
export function searchLeft({ journal: { state }, mode }: SearchContext, now: number): number {
  return timeLeft(state, now) - mode.reserve(state);
}

/** The share of the budget that is used, by the measure that will run out first, as of the last event. */
export function budgetUsed(state: RunState): number {
  const soFar = used(state);
  return Math.min(1, Math.max(...LIMITS.map((key) => soFar[key] / (state.budget[key] ?? Infinity))));
}

function stalled({ journal: { state }, hosts, coders }: SearchContext): boolean {
  const paid = hosts.some(({ pricePerHour, stops }) => pricePerHour > 0 || stops);
  return hasStalled(state, state.budget.patience ?? (paid ? PAID_PATIENCE : Infinity), coders.length > 0);
}

/** Why no further message may be sent, if none may. */
export function chatStop(context: SearchContext, now: number): Stop | undefined {
  const { journal, mode } = context;
  const { state } = journal;
  if (iterationsLeft(state) <= 0) return "iterations";
  if (messagesLeft(state) <= 0) return "messages";
  if (state.unusableReplies >= MOST_UNUSABLE) return "exhausted";
  if (stalled(context)) return "stalled";
  if (state.budget.spend === undefined) return undefined;
  return affordsMessage(state, now + mode.reserve(state)) ? undefined : "spend";
}

/** Why the search ends now, if it does. Only the time and a reached score cut a script from the chat short. */
export function stopReason(context: SearchContext, now: number): Stop | undefined {
  const { state } = context.journal;
  const left = searchLeft(context, now);
  const outOf = firstToRunOut(state, now);
  if (reached(state)) return "until";
  if (left <= 0) return outOf;

  if (context.coders.length > 0) {
    const waiting = state.awaited && !state.awaited.setback;
    const stop = waiting || chatAtWork(state) ? undefined : chatStop(context, now);
    // The last message's features still reach the leading models.
    return stop === "messages" && owedWork(state, Math.min(left, state.budget.attemptTime) / 1000) ? undefined : stop;
  }
  if (chatAtWork(state)) return undefined;
  if (stalled(context)) return "stalled";
  if (state.running.length > 0 || !state.host) return undefined;
  if (iterationsLeft(state) <= 0) return "iterations";
  if (context.mode.builtinWork(state, Math.min(left, state.budget.attemptTime) / 1000)) return undefined;
  return context.mode.builtinWork(state, state.budget.attemptTime / 1000) ? outOf : "exhausted";
}

function reached({ best, budget: { until }, task }: RunState): boolean {
  return best !== undefined && until !== undefined && gain(task, best.outcome.score, until) >= 0;
}

/**
 * The budget after `resume` with these options, each of which counts from what is used. Every other limit is kept,
 * and one that is used up is given again at the size that it last had. Only money is never given unasked.
 */
export function extended(state: RunState, more: Partial<Budget>): Budget {
  const added = { ...more, until: more.until ?? (reached(state) ? undefined : state.budget.until) };
  const before = used(state);
  for (const key of LIMITS) {
    const usedUp = key !== "spend" && (state.stop === key || before[key] >= (state.budget[key] ?? Infinity));
    if (usedUp) added[key] ??= state.allowance[key];
  }
  return extendedBy(state, added);
}
