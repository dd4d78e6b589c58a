import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { PYTHON, ROOT } from "../support/basics.ts";

const found = {};
beforeAll(() => {
  const PYTHONPATH = ["validate", "candidates"].map((name) => join(ROOT, "src/python", name)).join(":");
  const script = join(ROOT, "test/candidates/network_tables.py");
  Object.assign(found, JSON.parse(execFileSync(PYTHON, ["-B", script], { env: { PYTHONPATH, OMP_NUM_THREADS: "1" } })));
}, 120_000);

describe.each(["RealMLP", "TabM"])("%s", (name) => {
  test("has the slopes that finite differences give", () => {
    expect(found[name].slopes).toBeLessThan(2e-3);
  });

  test("learns curves and crosses as values, as classes and under weights, the same way for one seed", () => {
    expect(Math.min(...found[name].skills)).toBeGreaterThan(0.6);
    expect(found[name].sameBySeed).toEqual([true, false]);
  });

  test("stops early where only its own groups, or earlier rows, gain from going on", () => {
    for (const [without, given] of [found[name].groups, found[name].order]) expect(given).toBeLessThan(without / 2);
  });

  test("shortens a schedule that its time does not allow", () => {
    expect(found[name].hurried).toBeLessThan(1e4);
  });
});
