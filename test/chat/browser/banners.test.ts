import fc from "fast-check";
import { expect, test } from "vitest";
import { clockTime, readBanner } from "../../../src/chat/browser/banners.ts";

const seen = new Date(2026, 4, 8, 14, 0);
const may = (day, hour, minute = 0) => new Date(2026, 4, day, hour, minute).getTime();

test.each([
  ["You are out of free messages until 5:30 PM", may(8, 17, 30)],
  ["You are out of free messages until 3 AM", may(9, 3)],
  ["You’ve hit your limit for Claude messages. Limits will reset at 9:30 AM.", may(9, 9, 30)],
  ["You've hit your limit for Claude messages. Limits will reset at 9:30\u202fAM.", may(9, 9, 30)],
  ["You’ve reached your Pro model limit. It resets on May 9, 7:55 PM", may(9, 19, 55)],
  ["You've reached your limit until 25 May, 02:16", may(25, 2, 16)],
  ["You’ve hit the Free plan limit for GPT-5. Your limit resets after 3:54 PM. Upgrade now", may(8, 15, 54)],
  ["Usage limit reached. Come back at 3 AM.", may(9, 3)],
  ["Rate limit exceeded. Try again in 20 minutes.", may(8, 14, 20)],
  ["Too many requests. Please wait 120 seconds.", may(8, 14, 2)],
  ["Too many requests. Please wait a few minutes before trying again. Got it", null],
  ["You hit the message limit. You have a cap of 40 messages per 180 minutes.", null],
  ["You’ve reached your Pro model limit", null],
  ["You are out of free messages until 1:59 PM", null],
])("reads the limit in %s", (text, until) => {
  expect(readBanner(text, seen)).toMatchObject({ kind: "limit", until });
});

test("a date with no year may be next year's", () => {
  const { until } = readBanner("You've reached your limit until 2 Jan, 02:16", new Date(2026, 11, 30));
  expect(until).toBe(new Date(2027, 0, 2, 2, 16).getTime());
});

test.each([
  [
    "You’ve hit the Free plan limit for GPT-5. Responses will use another model until your limit resets after 3:54 PM",
    "weaker",
  ],
  ["You’ve reached your Pro model limit Responses will use other models until it resets on 25 Dec, 02:16", "weaker"],
  ["Claude hit the maximum length for this conversation", "full"],
  ["Your message will exceed the length limit for this chat", "full"],
  ["Server Error: the request exceeds the available context size", "full"],
  ["Claude reached its max length for a message", "cut"],
  ["Message delivery timed out", "error"],
  ["Something went wrong", "error"],
  ["Verify you are human", "challenge"],
  ["You’re now using extra usage · Your weekly limit resets Monday at 9:00 AM", "paid"],
  ["5-hour limit reached, resets 11:29pm - continuing with usage credits", "paid"],
  ["You’re out of extra usage", "limit"],
  ["Turn on extra usage to keep going", undefined],
  ["Claude reached its tool-use limit for this turn.", undefined],
  ["Connection interrupted. Waiting for the complete answer", undefined],
  ["Upgrade for higher limits", undefined],
])("%s means %s", (text, kind) => {
  expect(readBanner(text, seen)?.kind).toBe(kind);
});

test.each([
  ["Dein Limit wird um 17:30 zurückgesetzt", may(8, 17, 30)],
  ["Ab 17.30 Uhr geht es weiter", may(8, 17, 30)],
  ["Réessayez après 17 h 30", may(8, 17, 30)],
  ["午後5時30分にリセットされます", may(8, 17, 30)],
  ["Se restablece a las 5:30 p. m.", may(8, 17, 30)],
  ["Se restablece a la 1:30 a. m.", may(9, 1, 30)],
  ["Weiter um 0:15", may(9, 0, 15)],
  ["Gesendet um 13:58", null],
  ["Modell 4.50 antwortet in 00:00:12", null],
])("the time of day in %s", (text, until) => {
  expect(clockTime(text, seen, seen)).toBe(until);
});

test("a time of day is waited for at most a day, and never past the time that was meant", () => {
  const fits = (minutes, hour12) => {
    const meant = new Date(seen.getTime() + minutes * 60_000);
    const until = clockTime(`bis ${meant.toLocaleTimeString("de", { timeStyle: "short", hour12 })}`, seen, seen);
    return until === null ? minutes >= 12 * 60 - 15 : until > seen.getTime() && until <= meant.getTime();
  };
  fc.assert(fc.property(fc.integer({ min: 1, max: 24 * 60 }), fc.boolean(), fits), { seed: 1, numRuns: 300 });
});

test("a reset time is in the future or absent, whatever follows the words", () => {
  const tail = fc.array(fc.constantFrom("at", "in", "3", "AM", "May", "ago", "hours", "02:16", "last", "year", ","));
  const inTheFuture = (words) => {
    const { until } = readBanner(`You are out of messages until ${words.join(" ")}`, seen);
    return until === null || until > seen.getTime();
  };
  fc.assert(fc.property(tail, inTheFuture), { seed: 1, numRuns: 300 });
});
