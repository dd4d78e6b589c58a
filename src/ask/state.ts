import type { Setback, ToolCall, Usage } from "../chat/chat.ts";
import type { HostInfo } from "../host/host.ts";
import type { Wiring } from "../journal/events.ts";
import type { Outage } from "../journal/state.ts";
import type { Action, Limits, Loss, Outgoing, Result, Role, Setting, Stop } from "./events.ts";

export interface Step {
  kind: "step";
  id: number;
  turn: number;
  action: Action;
  started?: boolean;
  result?: Result;
}

/** One thing that happened. Prompts and the notebook are both told from these. */
export type Item =
  | Step
  | { kind: "question"; text: string }
  | { kind: "plan" | "note" | "answer"; text: string; turn: number }
  | { kind: "cut"; turn: number }
  | { kind: "lost"; loss: Loss; names: string[] };

export interface Turn extends Outgoing {
  id: number;
  at: number;
  chat: string;
  role: Role;
  /** How much of the story there was when it was written. */
  told: number;
  reply?: { text: string; calls: ToolCall[]; usage?: Usage };
  setback?: Setback;
}

/** A conversation of `nightfit ask`, folded from its events. Turns, steps and kernels count from 1. */
export interface State {
  id: string;
  setting: Setting;
  limits: Limits;
  wiring: Wiring;
  host?: HostInfo;
  story: Item[];
  steps: Step[];
  turns: Turn[];
  /** The question that has no answer yet, with the replies that it has had. */
  open?: { replies: number; planned: boolean };
  stop?: Stop;
  /** A message whose answer may still come. */
  awaited?: Turn;
  /** The chats' conversations that can be continued, by `threadKey`. */
  threads: Map<string, { handle: string | null; turns: Turn[] }>;
  outages: Map<string, Outage>;
  /** `used`: it has run a cell, so it holds something that can be lost. */
  kernel: { number: number; used: boolean; names: string[] };
  clock: { before: number; since: number; last: number };
  pricePerHour: number;
  chatUsd: number;
}

export function nextStep(state: State): Step | undefined {
  return state.steps.find((step) => !step.result);
}

/** The messages that reached a chat, or may have. One that did not gives its number to the next. */
export function messagesSent({ turns }: State): number {
  return turns.length - (turns.at(-1)?.setback?.sent === "no" ? 1 : 0);
}

export function cellsRun({ steps }: State): number {
  return steps.filter(({ action, result }) => action.kind === "cell" && result && result.status !== "skipped").length;
}
