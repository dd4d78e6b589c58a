import { affordsMessage, firstToRunOut, iterationsLeft, messagesLeft, timeLeft } from "../conversation/budget.ts";
import { DEFAULT_BUDGET } from "../search/budget.ts";
import type { Limits, Stop } from "./events.ts";
import { nextStep, type State } from "./state.ts";

export { extended } from "../conversation/budget.ts";

export const DEFAULT_LIMITS: Limits = { ...DEFAULT_BUDGET, steps: 30 };

/** The next reply is the last one that the limits allow, so it is asked to be the answer. */
export function mustAnswer(state: State): boolean {
  return (state.open?.replies ?? 0) >= state.budget.steps || iterationsLeft(state) <= 0 || messagesLeft(state) <= 1;
}

/** Why work on the open question ends now, if it does. */
export function stopReason(state: State, now: number): Stop | undefined {
  const step = nextStep(state);
  if (step?.started || (state.awaited && !state.awaited.setback)) return undefined;
  if (timeLeft(state, now) <= 0) return firstToRunOut(state, now);
  if ((state.open?.replies ?? 0) > state.budget.steps) return "steps";
  if (step) return step.action.kind === "cell" && iterationsLeft(state) <= 0 ? "iterations" : undefined;
  if (messagesLeft(state) <= 0) return "messages";
  return affordsMessage(state, now) ? undefined : "spend";
}
