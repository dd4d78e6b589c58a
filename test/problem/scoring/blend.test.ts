import { expect, test } from "vitest";
import { blend, cannotHelp, compare, mix, scoreAttempt } from "../../../src/problem/scoring/index.ts";
import { CASES, contest } from "./synthetic.ts";

const entered = (...all) => all.map((predictions, i) => ({ attempt: i + 1, predictions }));

test.each(CASES)("a blend for %s with %i classes beats its members and shuns noise", (metric, classes) => {
  const { evaluation, attempt } = contest(metric, { rows: 3000, classes, seed: 1 });
  const entrants = entered(...[0.8, 0.8, 0.8, 30].map((blur, seed) => attempt({ blur, seed }).oof));
  const { members, predictions } = blend(evaluation, entrants);
  expect(
    members
      .slice(0, 3)
      .map((member) => member.attempt)
      .sort(),
  ).toEqual([1, 2, 3]);
  expect(members.reduce((sum, { weight }) => sum + weight, 0)).toBeCloseTo(1);
  expect(compare(evaluation, predictions, entrants[0].predictions).difference).toBeGreaterThan(0);
  expect(mix(members.map((member) => ({ ...entrants[member.attempt - 1], ...member })))).toEqual(predictions);
  expect(blend(evaluation, entrants, { most: 2 }).members).toHaveLength(2);
});

test("a copy of a member adds nothing", () => {
  const { evaluation, attempt } = contest("rmse", { rows: 500, classes: 0, seed: 2 });
  expect(blend(evaluation, entered(attempt().oof, attempt().oof)).members).toEqual([{ attempt: 1, weight: 1 }]);
});

test("a badly calibrated attempt that clearly wins on the metric is not blended away", () => {
  const { evaluation, attempt } = contest("roc_auc", { rows: 3000, classes: 2, seed: 3 });
  const [calibrated, tilted] = [attempt({ blur: 1 }).oof, attempt({ blur: 0, tilt: 9 }).oof];
  expect(scoreAttempt(evaluation, tilted).loss).toBeGreaterThan(scoreAttempt(evaluation, calibrated).loss);
  expect(blend(evaluation, entered(calibrated, tilted)).members).toEqual([{ attempt: 2, weight: 1 }]);
});

test.each([
  ["f1", 2],
  ["f1_macro", 4],
  ["rmse", 0],
])("the first folds stop a hopeless attempt under %s, and no useful one", (metric, classes) => {
  const { evaluation, attempt } = contest(metric, { rows: 5000, classes, seed: 4 });
  const best = attempt({ blur: 0.3 }).oof;
  const hopeless = (oof, folds) =>
    cannotHelp(evaluation, oof.subarray(0, evaluation.starts[folds] * evaluation.width), best);
  for (const folds of [1, 2]) {
    expect(hopeless(best.slice().reverse(), folds)).toBe(true);
    expect(hopeless(attempt({ blur: 0.4, seed: 2 }).oof, folds)).toBe(false);
    if (classes) expect(hopeless(attempt({ blur: 0.3, tilt: 1 }).oof, folds)).toBe(false);
  }
});

test("entrants that the rows cannot tell apart share the weight, which holds up better on new rows", () => {
  let gained = 0;
  for (let seed = 1; seed <= 10; seed++) {
    const { evaluation, attempt } = contest("log_loss", { rows: 300, classes: 2, seed });
    const alike = Array.from({ length: 30 }, (_, own) => attempt({ blur: 0.5, seed: own }).oof);
    const { members } = blend(evaluation, entered(...alike));
    expect(members.length).toBeLessThanOrEqual(16);
    // Their noise is independent, so the blend's is the sum of the squared weights.
    gained += 1 / members.reduce((sum, { weight }) => sum + weight ** 2, 0) / 10;
  }
  expect(gained).toBeGreaterThan(5);
});
