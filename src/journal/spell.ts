import type { Setback } from "../chat/chat.ts";
import type { Concern } from "../progress.ts";

/** A stretch of the night in which one thing was wrong. Times are in milliseconds since the epoch. */
export interface Spell {
  kind: `chat-${Setback["kind"]}` | Concern["kind"] | "host-queued" | "controller";
  /** The chat or the host. */
  of?: string;
  /** Its cause: the first word on it, or a chat's latest. */
  text: string;
  from: number;
  /** Absent while it lasts. */
  to?: number;
}

export interface Spells {
  /** In the order that they began. */
  all: Spell[];
  open: Spell[];
  /** The milliseconds that the search has waited for a chat: for a reply, through an outage, or to keep its pace. */
  chatWait: number;
}
