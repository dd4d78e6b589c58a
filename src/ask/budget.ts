import { DEFAULT_BUDGET } from "../search/budget.ts";
import type { Limits, Stop } from "./events.ts";
import { cellsRun, messagesSent, nextStep, type State } from "./state.ts";

export const DEFAULT_LIMITS: Limits = { ...DEFAULT_BUDGET, steps: 30 };

export function elapsed({ clock }: State, now = clock.last): number {
  return clock.before + now - clock.since;
}

export function spent(state: State, now?: number): number {
  return state.chatUsd + (state.pricePerHour * elapsed(state, now)) / 3_600_000;
}

/** The milliseconds until the time is up, or the money for the host, and which of the two that is. */
export function timeLeft(state: State, now: number): { ms: number; of: Stop } {
  const usd = (state.limits.spend ?? Infinity) - spent(state, now);
  const paidFor = state.pricePerHour > 0 ? (usd / state.pricePerHour) * 3_600_000 : Infinity;
  const time = state.limits.time - elapsed(state, now);
  return paidFor < time ? { ms: paidFor, of: "spend" } : { ms: time, of: "time" };
}

function cellsLeft(state: State): number {
  return (state.limits.iterations ?? Infinity) - cellsRun(state);
}

/** The next reply is the last one that the limits allow, so it is asked to be the answer. */
export function mustAnswer(state: State): boolean {
  const { steps, messages = Infinity } = state.limits;
  return (state.open?.replies ?? 0) >= steps || cellsLeft(state) <= 0 || messagesSent(state) + 1 >= messages;
}

/** Why work on the open question ends now, if it does. */
export function stopReason(state: State, now: number): Stop | undefined {
  const { steps, messages = Infinity, spend = Infinity } = state.limits;
  const step = nextStep(state);
  if (step?.started || (state.awaited && !state.awaited.setback)) return undefined;
  const left = timeLeft(state, now);
  if (left.ms <= 0) return left.of;
  if ((state.open?.replies ?? 0) > steps) return "steps";
  if (step) return step.action.kind === "cell" && cellsLeft(state) <= 0 ? "iterations" : undefined;
  if (messagesSent(state) >= messages) return "messages";
  const dearest = Math.max(0, ...state.turns.slice(-20).map((turn) => turn.reply?.usage?.usd ?? 0));
  return spent(state, now) + 1.5 * dearest > spend ? "spend" : undefined;
}

/** The limits after `resume` with these options, each of which counts from what is used. */
export function extended(state: State, more: Partial<Limits>): Limits {
  const limits = { ...state.limits, ...more };
  const used = {
    time: elapsed(state),
    iterations: cellsRun(state),
    messages: messagesSent(state),
    spend: spent(state),
  };
  for (const key of ["time", "iterations", "messages", "spend"] as const) {
    if (more[key] !== undefined) limits[key] = used[key] + more[key];
  }
  return limits;
}
