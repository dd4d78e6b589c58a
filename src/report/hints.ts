import { affordsMessage, iterationsLeft, messagesLeft } from "../conversation/budget.ts";
import type { RunState } from "../journal/state.ts";

/** Whether the budget allows a further message. `live`: a controller holds the run. */
export function messageFollows(state: RunState, live: boolean): boolean {
  const left = Math.min(messagesLeft(state), iterationsLeft(state));
  return live && !state.stop && left > 0 && affordsMessage(state, state.clock.last);
}

/** What becomes of a hint that is given now. */
export function hintOutlook(state: RunState, live: boolean): string {
  if (!messageFollows(state, live)) return "No more messages will be sent, so the hint waits for nightfit resume.";
  return "The hint goes into the next message, if the night has time for one.";
}
