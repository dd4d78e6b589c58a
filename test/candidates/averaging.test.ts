import { expect, test } from "vitest";
import { ending } from "../../src/candidates/families.ts";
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
