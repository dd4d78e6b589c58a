import type { Setback } from "./chat.ts";

const HOUR = 3_600_000;
/** The first and the longest wait after each kind of setback. Waits double in between. */
const BACK_OFF: Record<Setback["kind"], [number, number]> = {
  limit: [60_000, HOUR / 2],
  blocked: [2000, 20_000],
  down: [1000, 120_000],
  lost: [250, 120_000],
};

/** When to try a chat again. `before` counts its setbacks since its last reply. */
export function retryAt(setback: Setback, before: number, now: number): number {
  const [first, longest] = BACK_OFF[setback.kind];
  const stated = setback.kind === "limit" ? (setback.until ?? 0) : 0;
  return stated > now ? stated : now + Math.min(first * 2 ** before, longest);
}

/** Such a message is looked for, and not sent again. */
export function mayHaveArrived({ kind, sent }: Setback): boolean {
  return sent !== "no" && (kind === "down" || kind === "blocked");
}

/** When a chat's hourly pace allows its next message. */
export function pacedUntil(
  turns: readonly { chat: string; at: number; setback?: Setback }[],
  chat: string,
  messagesPerHour: number | undefined,
): number {
  if (!messagesPerHour) return 0;
  const last = turns.findLast((turn) => turn.chat === chat && turn.setback?.sent !== "no");
  return last ? last.at + HOUR / messagesPerHour : 0;
}
