import type { Work } from "../journal/events.ts";
import { type Attempt, running } from "../journal/state.ts";
import { chatStop, iterationsLeft, messagesLeft, searchLeft } from "./budget.ts";
import { type Lane, runLanes } from "./lanes.ts";
import type { Night } from "./night.ts";

/** A script that has run this long without failing will probably score, so the next idea need not wait for it. */
const ASK_AHEAD_AFTER = 30_000;
/** With no more than this many messages or iterations left, each waits to be informed. */
const RUNNING_SHORT = 3;

export function wantsMessage(night: Night, now: number): boolean {
  const { state } = night.journal;
  if (state.stop || state.queued || chatStop(night, now) || searchLeft(night, now) <= 0) return false;
  const busy = running(state);
  if (busy?.source !== "chat") return true;
  const plenty = Math.min(iterationsLeft(state), messagesLeft(state)) > RUNNING_SHORT;
  return plenty && now - busy.startedAt >= ASK_AHEAD_AFTER;
}

/** The chat's script where there is one, and else whatever keeps the host busy. */
export function nextWork(night: Night, now: number): Work | undefined {
  const { state } = night.journal;
  const left = Math.min(searchLeft(night, now), state.budget.attemptTime);
  if (state.stop || left <= 0 || iterationsLeft(state) <= 0) return undefined;
  return state.queued ?? night.mode.spare(state, left / 1000);
}

/** Runs an attempt's lane. Spare work gives way to a script from the chat, once there is a floor. False if it did. */
export async function givingWay(night: Night, attempt: Attempt, signal: AbortSignal, lane: Lane): Promise<boolean> {
  const { journal } = night;
  const { state } = journal;
  await runLanes(signal, lane, async (signal) => {
    while (attempt.source === "chat" || !state.queued || !state.best) await journal.changed(signal, 60_000);
  });
  return attempt.outcome !== undefined;
}
