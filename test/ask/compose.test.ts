import { expect, test } from "vitest";
import { DEFAULT_LIMITS, extended, mustAnswer, stopReason } from "../../src/ask/budget.ts";
import { compose } from "../../src/ask/compose.ts";
import { PROMPTS } from "../../src/ask/context.ts";
import { ASK } from "../../src/ask/fold.ts";
import { readReply } from "../../src/ask/reply.ts";
import { loadTemplates } from "../../src/conversation/prompts.ts";
import { scratch } from "../support/basics.ts";
import { cell } from "./support.ts";

/** A conversation of real prompts, with no chat and no host. */
function conversation(limits = {}) {
  const state = ASK.begin({ id: "c", limits: { ...DEFAULT_LIMITS, ...limits }, at: 0 });
  const record = (event) => ASK.apply(state, { at: 0, ...event });
  const context = {
    journal: { state },
    prompts: loadTemplates(PROMPTS, scratch(), ""),
    install: "on",
    toolbox: { tools: [] },
  };
  function exchange(text, usage) {
    const turn = state.turns.length + 1;
    const outgoing = compose(context, { turn, chat: { name: "api" }, role: "coder" }, { data: "THE DATA", files: "" });
    record({ type: "asked", turn, chat: "api", role: "coder", ...outgoing });
    const size = state.threads
      .get("coder:api")
      .turns.reduce((sum, old) => sum + old.prompt.length + old.reply.text.length, outgoing.prompt.length);
    record({ type: "replied", text, calls: [], reading: readReply({ text }), usage });
    return { ...outgoing, size };
  }
  function step(usage) {
    const outgoing = exchange(cell(`frame_${state.steps.length} = load()`), usage);
    const result = { status: "ok", outputs: [{ kind: "stdout", text: "row\n".repeat(4000) }], names: ["frame"] };
    record({ type: "ended", step: state.steps.length, result });
    return outgoing;
  }
  return { state, exchange, step, ask: (text) => record({ type: "question", text }) };
}

test("what is sent does not grow over 600 turns, and each fresh conversation has the data, the question and the variables", () => {
  const { ask, step, exchange } = conversation();
  const letters = Array.from({ length: 100 }, (_, number) => {
    const question = `Question ${number}? ${"Some detail. ".repeat(20)}`;
    ask(question);
    const sent = [step(), step(), step(), step(), step(), exchange(`Answer ${number}. ${"More. ".repeat(80)}`)];
    return sent.map((outgoing) => ({ ...outgoing, question: question.trim() }));
  }).flat();
  const largest = (from, to) => Math.max(...letters.slice(from, to).map(({ size }) => size));
  expect(largest(400)).toBeLessThan(1.1 * largest(0, 200));
  const fresh = letters.slice(1).filter((outgoing) => outgoing.fresh);
  expect(fresh.length).toBeGreaterThan(20);
  for (const { prompt, question } of fresh) {
    for (const part of ["THE DATA", question, "kernel now holds: frame"]) expect(prompt).toContain(part);
  }
  expect(letters[1].prompt).not.toMatch(/THE DATA|Question 0/);
});

test.each([
  ["iterations", 2],
  ["messages", 3],
  ["steps", 2],
])("the last reply that --%s allows is asked to be the answer", (limit, value) => {
  const { state, ask, step, exchange } = conversation({ [limit]: value });
  ask("Why?");
  step();
  expect(mustAnswer(state)).toBe(false);
  step();
  expect(stopReason(state, 0)).toBeUndefined();
  expect(exchange(limit === "messages" ? "" : cell("more()")).prompt).toContain("final answer now");
  expect(stopReason(state, 0)).toBe(limit);
});

test("no message is sent that the money or the time would not cover, and resume adds to what is used", () => {
  const { state, ask, step } = conversation({ spend: 1, time: 1000 });
  ask("Why?");
  step({ usd: 0.3 });
  expect([stopReason(state, 0), stopReason(state, 1000)]).toEqual([undefined, "time"]);
  step({ usd: 0.3 });
  expect(stopReason(state, 0)).toBe("spend");
  expect(extended(state, { spend: 2, iterations: 1 })).toMatchObject({ spend: 2.6, iterations: 3, time: 1000 });
});
