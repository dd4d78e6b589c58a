import { sum } from "../arrays.ts";
import { awaitsLearner, plainLearner } from "../candidates/learners.ts";
import { linked } from "../candidates/shared-features.ts";
import { elapsed, iterationsLeft, messagesLeft, messagesSent } from "../conversation/budget.ts";
import { hostSlots } from "../host/slots.ts";
import type { Proposal } from "../journal/events.ts";
import { type Attempt, isWritten, nextQueued, type RunState } from "../journal/state.ts";
import { chatStop, searchLeft } from "./budget.ts";
import type { SearchContext } from "./context.ts";

/** A script that has run this long without failing will probably score, so the next idea need not wait for it. */
const ASK_AHEAD_AFTER = 30_000;
/** With no more than this many messages or iterations left, each waits to be informed. */
const RUNNING_SHORT = 3;
/** A reply that took longer than this says nothing of the next. */
const USUAL_REPLY = 60_000;

/**
 * A message waits for all that the last reply held, unless that is long in coming and messages are plenty. In script
 * mode a reply fills one slot, so there each free slot is asked for.
 */
export function wantsMessage(context: SearchContext, now: number): boolean {
  const { state } = context.journal;
  const left = searchLeft(context, now);
  if (state.stop || state.paused || chatStop(context, now) || left <= 0) return false;
  if (state.queue.length > 0 || state.looks.some(({ sight }) => !sight) || owesBuiltIns(context, now)) return false;
  const busy = state.running.filter(isWritten);
  const verified = state.task.mode === "verified";
  if (busy.length < (verified ? 1 : Math.max(1, capacity(context).slots))) return true;
  if (Math.min(iterationsLeft(state), messagesLeft(state)) <= RUNNING_SHORT || isQueueing(context)) return false;
  if (!verified) return now - busy[0].startedAt >= ASK_AHEAD_AFTER;
  // Where no slot would stand idle, a message without the results gains nothing.
  if (state.task.builtin && busy.length >= capacity(context).slots) return false;
  const round = elapsed(state, now) / Math.max(1, messagesSent(state));
  return messagesLeft(state) * round > left && busy.every((attempt) => isFarOff(state, attempt, now));
}

/**
 * A quick chat would keep the built-in candidates off the host, and have nothing strong to build on. The last of their
 * time can pass while the chat writes.
 */
function owesBuiltIns(context: SearchContext, now: number): boolean {
  const { attempts, running, task, turns } = context.journal.state;
  const seconds = (source: Attempt["source"]): number =>
    sum(attempts.map((one) => (one.source === source ? (one.outcome?.seconds ?? (now - one.startedAt) / 1000) : 0)));
  const last = turns.at(-1);
  const writing = last?.repliedAt ? Math.min(USUAL_REPLY, last.repliedAt - last.at) / 1000 : 0;
  if (!task.builtin || seconds("builtin") + writing >= seconds("chat")) return false;
  return running.some(({ source }) => source === "builtin") || nextWork(context, now)?.source === "builtin";
}

/** It has run for long, and is not about to end as the attempt that it builds on did. */
function isFarOff({ attempts }: RunState, { startedAt, move }: Attempt, now: number): boolean {
  const usual = 1000 * (("parent" in move && attempts[move.parent - 1].outcome?.seconds) || 0);
  return now - startedAt >= ASK_AHEAD_AFTER && Math.abs(now - startedAt - usual) >= ASK_AHEAD_AFTER;
}

/** Whether a job waits in a scheduler's queue, which is no time at work. */
export function isQueueing({ hosts }: SearchContext): boolean {
  return hosts.some(({ host }) => host.queued?.size);
}

/** The chat's script where there is one, and else whatever keeps the host busy. */
export function nextWork(context: SearchContext, now: number): Proposal | undefined {
  const { state } = context.journal;
  const left = Math.min(searchLeft(context, now), state.budget.attemptTime);
  if (state.stop || state.paused || left <= 0) return undefined;
  const queued = nextQueued(state);
  if (queued && awaitsLearner(state, queued)) return plainLearner(state);
  if (queued) return state.task.mode === "verified" ? linked(state, queued) : queued;
  return iterationsLeft(state) > 0 ? context.mode.builtinWork(state, left / 1000) : undefined;
}

/** Once there is a score and no slot is free, the built-in attempt that began last gives way to a chat's script. */
export function givesWay(context: SearchContext, attempt: Attempt): boolean {
  const { state } = context.journal;
  const queued = nextQueued(state);
  if (isWritten(attempt) || !queued || !state.best || state.paused || awaitsLearner(state, queued)) return false;
  const { slots, running } = capacity(context);
  return running.length >= slots && running.findLast((other) => !isWritten(other)) === attempt;
}

/** The slots of the hosts that are there now, and what runs in them. */
function capacity({ hosts, journal: { state } }: SearchContext): { slots: number; running: Attempt[] } {
  const there = hosts.flatMap(({ host }) => (host.awaySince === undefined ? [host.name] : []));
  return {
    slots: there.flatMap((name) => state.hosts.get(name) ?? []).flatMap(({ info }) => hostSlots(info)).length,
    running: state.running.filter(({ place }) => there.includes(place.host)),
  };
}
