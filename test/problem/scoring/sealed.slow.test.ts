import { expect, test } from "vitest";
import { selectRows } from "../../../src/problem/scoring/evaluation.ts";
import { chooseRule, scoreSealed, sealedGap, sealedRows, tripsGuard } from "../../../src/problem/scoring/index.ts";
import { CASES, contest, copied } from "./synthetic.ts";

test.each(CASES)("under %s with %i classes a cheat is caught on 900 rows, as the first attempt", (metric, classes) => {
  for (let seed = 0; seed < 10; seed++) {
    const { evaluation, attempt } = contest(metric, { rows: 900, classes, seed });
    const { oof, sealed } = attempt();
    expect(tripsGuard(sealedGap(evaluation, oof, sealed), [])).toBe(false);
    expect(tripsGuard(sealedGap(evaluation, copied(evaluation), sealed), [])).toBe(true);
    expect(
      tripsGuard(
        sealedGap(
          evaluation,
          copied(evaluation, 0.9),
          sealed.map(() => 1 / (classes || 1)),
        ),
        [],
      ),
    ).toBe(true);
  }
});

test("an honest night of 1,000 attempts does not trip the guard", () => {
  const { evaluation, attempt } = contest("f1", { rows: 900, classes: 2, seed: 1 });
  const gaps = [];
  for (let seed = 0; seed < 1000; seed++) {
    const { oof, sealed } = attempt({ blur: (seed % 10) / 3, seed });
    const gap = sealedGap(evaluation, oof, sealed);
    expect(tripsGuard(gap, gaps.slice(-200))).toBe(false);
    gaps.push(gap);
  }
  expect(tripsGuard(sealedGap(evaluation, copied(evaluation), attempt().sealed), gaps)).toBe(true);
});

test("one wild sealed row is not cheating, nor is a gap that every attempt shares", () => {
  const { evaluation, attempt } = contest("rmse", { rows: 900, classes: 0, seed: 2 });
  const { oof, sealed } = attempt();
  sealed[0] = 1e9;
  expect(tripsGuard(sealedGap(evaluation, oof, sealed), [])).toBe(false);
  expect(tripsGuard({ gap: 0.1, noise: 0.02 }, [])).toBe(true);
  expect(tripsGuard({ gap: 0.1, noise: 0.02 }, [{ gap: 0.07, noise: 0.02 }])).toBe(false);
});

test.each(CASES)("the interval of %s with %i classes holds the truth", (metric, classes) => {
  const scoreOf = (rows, seed) => {
    const { evaluation, attempt } = contest(metric, { rows, classes, seed });
    const rule = classes > 2 ? { kind: "weights", weights: [1, 1, 1, 1] } : { kind: "threshold", threshold: 0.4 };
    return scoreSealed(evaluation, attempt().sealed, rule);
  };
  const truth = scoreOf(60_000, 1000).score;
  const intervals = Array.from({ length: 60 }, (_, seed) => scoreOf(900, seed));
  expect(intervals.filter(({ low, high }) => low <= truth && truth <= high).length).toBeGreaterThanOrEqual(52);
});

test("a perfect sealed score still has an interval, and groups widen it", () => {
  const lowOf = (group) => {
    const { evaluation } = contest("accuracy", { rows: 900, classes: 2, seed: 3, group });
    const perfect = copied({ ...evaluation, ...selectRows(evaluation.labels, sealedRows(evaluation.split)) });
    const { score, low, high } = scoreSealed(evaluation, perfect, chooseRule(evaluation, copied(evaluation)));
    expect([score, high]).toEqual([1, 1]);
    return low;
  };
  expect(lowOf(1)).toBeCloseTo(0.972, 2);
  expect(lowOf(10)).toBeLessThan(0.8);
});
