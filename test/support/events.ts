import { apply, begin } from "../../src/journal/fold.ts";

export const PLACE = { host: "local", slot: 0 };

export const header = (over = {}) => ({
  type: "run",
  format: 1,
  id: "abc123",
  name: "test",
  seed: 0,
  task: { mode: "script", goal: "Predict y", metric: "f1", data: null, share: "samples" },
  budget: { time: 3_600_000, attemptTime: 60_000 },
  wiring: { config: null, chats: ["mine"], hosts: ["local"], mlflow: "off" },
  ...over,
});

/** The four events of one attempt from the chat. A null score is a crash. */
export function attemptEvents(id, score, move = { kind: "draft" }, validation = undefined) {
  const script = `# idea: idea ${id}\nprint(${id})\n# end\n`;
  const work = { script, install: [], idea: `idea ${id}` };
  const outcome =
    score === null
      ? { status: "failed", reason: "It crashed: KeyError", output: "KeyError", seconds: 1 }
      : { status: "scored", score, output: "", seconds: 1, validation };
  return [
    {
      type: "asked",
      turn: id,
      chat: "mine",
      role: "coder",
      move,
      fresh: id === 1,
      prompt: `message ${id}`,
      reports: [id - 1],
      hints: 0,
    },
    { type: "replied", turn: id, text: script, reading: { kind: "script", ...work } },
    { type: "started", attempt: id, source: "chat", move, turn: id, place: PLACE, ...work },
    { type: "ended", attempt: id, outcome },
  ];
}

export function folded(events, over = {}) {
  const state = begin({ ...header(over), at: 0 });
  for (const event of events) apply(state, { at: 0, ...event });
  return state;
}
