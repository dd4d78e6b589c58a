import { expect, test } from "vitest";
import { iterationsLeft } from "../../src/conversation/budget.ts";
import { apply } from "../../src/journal/fold.ts";
import { extended, stopReason } from "../../src/search/budget.ts";
import { nextWork, wantsMessage } from "../../src/search/schedule.ts";
import { nextAsk } from "../../src/search/talk.ts";
import { attemptEvents, folded } from "../support/events.ts";

const HOUR = 3_600_000;
const one = attemptEvents(1, 0.8);

function night(events, budget = {}, coders = [{ chat: { name: "mine" } }]) {
  const state = folded(events, { budget: { time: HOUR, attemptTime: 60_000, ...budget } });
  return {
    journal: { state },
    coders,
    hosts: [{ host: { name: "local" } }],
    mode: { reserve: () => 10_000, builtinWork: () => ({ source: "builtin" }) },
  };
}

test.each([
  [{}, HOUR - 10_001, undefined],
  [{}, HOUR - 10_000, "time"],
  [{ iterations: 1 }, 0, "iterations"],
  [{ messages: 1 }, 0, "messages"],
  [{ until: 0.8 }, 0, "until"],
  [{ until: 0.81 }, 0, undefined],
])("%o at %d ms stops for %s", (budget, now, stop) => {
  expect(stopReason(night(one, budget), now)).toBe(stop);
});

test("the last message is answered and its script is run before the search ends", () => {
  const stops = [1, 2, 3].map((count) => stopReason(night(one.slice(0, count), { messages: 1, iterations: 1 }), 0));
  expect(stops).toEqual([undefined, undefined, undefined]);
});

test("the host's hours count as money, and the finish is paid for too", () => {
  const paid = night([{ type: "host", info: { warnings: [] }, pricePerHour: 2 }], { spend: 1 });
  expect([HOUR / 2 - 10_001, HOUR / 2 - 10_000].map((now) => stopReason(paid, now))).toEqual([undefined, "spend"]);
});

test("no message is sent that the money left would not cover", () => {
  const events = one.with(1, { ...one[1], usage: { usd: 0.5 } });
  expect([1, 2].map((spend) => stopReason(night(events, { spend }), 0))).toEqual(["spend", undefined]);
});

test("the next idea is asked for once a job has run 30 s, unless the budget is short", () => {
  const busy = one.slice(0, 3);
  expect([29_000, 30_000].map((now) => wantsMessage(night(busy), now))).toEqual([false, true]);
  expect(wantsMessage(night(busy, { messages: 3 }), 30_000)).toBe(false);
  expect(wantsMessage(night(busy, { iterations: 3 }), 30_000)).toBe(false);
});

test("the host gets spare work while the chat writes, and the chat's script first", () => {
  expect([1, 2].map((count) => nextWork(night(one.slice(0, count)), 0).source)).toEqual(["builtin", "chat"]);
});

test("messagesPerHour spaces a chat's messages", () => {
  const paced = night(one, {}, [{ chat: { name: "mine" }, messagesPerHour: 60 }]);
  expect([59_999, 60_000].map((now) => nextAsk(paced, now) !== undefined)).toEqual([false, true]);
});

test("an extension counts from what is used, keeps the other limits, and gives a used-up one again", () => {
  const { state } = night([...one, { type: "finishing", stop: "iterations", at: 5000 }], {
    iterations: 1,
    messages: 9,
    spend: 3,
  }).journal;
  const kept = { messages: 9, spend: 3, attemptTime: 60_000 };
  expect(extended(state, { time: 1000 })).toEqual({ time: 6000, iterations: 2, ...kept });
  expect(extended(state, { iterations: 2 })).toEqual({ time: HOUR, iterations: 3, ...kept });
});

test("a short run stays short when it is given more iterations", () => {
  const { state } = night([...one, { type: "finishing", stop: "time", at: 28_000 }], { time: 30_000 }).journal;
  expect(extended(state, { iterations: 1 })).toMatchObject({ time: 58_000, iterations: 2 });

  const budget = extended(state, { time: 5000 });
  apply(state, { type: "resumed", budget, wiring: state.wiring, reopens: true, at: 100_000 });
  apply(state, { type: "finishing", stop: "time", at: 105_000 });
  expect(extended(state, { iterations: 1 }).time).toBe(38_000);
});

test("iterations count from now when a resume adds a chat to a run that had none", () => {
  const builtin = [1, 2, 3]
    .flatMap((id) => attemptEvents(id, 0.8).slice(2))
    .map((one) => ({ ...one, source: "builtin" }));
  const state = folded(builtin, { wiring: { chats: [], hosts: ["local"] } });
  const wiring = { ...state.wiring, chats: ["mine"] };
  apply(state, { type: "resumed", budget: extended(state, { iterations: 1 }), wiring, reopens: true, at: 0 });
  expect(iterationsLeft(state)).toBe(1);
});
