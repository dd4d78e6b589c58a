import {
  type Answer,
  type Chat,
  halt,
  isHalted,
  type Message,
  type Sending,
  type Setback,
  testMessage,
} from "../chat/chat.ts";
import type { ConversationState } from "./state.ts";

const HOUR = 3_600_000;
/** After this many messages in a row that were sent and got no reply, the next goes only if a test message gets one. */
const TEST_AFTER = 3;
/** After this many, none goes, whatever a test message gets. */
const HALT_AFTER = 5;
/** The first and the longest wait after each kind of setback. Waits double in between. */
const BACK_OFF: Record<Setback["kind"], [number, number]> = {
  limit: [60_000, HOUR / 2],
  blocked: [2000, 20_000],
  down: [1000, 120_000],
  lost: [250, 120_000],
};

/** When to try a chat again. `before` counts its setbacks since its last reply. */
export function retryAt(setback: Setback, before: number, now: number): number {
  if (isHalted(setback)) return now + (setback.halted === "outage" ? HOUR : 365 * 24 * HOUR);
  const [first, longest] = BACK_OFF[setback.kind];
  const stated = setback.kind === "limit" ? (setback.until ?? 0) : 0;
  return stated > now ? stated : now + Math.min(first * 2 ** before, longest);
}

/** Sends a message, unless the chat has been taking messages and giving nothing back. A resume does not reset the count. */
export async function sendWithCare(
  chat: Chat,
  message: Message,
  sending: Sending,
  past: Pick<ConversationState, "turns" | "outages">,
): Promise<Answer> {
  const own = past.turns.filter((turn) => turn.chat === chat.name);
  const unread = own
    .slice(own.findLastIndex(({ reply }) => reply) + 1)
    .flatMap(({ setback }) => (setback && setback.sent !== "no" && setback.kind !== "limit" ? setback : []));
  const count = `${unread.length} messages in a row got no reply that could be read.`;
  if (unread.length < TEST_AFTER) return chat.send(message, sending);
  // A halted chat is asked only once the person has answered the call, or an outage has had time to pass.
  if (unread.length >= HALT_AFTER && !isHalted(past.outages.get(chat.name)?.setback)) {
    return halt("unread", `${count} ${unread.at(-1)?.text}`);
  }
  const test = await chat.send(testMessage("doctor"), { signal: sending.signal, onHandle() {} });
  if (test.kind === "reply") return chat.send(message, sending);
  if (test.sent === "no" || test.kind === "limit" || test.kind === "blocked") return { ...test, sent: "no" };
  return halt(
    test.kind === "down" || test.outage ? "outage" : "unread",
    `${count} Nor did a test message: ${test.text}`,
  );
}
