import { expect, test } from "vitest";
import { nextMove } from "../../src/search/policy.ts";
import { attemptEvents, folded } from "../support/events.ts";

const budget = (iterations) => ({ budget: { time: 3_600_000, attemptTime: 1000, iterations } });
const after = (attempts, over) =>
  folded(
    attempts.flatMap((attempt, index) => attemptEvents(index + 1, ...attempt)),
    over,
  );
const movesBySeed = (attempts, iterations) =>
  Array.from({ length: 60 }, (_, seed) => nextMove(after(attempts, { seed, ...budget(iterations) })));
const improve = (parent) => ({ kind: "improve", parent });
const repair = (parent) => ({ kind: "repair", parent });
const improved = (moves) => new Set(moves.filter(({ kind }) => kind === "improve").map(({ parent }) => parent));

test("a failure is repaired three times, and then left", () => {
  const failures = [[null], [null, repair(1)], [null, repair(2)], [null, repair(3)]];
  expect([1, 2, 3, 4].map((count) => nextMove(after(failures.slice(0, count))))).toEqual([
    ...[1, 2, 3].map(repair),
    { kind: "draft" },
  ]);
});

test("a failure that was known only after the next idea was asked for is still repaired", () => {
  expect(nextMove(after([[null], [0.5]]))).toEqual(repair(1));
});

test("the same journal gives the same move", () => {
  const attempts = [[0.5], [0.6, improve(1)]];
  expect(movesBySeed(attempts, 50)).toEqual(movesBySeed(attempts, 50));
});

test("it explores early and exploits late", () => {
  const attempts = [[0.5], [0.6, improve(1)]];
  const drafts = (iterations) => movesBySeed(attempts, iterations).filter(({ kind }) => kind === "draft").length;
  expect(drafts(100)).toBeGreaterThan(30);
  expect(drafts(3)).toBeLessThan(10);
});

test("a repaired change belongs to the branch that it changed", () => {
  expect(improved(movesBySeed([[0.5], [null, improve(1)], [0.7, repair(2)]], 10))).toEqual(new Set([3]));
});

test("a branch that has stalled is left for the next best", () => {
  const stalled = [[0.7], [0.5], ...Array(3).fill([0.6, improve(1)])];
  expect(improved(movesBySeed(stalled, 10))).toEqual(new Set([2]));
});

test("two branches are combined, once", () => {
  const combine = { kind: "combine", parent: 1, other: 2 };
  expect(movesBySeed([[0.7], [0.5]], 4)).toContainEqual(combine);
  expect(movesBySeed([[0.7], [0.5], [0.4, combine]], 6)).not.toContainEqual(combine);
});

test("an attempt is not combined with one that went into it", () => {
  const merged = [[0.7], [0.5], [0.75, { kind: "combine", parent: 1, other: 2 }], [0.8, improve(3)], [0.6]];
  const others = movesBySeed(merged, 8).flatMap((move) => (move.kind === "combine" ? [move.other] : []));
  expect(new Set(others)).toEqual(new Set([5]));
});
