import type { Reply, Usage } from "../chat.ts";
import type { Program } from "./program.ts";

/** What a command's output says of one message. */
export type Outcome =
  | (Omit<Reply, "kind" | "usage"> & {
      session: string;
      usage: Usage;
      /** The reply was paid for beyond the plan, whose limit lifts at this time, if that is known. */
      paidUntil?: number | null;
    })
  | { error: string; status?: number; limit?: { until: number | null } };

/** What one maker's command is told, and how its output is read. */
export interface Driver {
  /** Whether the usage that it reports is the whole conversation's, and not the last reply's. */
  cumulative: boolean;
  /** Finds the command, and sees that it is signed in to a plan. Throws a UserFault. */
  prepare(signal: AbortSignal): Promise<{ program: Program; signIn: string }>;
  /** Where the plan can be asked before a message: whether it is used up, and until when. */
  exhausted?(program: Program, signal: AbortSignal): Promise<{ until: number | null } | undefined>;
  /** The arguments for a message, which goes to stdin. */
  args(session: string | undefined): string[];
  /** Undefined while the events hold no end. */
  read(events: unknown[]): Outcome | undefined;
  signInAdvice: string;
}

/** The events that have this shape. */
export function eventsLike<T>(events: unknown[], shape: { safeParse(event: unknown): { data?: T } }): T[] {
  return events.flatMap((event) => shape.safeParse(event).data ?? []);
}
