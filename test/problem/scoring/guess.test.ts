import { expect, test } from "vitest";
import { makeEvaluation } from "../../../src/problem/scoring/evaluation.ts";
import { scoreGuess } from "../../../src/problem/scoring/guess.ts";
import { SEALED } from "../../../src/problem/scoring/split.ts";

/** The guess is chosen on `values`, and scored on `fresh`. */
function guess(metric, kind, classes, values, fresh = values) {
  const y = Float64Array.from([...values, ...fresh]);
  const labels = { kind, classes, y, units: Int32Array.from(y.keys()), order: null };
  const fold = Int8Array.from(y.keys(), (row) => (row < values.length ? 0 : SEALED));
  const evaluation = makeEvaluation(labels, { fold, folds: 1, rare: [] }, metric);
  return scoreGuess(
    evaluation,
    Int32Array.from(fresh.keys(), (i) => values.length + i),
  );
}

test("the guess is the best single answer for the metric, chosen without the rows that score it", () => {
  const two = (metric, fresh?) => guess(metric, "binary", ["no", "yes"], [0, 0, 0, 1], fresh);
  expect(two("accuracy")).toEqual({ answer: "no", score: 0.75 });
  expect(two("accuracy", [1, 1])).toEqual({ answer: "no", score: 0 });
  expect(two("f1")).toEqual({ answer: "yes", score: expect.closeTo(0.4) });
  expect(two("roc_auc")).toEqual({ score: 0.5 });
  expect(two("log_loss").score).toBeCloseTo(-0.75 * Math.log(0.75) - 0.25 * Math.log(0.25));
  expect(guess("mae", "regression", [], [1, 2, 9])).toEqual({ answer: 2, score: expect.closeTo(8 / 3) });
  expect(guess("rmse", "regression", [], [1, 2, 9]).answer).toBe(4);
});
