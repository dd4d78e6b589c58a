import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEarlierRun, runOrigin } from "../../src/app/from/earlier.ts";
import { checkWiring } from "../../src/app/wiring.ts";
import { inheritFlags } from "../../src/journal/task-flags.ts";
import { ROOT, scratch } from "../support/basics.ts";

const stored = scratch();
execFileSync("tar", ["-xzf", join(ROOT, "test/stored/format-1.tar.gz"), "-C", stored]);
const { folder, state } = readEarlierRun(join(stored, "finished"));

function inherited(given, task = {}) {
  return inheritFlags(folder, { ...state, task: { ...state.task, ...task } }, "grown.csv", given).flags;
}

test("an earlier run fills in the task, but not the test file of other data", () => {
  const flags = inherited({}, { share: "schema", group: "shop", drop: ["age"] });
  expect(flags).toMatchObject({
    target: ["churn"],
    metric: "f1",
    positive: "yes",
    share: "schema",
    group: "shop",
    drop: ["age"],
  });
  expect(flags.test).toBeUndefined();
});

test("a flag replaces the earlier run's, `none` takes it away, and another target takes nothing of the task", () => {
  const task = { group: "shop", drop: ["age", "bill"] };
  expect(inherited({ metric: "mcc", keep: ["age"] }, task)).toMatchObject({ metric: "mcc", drop: ["bill"] });
  expect(inherited({ drop: ["none"], split: "random" }, task)).toEqual({ ...inherited({}), split: "random" });
  expect(inherited({ target: ["age"] }, task)).toEqual({ target: ["age"] });
});

test("what a chat wrote with cells in view reaches no chat under --share schema, by a resume or through later runs", () => {
  const task = { ...state.task, share: "schema" };
  const start = (earlier, hasChat) =>
    runOrigin({ folder, state: { ...state, ...earlier } }, task, { hasChat, seconds: 60, growth: 1 });
  const first = { task: { ...task, share: "samples" }, turns: [{}] };
  const second = { task, turns: [], from: start(first, false) };
  const third = { task, turns: [], from: start(second, false) };
  for (const earlier of [first, second, third]) expect(() => start(earlier, true)).toThrow("--chat none");
  expect(() => checkWiring({ chats: ["one"] }, task, second.from)).toThrow("--chat none");
  expect(() => checkWiring({ chats: [] }, task, second.from)).not.toThrow();
  expect(() => checkWiring({ chats: ["one"] }, task, start({ ...first, task }, true))).not.toThrow();
});
