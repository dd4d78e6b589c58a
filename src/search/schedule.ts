import { iterationsLeft, messagesLeft } from "../conversation/budget.ts";
import { hostSlots } from "../host/slots.ts";
import type { Proposal } from "../journal/events.ts";
import type { Attempt } from "../journal/state.ts";
import { chatStop, searchLeft } from "./budget.ts";
import type { SearchContext } from "./context.ts";

/** A script that has run this long without failing will probably score, so the next idea need not wait for it. */
const ASK_AHEAD_AFTER = 30_000;
/** With no more than this many messages or iterations left, each waits to be informed. */
const RUNNING_SHORT = 3;

/** A message is sent for each slot that has no script from the chat, and one more ahead of a long job. */
export function wantsMessage(context: SearchContext, now: number): boolean {
  const { state } = context.journal;
  if (state.stop || state.paused || state.queued || chatStop(context, now) || searchLeft(context, now) <= 0)
    return false;
  const busy = state.running.filter(({ source }) => source === "chat");
  if (busy.length < Math.max(1, capacity(context).slots)) return true;
  const plenty = Math.min(iterationsLeft(state), messagesLeft(state)) > RUNNING_SHORT;
  return plenty && !isQueueing(context) && now - busy[0].startedAt >= ASK_AHEAD_AFTER;
}

/** Whether a job waits in a scheduler's queue, which is no time at work. */
export function isQueueing({ hosts }: SearchContext): boolean {
  return hosts.some(({ host }) => host.queued?.size);
}

/** The chat's script where there is one, and else whatever keeps the host busy. */
export function nextWork(context: SearchContext, now: number): Proposal | undefined {
  const { state } = context.journal;
  const left = Math.min(searchLeft(context, now), state.budget.attemptTime);
  if (state.stop || state.paused || left <= 0 || iterationsLeft(state) <= 0) return undefined;
  return state.queued ?? context.mode.builtinWork(state, left / 1000);
}

/** Once there is a score and no slot is free, the built-in attempt that began last gives way to a chat's script. */
export function givesWay(context: SearchContext, attempt: Attempt): boolean {
  const { queued, best, paused } = context.journal.state;
  if (attempt.source === "chat" || !queued || !best || paused) return false;
  const { slots, running } = capacity(context);
  return running.length >= slots && running.findLast(({ source }) => source !== "chat") === attempt;
}

/** The slots of the hosts that are there now, and what runs in them. */
function capacity({ hosts, journal: { state } }: SearchContext): { slots: number; running: Attempt[] } {
  const there = hosts.flatMap(({ host }) => (host.awaySince === undefined ? [host.name] : []));
  return {
    slots: there.flatMap((name) => state.hosts.get(name) ?? []).flatMap(({ info }) => hostSlots(info)).length,
    running: state.running.filter(({ place }) => there.includes(place.host)),
  };
}
