import { expect, test } from "vitest";
import { isHalted } from "../../src/chat/chat.ts";
import { retryAt, sendWithCare } from "../../src/conversation/retry.ts";
import { nextOutage } from "../../src/conversation/state.ts";

const HOUR = 3_600_000;
const reply = { kind: "reply", text: "Here it is." };
const unread = { kind: "lost", sent: "yes", text: "No reply." };

/** Asks a chat, as the loop does, for a night of eight hours. `answer` is given "message" or "check". */
async function night(answer) {
  const sent = [];
  const past = { turns: [], outages: new Map() };
  let now = 0;
  async function send({ text }) {
    const kind = text.split(" ")[1];
    const result = answer(kind, now);
    if (result.sent !== "no") sent.push(kind);
    return result;
  }
  while (now < 8 * HOUR) {
    if (past.turns.at(-1)?.setback?.sent === "no") past.turns.pop();
    const turn = past.turns[past.turns.push({ chat: "mine" }) - 1];
    const result = await sendWithCare({ name: "mine", send }, { text: "nightfit message" }, {}, past);
    if (result.kind === "reply") return { sent, now };
    const before = past.outages.get("mine");
    turn.setback = result;
    now = retryAt(result, before?.count ?? 0, now);
    past.outages.set("mine", nextOutage(before, result, now));
  }
  return { sent, halted: isHalted(past.outages.get("mine").setback) };
}

test("three unread messages and an unread test are all that a night sends", async () => {
  expect(await night(() => unread)).toEqual({ sent: ["message", "message", "message", "check"], halted: true });
});

test("a chat that answers tests alone gets five messages", async () => {
  const { sent, halted } = await night((kind) => (kind === "check" ? reply : unread));
  expect(sent.filter((kind) => kind === "message")).toHaveLength(5);
  expect(halted).toBe(true);
});

test("an outage that the chat reports gets a test an hour, and the night goes on after it", async () => {
  const { sent } = await night((_, now) => (now < 1.5 * HOUR ? { ...unread, outage: true } : reply));
  expect(sent.slice(3)).toEqual(["check", "check", "check", "message"]);
});

test.each([
  { kind: "down", sent: "no", text: "No connection." },
  { kind: "limit", sent: "no", until: null, text: "Wait." },
])("messages that never arrived do not count: $kind", async (setback) => {
  expect((await night((_, now) => (now < HOUR ? setback : reply))).sent).toEqual(["message"]);
});
