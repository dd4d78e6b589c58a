import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { PYTHON, ROOT } from "../support/basics.ts";

let found = {};
beforeAll(() => {
  const PYTHONPATH = ["validate", "candidates"].map((name) => join(ROOT, "src/python", name)).join(":");
  const script = join(ROOT, "test/candidates/generated_tables.py");
  found = JSON.parse(execFileSync(PYTHON, ["-B", script], { env: { PYTHONPATH, OMP_NUM_THREADS: "1" } }));
}, 60_000);

test("generated features show a linear model a cross of categories and a gap from a group's mean, and no noise", () => {
  for (const [without, given] of [found.cross, found.gap]) {
    expect(without).toBeLessThan(0.5);
    expect(given).toBeGreaterThan(0.8);
  }
  expect(Math.abs(found.noise[1] - found.noise[0])).toBeLessThan(0.1);
});

test("a label reaches no feature of its own row, its group or its time and before, and none without weight", () => {
  for (const rows of [found.plain, found.grouped, found.ordered]) expect(rows.length).toBeGreaterThan(100);
  expect(found.plain).not.toContain(450);
  expect(found.grouped.filter((row) => row >= 450 && row < 480)).toEqual([]);
  expect(Math.min(...found.ordered)).toBeGreaterThanOrEqual(480);
  expect(found.weightless).toEqual([]);
});

test("each averaged copy has its own seed and order of whole rows, and several targets are averaged apart", () => {
  expect(found.copies).toEqual([3, true, [2, 20], false]);
});

test("classes that are in order are learnt better as a number", () => {
  expect(found.grades[1]).toBeLessThan(found.grades[0]);
});

test("tuning tries no point twice and no near-copy, and says when a space is used up", () => {
  expect(found.few).toEqual([[1, 2, 3, 4, 5, 6, 7, 8], expect.stringContaining("Its space has no point left")]);
  const [points] = found.many;
  expect(points).toHaveLength(12);
  expect(Math.min(...points.slice(1).map((point, i) => point - points[i]))).toBeGreaterThan(0.25);
});
