import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { shipped } from "../paths.ts";
import type { Answer, Chat, Message, Sending, Setback } from "./chat.ts";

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

/** The setback that stops all sending to a chat. */
export function halt(why: "unread" | "outage", text: string): Setback {
  const until =
    why === "outage"
      ? "it answers a test message, of which it gets one an hour"
      : "you try it again, with `nightfit resume` or any `nightfit say`";
  return {
    kind: "blocked",
    sent: "no",
    halted: why,
    text: `${text}\nNothing more is sent to this chat until ${until}.`,
  };
}

/** Such a chat waits for the person. */
export function isHalted(setback: Setback | undefined): setback is Extract<Setback, { kind: "blocked" }> {
  return setback?.kind === "blocked" && setback.halted !== undefined;
}

/** A chat's run of setbacks, after one more. */
export function nextOutage(before: { count: number; setback: Setback } | undefined, setback: Setback, retryAt: number) {
  const repeated = setback.kind === before?.setback.kind && isHalted(setback) === isHalted(before.setback);
  return { count: (before?.count ?? 0) + 1, retryAt, setback, repeated };
}

/** A short message for a fresh conversation, whose reply is a script. */
export function testMessage(): Message {
  const body = readFileSync(shipped("prompts/doctor.md"), "utf8").trim();
  return { text: `nightfit check ${randomBytes(4).toString("hex")}\n\n${body}`, conversation: null };
}

interface Past {
  turns: readonly { chat: string; reply?: unknown; setback?: Setback }[];
  outages: ReadonlyMap<string, { setback: Setback }>;
}

/** Sends a message, unless the chat has been taking messages and giving nothing back. A resume does not reset the count. */
export async function sendWithCare(chat: Chat, message: Message, sending: Sending, past: Past): Promise<Answer> {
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
  const test = await chat.send(testMessage(), { signal: sending.signal, onHandle() {} });
  if (test.kind === "reply") return chat.send(message, sending);
  if (test.sent === "no" || test.kind === "limit" || test.kind === "blocked") return { ...test, sent: "no" };
  return halt(
    test.kind === "down" || test.outage ? "outage" : "unread",
    `${count} Nor did a test message: ${test.text}`,
  );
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
