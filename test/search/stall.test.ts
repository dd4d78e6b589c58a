import { expect, test } from "vitest";
import { stallInWords } from "../../src/candidates/stall.ts";
import { apply } from "../../src/journal/fold.ts";
import { stopReason } from "../../src/search/budget.ts";
import { attemptEvents, folded, header, PLACE } from "../support/events.ts";

const MINUTE = 60_000;
const TASK = { ...header().task, mode: "verified" };

/** A night in which an attempt ends every `minutes`. `play` gives the minute at which it stalls, if it does. */
function night({ budget, host = { pricePerHour: 2 }, chat = false, minutes = 5 } = {}) {
  const state = folded([], { task: TASK, budget: { time: 6000 * MINUTE, attemptTime: 20 * MINUTE, ...budget } });
  const mode = { reserve: () => 0, builtinWork: () => ({ source: "builtin" }) };
  const context = { journal: { state }, coders: chat ? [{}] : [], hosts: [host], mode };
  const record = (event, after = 0) => apply(state, { ...event, at: state.clock.last + after * MINUTE });
  const play = (count, lossOf = () => 0.5, source = "builtin") => {
    for (let done = 0; done < count; done++) {
      const attempt = state.attempts.length + 1;
      const outcome = { status: "scored", score: 0.8, seconds: 1, validation: { blend: { loss: lossOf(attempt) } } };
      const work = { source, move: { kind: "draft" }, idea: "", script: "" };
      const [asked, replied, started] = attemptEvents(attempt, 0.8);
      const events =
        source === "chat" ? [asked, replied, started] : [{ type: "started", attempt, place: PLACE, ...work }];
      for (const event of events) record(event);
      record({ type: "ended", attempt, outcome }, minutes);
      if (stopReason(context, state.clock.last) === "stalled") return state.clock.last / MINUTE;
    }
  };
  return { state, record, play };
}

test("a paid host is stopped two hours after the last gain, and says why", () => {
  const { state, play } = night();
  expect(play(100, (attempt) => (attempt < 10 ? 0.5 : 0.49 - 1e-6 * attempt))).toBe(50 + 120);
  expect(stallInWords(state)).toMatch(/^The last 2h, with 24 attempts, brought a gain of under 0.2% .* --patience/);
  expect(night({ host: { pricePerHour: 0, stops: true } }).play(100)).toBe(125);
});

test("small gains that add up keep it going, and a free host goes on unless --patience says", () => {
  expect(night().play(200, (attempt) => 0.5 * 0.9998 ** attempt)).toBeUndefined();
  const host = { pricePerHour: 0 };
  expect(night({ host }).play(200)).toBeUndefined();
  expect(night({ host, budget: { patience: 60 * MINUTE } }).play(200)).toBe(65);
  expect(night({ budget: { patience: 600 * MINUTE } }).play(100)).toBeUndefined();
});

test("a few slow attempts or an outage are no stall, and a hint or a resume starts the count again", () => {
  expect(night({ minutes: 20 }).play(100)).toBe(20 + 200);
  const after = (event, minutes) => {
    const { state, record, play } = night();
    play(20);
    record({ ...event, budget: state.budget, wiring: state.wiring }, minutes);
    return play(100) - 100 - minutes;
  };
  expect(after({ type: "alive" }, 300)).toBe(10);
  expect(after({ type: "steered", id: "a", steer: { kind: "hint", text: "Try lags" } }, 0)).toBe(120);
  expect(after({ type: "resumed", reopens: true }, 60)).toBe(120);
});

test("a chat that has not had its turns keeps the search going", () => {
  expect(night({ chat: true }).play(200)).toBeUndefined();
  expect(night({ chat: true, minutes: 20 }).play(200, undefined, "chat")).toBe(20 + 15 * 20);
});
