// The limits on time, iterations, messages and money: what is used, what is left, and how a resume adds to them.
import type { Setback, Usage } from "../chat/chat.ts";

const HOUR = 3_600_000;

/** Times are in milliseconds. */
export interface Budget {
  time: number;
  iterations?: number;
  messages?: number;
  spend?: number;
  until?: number;
  attemptTime: number;
  /** How long a run may go on without a gain. */
  patience?: number;
}

export const LIMITS = ["time", "iterations", "messages", "spend"] as const;

/** A budget, and all that counts against it. */
export interface Account {
  budget: Budget;
  /** In a run, the scripts from the chat and whatever else ran while there was no chat. In `ask`, the cells. */
  iterations: number;
  turns: { reply?: { usage?: Usage }; setback?: Setback }[];
  /** Time counts only while a controller runs: `before` is what earlier ones used, and this one began at `since`. */
  clock: { before: number; since: number; last: number };
  pricePerHour: number;
  chatUsd: number;
}

export function elapsed({ clock }: Account, now = clock.last): number {
  return clock.before + now - clock.since;
}

export function spent(state: Account, now?: number): number {
  return state.chatUsd + (state.pricePerHour * elapsed(state, now)) / HOUR;
}

/** The messages that reached a chat, or may have. One that did not gives its number to the next. */
export function messagesSent({ turns }: Account): number {
  return turns.length - (turns.at(-1)?.setback?.sent === "no" ? 1 : 0);
}

/** The sum over these turns, or undefined where no chat reported any. One unknown price makes the cost unknown. */
export function totalUsage(turns: Account["turns"]): Usage | undefined {
  const all = turns.flatMap((turn) => turn.reply?.usage ?? []);
  if (all.length === 0) return undefined;
  const total = (key: keyof Usage): number => all.reduce((sum, one) => sum + (one[key] ?? 0), 0);
  const usd = all.some((one) => one.usd === null) ? null : total("usd");
  return { input: total("input"), cached: total("cached"), output: total("output"), usd };
}

/** How much of each limit is used. */
export function used(state: Account): Record<(typeof LIMITS)[number], number> {
  return { time: elapsed(state), iterations: state.iterations, messages: messagesSent(state), spend: spent(state) };
}

export function iterationsLeft(state: Account): number {
  return (state.budget.iterations ?? Infinity) - state.iterations;
}

export function messagesLeft(state: Account): number {
  return (state.budget.messages ?? Infinity) - messagesSent(state);
}

/** The milliseconds until the time is up, or the money for the host. */
export function timeLeft(state: Account, now: number): number {
  const usd = (state.budget.spend ?? Infinity) - spent(state, now);
  const paidFor = state.pricePerHour > 0 ? (usd / state.pricePerHour) * HOUR : Infinity;
  return Math.min(state.budget.time - elapsed(state, now), paidFor);
}

/** Which of the two `timeLeft` counts down to. */
export function firstToRunOut(state: Account, now: number): "time" | "spend" {
  return timeLeft(state, now) < state.budget.time - elapsed(state, now) ? "spend" : "time";
}

/** Whether the money left at this time would pay for a reply half as dear again as any of the latest. */
export function affordsMessage(state: Account, at: number): boolean {
  const dearest = Math.max(0, ...state.turns.slice(-20).map((turn) => turn.reply?.usage?.usd ?? 0));
  return spent(state, at) + 1.5 * dearest <= (state.budget.spend ?? Infinity);
}

/** The budget after `resume` with these options. A limit among them counts from what is used. */
export function extended<Kind extends Budget>(state: Account & { budget: Kind }, more: Partial<Kind>): Kind {
  const budget: Kind = { ...state.budget, ...more };
  const before = used(state);
  for (const key of LIMITS) {
    const added = more[key];
    if (added !== undefined) budget[key] = before[key] + added;
  }
  return budget;
}
