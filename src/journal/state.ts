import type { Setback, Usage } from "../chat/chat.ts";
import type { HostInfo } from "../host/host.ts";
import type { Budget, Delivery, Move, Outcome, Reading, Stop, Task, Wiring, Work } from "./events.ts";

export interface Attempt extends Work {
  id: number;
  startedAt: number;
  reruns: number;
  endedAt?: number;
  outcome?: Outcome;
}

export type Scored = Attempt & { outcome: Extract<Outcome, { status: "scored" }> };

export interface Turn {
  id: number;
  at: number;
  chat: string;
  role: "coder" | "planner";
  move: Move;
  fresh: boolean;
  prompt: string;
  reports: number[];
  reply?: { text: string; reading: Reading; usage?: Usage };
  setback?: Setback;
}

/** A run, folded from its events. Attempts and turns count from 1. */
export interface RunState {
  id: string;
  name: string;
  seed: number;
  task: Task;
  budget: Budget;
  wiring: Wiring;
  startedAt: number;
  host?: HostInfo;
  attempts: Attempt[];
  best?: Scored;
  turns: Turn[];
  warnings: string[];
  stop?: Stop;
  /** Set while the run is finished; extending it clears this. */
  delivery?: Delivery;
  /** How often the run was finished, which is how often the sealed rows were scored. */
  finishes: number;
}

export function isScored(attempt: Attempt): attempt is Scored {
  return attempt.outcome?.status === "scored";
}
