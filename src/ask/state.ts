import type { ToolCall, Usage } from "../chat/chat.ts";
import type { BaseTurn, ConversationState } from "../conversation/state.ts";
import type { HostInfo } from "../host/host.ts";
import type { Wiring } from "../journal/events.ts";
import type { Action, Limits, Loss, Outgoing, Result, Setting, Stop } from "./events.ts";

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

export interface Turn extends BaseTurn, Outgoing {
  /** How much of the timeline there was when it was written. */
  told: number;
  reply?: { text: string; calls: ToolCall[]; usage?: Usage };
}

/** A conversation of `nightfit ask`, folded from its events. Steps and kernels count from 1. */
export interface State extends ConversationState<Turn> {
  setting: Setting;
  budget: Limits;
  wiring: Wiring;
  host?: HostInfo;
  timeline: Item[];
  steps: Step[];
  /** The question that has no answer yet, with the replies that it has had. */
  open?: { replies: number; planned: boolean };
  stop?: Stop;
  /** `used`: it has run a cell, so it holds something that can be lost. */
  kernel: { number: number; used: boolean; names: string[] };
}

export function nextStep(state: State): Step | undefined {
  return state.steps.find((step) => !step.result);
}
