import { expect, test } from "vitest";
import { elapsed } from "../../src/conversation/budget.ts";
import { loadPrompts } from "../../src/conversation/prompts.ts";
import { apply } from "../../src/journal/fold.ts";
import { chatAtWork, usageFor } from "../../src/journal/state.ts";
import { compose } from "../../src/search/compose.ts";
import { classifyReply } from "../../src/search/reading.ts";
import { nextWork, wantsMessage } from "../../src/search/schedule.ts";
import { scratch } from "../support/basics.ts";
import { folded, PLACE } from "../support/events.ts";

const TASK = { mode: "verified", goal: "", metric: "rmse", kind: "regression", share: "samples", builtin: true };
const block = (title, code) => `\`\`\`python\n# ${title}\n${code}\n# end\n\`\`\`\n`;
const idea = (n, top = "") =>
  block(`idea: number ${n}`, `${top}def fit(X, y): return ${n}\ndef predict(model, X): return X.a`);
const look = (n = 1) => block(`look: shape ${n}`, `print(X.shape, ${n})`);
const VALIDATION = { spread: 0, foldSeconds: [1], blendWeight: 0, weakest: [], tunable: false };

/** A night whose messages, readings and schedule are real, and whose results are given. */
function night(budget = {}) {
  const state = folded([], { task: TASK, budget: { time: 3_600_000, attemptTime: 60_000, ...budget } });
  const mode = { reserve: () => 0, builtinWork: () => undefined };
  const context = { journal: { state }, prompts: loadPrompts(scratch()), install: "on", mode, hosts: [], coders: [{}] };
  const record = (event) => apply(state, { at: 0, ...event });
  const ask = (chat = "mine") => {
    const to = { chat, role: "coder" };
    const turn = state.turns.length + 1;
    record({ type: "asked", turn, ...to, ...compose(context, { id: turn, ...to }, "THE DATA") });
    return state.turns.at(-1).prompt;
  };
  const answer = (text, more = {}) =>
    record({ type: "replied", turn: state.turns.length, text, reading: classifyReply(state, { text }), ...more });
  const start = (work = nextWork(context, 0)) =>
    record({ type: "started", attempt: state.attempts.length + 1, ...work, place: PLACE });
  const end = (score) => {
    const scored = { status: "scored", score, validation: VALIDATION };
    const outcome = { output: "", seconds: 1, ...(score ? scored : { status: "failed", reason: "KeyError" }) };
    record({ type: "ended", attempt: state.attempts.length, outcome });
  };
  const run = (...scores) => {
    for (const score of scores) {
      start();
      end(score);
    }
  };
  const see = (look) => record({ type: "looked", look, sight: { ok: true, output: `sight ${look}`, seconds: 1 } });
  const exchange = (text, more?) => {
    ask();
    answer(text, more);
  };
  return { state, context, record, ask, answer, exchange, start, end, run, see };
}

test("the next message waits for every idea and look, and then tells each once", () => {
  const { state, context, ask, answer, exchange, start, end, run, see } = night();
  exchange(idea(1) + look() + idea(2));
  const wanted = [() => run(0.5), start, () => end(null), () => see(1)].map((step) => {
    step();
    return wantsMessage(context, 1000);
  });
  expect([wanted, state.iterations]).toEqual([[false, false, false, true], 2]);
  expect(ask()).toMatch(
    /sight 1[\s\S]*Attempt 1 \(number 1\): rmse 0.5000[\s\S]*Attempt 2 \(number 2\) has no score.*KeyError/,
  );
  answer(idea(3, "# from: 2\n") + idea(4, "from nightfit_lib import attempt_1 as base\n") + idea(5));
  run(0.4, 0.3, 0.2);
  expect(state.attempts.slice(2).map(({ move }) => move)).toEqual([
    { kind: "repair", parent: 2 },
    { kind: "improve", parent: 1 },
    { kind: "draft" },
  ]);
  expect(ask().match(/^Attempt \d|sight|THE DATA|def fit/gm)).toEqual(["Attempt 3", "Attempt 4", "Attempt 5"]);
});

test("a message waits until untried built-in candidates have had as much time as the chat's ideas, but not for tuning", () => {
  const { context, exchange, run, start } = night();
  exchange(idea(1) + idea(2));
  run(0.5, 0.4);
  const spare = (source) => ({ source, move: { kind: "draft" }, idea: "trees", script: "" });
  const wanted = ["tuned", "builtin"].map((source) => {
    context.mode.builtinWork = () => spare(source);
    return wantsMessage(context, 0);
  });
  start();
  expect([...wanted, wantsMessage(context, 1999), wantsMessage(context, 2000)]).toEqual([true, false, false, true]);
});

test("the built-in candidates have the last of their time while the chat writes", () => {
  const { context, exchange, run, start } = night();
  exchange(idea(1) + idea(2), { at: 1500 });
  run(0.5, 0.4);
  start({ source: "builtin", move: { kind: "draft" }, idea: "trees", script: "" });
  expect([wantsMessage(context, 499), wantsMessage(context, 500)]).toEqual([false, true]);
});

test("the model is told how long its ideas may run, where the messages left make that short", () => {
  const told = (budget) => {
    const { state, ask } = night(budget);
    state.budget.time += elapsed(state, Date.now());
    return ask().match(/together run in about (\w+)/)?.[1];
  };
  expect([{ messages: 59 }, { messages: 500 }, { messages: 5 }, {}].map(told)).toEqual([
    "30s",
    "20s",
    undefined,
    undefined,
  ]);
});

test("the model is told what an idea took off the blend's loss", () => {
  const { record, ask, exchange, start, state } = night();
  exchange(idea(1) + idea(2));
  for (const loss of [0.5, 0.49]) {
    start();
    const validation = { ...VALIDATION, blendWeight: 0.5, blend: { members: [], loss } };
    const outcome = { status: "scored", score: loss, output: "", seconds: 1, validation };
    record({ type: "ended", attempt: state.attempts.length, outcome });
  }
  expect(ask().match(/of the blend.*/g)).toEqual(["of the blend.", "of the blend, whose loss fell by 2.0%."]);
});

test("a long idea is asked ahead of only where the messages would outlast the time, and the host would be idle", () => {
  const ahead = (budget, builtin = false) => {
    const { state, context, exchange, start } = night(budget);
    state.task = { ...state.task, builtin };
    exchange(idea(1));
    start();
    return [5000, 40_000].map((now) => wantsMessage(context, now));
  };
  expect([ahead({}), ahead({ messages: 15 }), ahead({}, true)]).toEqual([
    [false, true],
    [false, false],
    [false, false],
  ]);
});

test("ideas beyond --iterations wait for a resume", () => {
  const { state, context, record, exchange, run } = night({ iterations: 2 });
  exchange(idea(1) + idea(2) + idea(3));
  run(0.5, 0.4);
  expect([nextWork(context, 0), chatAtWork(state)]).toEqual([undefined, false]);
  record({ type: "resumed", budget: { ...state.budget, iterations: 3 }, wiring: state.wiring, reopens: true });
  expect(nextWork(context, 0).idea).toBe("number 3");
});

test("the model is told of each idea that was not run", () => {
  const { state, ask, exchange, run } = night();
  exchange(idea(1));
  run(0.5);
  exchange([1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => idea(n)).join("") + [1, 2, 3, 4].map(look).join(""));
  expect([state.queue.length, state.looks.length]).toEqual([8, 3]);
  expect(ask()).toMatch(
    /number 1: it is the same as attempt 1\n- number 2: .*twice\n- number 10: .*8 ideas.*\n- shape 4: /,
  );
});

test("each reply's usage is counted once", () => {
  const { state, exchange, run } = night();
  const usage = (input) => ({ usage: { input, cached: 0, output: 0, usd: input } });
  exchange(look(), usage(1));
  exchange(idea(1) + idea(2), usage(10));
  run(0.5, 0.4);
  exchange(idea(3), usage(100));
  run(0.3);
  expect(state.attempts.map((attempt) => usageFor(state, attempt)?.usd)).toEqual([11, undefined, 100]);
});

test("a chat that only looks comes to count as having nothing to run", () => {
  const { state, exchange } = night();
  const counts = [1, 2, 3, 4, 5].map((n) => {
    exchange(look(n));
    return state.unusableReplies;
  });
  expect(counts).toEqual([0, 0, 0, 1, 2]);
});

test("a fresh thread gets the last results, the ledger, what to import and the question that a hint answers", () => {
  const { record, ask, answer, exchange, start, end, run } = night();
  start({
    source: "builtin",
    move: { kind: "draft" },
    idea: "Trees",
    script: "LONG SOURCE",
    params: { rate: 0.012345 },
  });
  end(0.6);
  exchange(idea(1) + idea(2));
  run(0.5, 0.7);
  exchange(idea(3) + idea(4), { question: "Is tip known?" });
  run(0.8, null);
  record({ type: "steered", id: "a", steer: { kind: "hint", text: "No." } });
  const prompt = ask("other");
  for (const part of [
    "THE DATA",
    "- 3: number 2 → 0.7000",
    "Attempt 4 (number 3)",
    '→ 0.6000 in 1 s, with {"rate":0.0123}',
  ])
    expect(prompt).toContain(part);
  expect(prompt.match(/return \d$/gm)).toEqual(["return 1", "return 4"]);
  expect(prompt).toMatch(/Is tip known\?\n.*No\./);
  expect(prompt).not.toContain("LONG SOURCE");
  answer(idea(5));
  run(0.9);
  expect(ask("other").match(/^Attempt \d|Trees|def fit/gm)).toEqual(["Attempt 6"]);
});
