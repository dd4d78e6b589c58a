import type { ToolCall, ToolResult, Usage } from "../chat/chat.ts";
import type { DeliveryEvent, Role } from "../conversation/state.ts";
import type { HostInfo } from "../host/host.ts";
import type { Budget, Wiring } from "../journal/events.ts";

export const FORMAT = 1;

/** `steps` counts the replies to one question, and the rest the whole conversation. An iteration is a cell. */
export type Limits = Omit<Budget, "until"> & { steps: number };

export type Stop = "steps" | "iterations" | "messages" | "spend" | "time" | "interrupted";

/** Paths are absolute. */
export interface Setting {
  data: string[];
  /** Where the cells' files are kept, if not in the conversation's own folder. */
  workspace: string | null;
  interactive: boolean;
}

/** Something that a reply asks for. `call` is its id, where it came as an API's tool call. */
export type Action = { call?: string } & (
  | { kind: "cell"; code: string }
  | { kind: "tool"; name: string; input: string }
);

export type Reading = { kind: "actions"; note: string; actions: Action[] } | { kind: "plan" | "answer" | "cut" };

export type Shown =
  | { kind: "stdout" | "stderr"; text: string }
  /** `image` is a file, relative to the conversation's folder. */
  | { kind: "display"; text: string; html?: string; image?: string }
  | { kind: "error"; name: string; value: string; text: string };

/** Why a kernel is gone. `gone` is the host's doing, and `closed` is nightfit's on its way out. */
export type Loss = "died" | "memory" | "hung" | "gone" | "closed";

export interface Result {
  /** `refused`: it could not be started as it was written. `skipped`: it was not run, through no fault of its own. */
  status: "ok" | "error" | "timeout" | "interrupted" | "refused" | "skipped";
  outputs: Shown[];
  lost?: Loss;
  /** The kernel's variables afterwards. */
  names?: string[];
  saved?: string[];
  installed?: string[];
}

/** An output whose image, in base64, is not in a file yet. */
export type RawOutput = Shown & { png?: string; jpeg?: string };

export type RawResult = Omit<Result, "outputs"> & { outputs: RawOutput[] };

/** A message as it is sent. */
export interface Outgoing {
  fresh: boolean;
  prompt: string;
  results: ToolResult[];
  images: string[];
  /** The names of the tools on offer, and how: a conversation is replaced when that changes. */
  offer: string;
}

export type Event =
  | { type: "ask"; format: number; id: string; setting: Setting; limits: Limits; wiring: Wiring }
  /** `id`: this is a copy, which goes by that id from here on. */
  | { type: "resumed"; limits: Limits; wiring: Wiring; id?: string }
  | { type: "alive" }
  | { type: "host"; info: HostInfo; pricePerHour: number }
  | { type: "question"; text: string }
  | ({ type: "asked"; turn: number; chat: string; role: Role } & Outgoing)
  | DeliveryEvent
  /** `worn`: the reply ends its thread. */
  | { type: "replied"; text: string; calls: ToolCall[]; reading: Reading; worn?: boolean; usage?: Usage }
  | { type: "started"; step: number }
  | { type: "ended"; step: number; result: Result }
  | { type: "lost"; loss: Loss }
  | { type: "stopped"; stop: Stop };

export type Entry = Event & { at: number };
