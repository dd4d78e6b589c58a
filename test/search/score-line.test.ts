import fc from "fast-check";
import { expect, test } from "vitest";
import { readScore } from "../../src/search/score-line.ts";
import cases from "../cases/score-lines.json" with { type: "json" };

test.each(cases)("$name", ({ metric, output, score }) => {
  expect(readScore(output, metric)).toEqual(score === null ? { problem: expect.any(String) } : { score, metric });
});

test.each([
  ["F1_SCORE: 0,83", "not one finite number"],
  ["F1_SCORE: 0.5\nF1_SCORE: nan", "not one finite number"],
  ["Training F1 score: 0.99", "without printing"],
  ["F1_SCORE: 83", "between 0 and 1"],
])("%s is no score", (output, why) => {
  expect(readScore(output, "f1").problem).toContain(why);
});

test("where the metric is open, the last score line names it", () => {
  expect(readScore("F1_SCORE: 0.5\nF1_MACRO_SCORE: 0.4", undefined)).toEqual({ score: 0.4, metric: "f1_macro" });
  expect(readScore("RMSE_SCORE: 12\nr2 score: 0.9", undefined)).toEqual({ score: 12, metric: "rmse" });
  expect(readScore("LIFT_SCORE: 3", undefined).problem).toContain("for one of f1, f1_macro");
});

test("a number with thousands marks is not read as its first digits", () => {
  expect(readScore("RMSE_SCORE: 24,310.5", "rmse").problem).toContain("24,310.5");
});

test("the printed score is found in any other output", () => {
  const property = fc.property(
    fc.double({ min: 0, max: 1, noNaN: true }),
    fc.string(),
    fc.string(),
    (score, before, after) => {
      expect(readScore(`${before}\nF1_SCORE: ${score}\n${after}`, "f1")).toEqual({ score, metric: "f1" });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
