import { expect, test } from "vitest";
import { builtInMembers } from "../../src/candidates/averaging.ts";
import { ending } from "../../src/candidates/families.ts";
import { isBuiltIn } from "../../src/validate/records.ts";
import { scratch } from "../support/basics.ts";
import { linear, openNight } from "../validate/night.ts";

test("a mean of seeds takes its original's place in the blend, unless it is clearly worse", async () => {
  const night = await openNight(scratch(), { task: { metric: "log_loss" } });
  const again = async (script) => {
    const work = { source: "builtin", move: { kind: "improve", parent: 1 }, averages: true };
    const { validation } = await night.run(script + ending("averaging.averaged", "2"), work);
    return validation.blend.members.map(({ attempt }) => attempt);
  };
  try {
    await night.run(linear(), { source: "builtin" });
    expect((await again(linear({ predict: "p = p[:, ::-1]" })))[0]).toBe(1);
    const members = await again(linear());
    expect([members[0], members.includes(1)]).toEqual([3, false]);
  } finally {
    await night.close();
  }
}, 60_000);

test("a chat's module is never taken for a built-in one, whatever its title and whoever runs it again", () => {
  const attempts = [
    { source: "builtin", move: { kind: "draft" }, idea: "TabM", script: "ours" },
    { source: "chat", move: { kind: "improve", parent: 1 }, idea: "TabM", script: "theirs" },
    { source: "tuned", move: { kind: "tune", parent: 1 }, idea: "Tuned: TabM", script: "ours" },
    { source: "tuned", move: { kind: "tune", parent: 2 }, idea: "Tuned: TabM", script: "theirs" },
    { source: "builtin", move: { kind: "improve", parent: 3 }, idea: "again", script: "ours again" },
    { source: "builtin", move: { kind: "improve", parent: 4 }, idea: "TabM", script: "theirs again" },
  ];
  const members = attempts.map((_, at) => ({ attempt: at + 1, weight: 1 / 6 }));
  const state = { attempts, lastScored: { outcome: { validation: { blend: { members } } } } };
  expect(builtInMembers(state, [{ idea: "TabM" }]).map(({ attempt }) => attempt)).toEqual([1, 3, 5]);
  expect(attempts.map(({ script }) => isBuiltIn(script, state))).toEqual([true, false, true, false, true, false]);
});
