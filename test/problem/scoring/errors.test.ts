import { expect, test } from "vitest";
import { calibration, classResults, worstRows } from "../../../src/problem/scoring/errors.ts";
import { contest } from "./synthetic.ts";

/** An evaluation whose first rows have these labels. */
function labelled(metric, classes, y) {
  const { evaluation } = contest(metric, { rows: 200, classes, seed: 1 });
  evaluation.labels.y.set(y);
  return [evaluation, Int32Array.from(y.keys())] as const;
}

test("the worst rows are the wrong ones that gave the truth the least chance, or are furthest off", () => {
  const two = labelled("accuracy", 2, [1, 0, 0, 1]);
  expect(worstRows(...two, Float64Array.of(0.25, 0.875, 0.125, 0.5), Float64Array.of(0, 1, 0, 1), 9)).toEqual([
    { row: 1, truth: 0, answer: 1, chance: 0.125 },
    { row: 0, truth: 1, answer: 0, chance: 0.25 },
  ]);
  const values = Float64Array.of(2, -5, 3);
  expect(worstRows(...labelled("rmse", 0, [1, 2, 3]), values, values, 1)).toEqual([{ row: 1, truth: 2, answer: -5 }]);
});

test("classes are listed worst first, and one that is never predicted has no precision", () => {
  expect(classResults(...labelled("accuracy", 4, [0, 0, 1, 2]), Float64Array.of(0, 0, 0, 2))).toEqual([
    { index: 1, rows: 1, recall: 0, precision: null, f1: 0 },
    { index: 0, rows: 2, recall: 1, precision: 2 / 3, f1: 0.8 },
    { index: 2, rows: 1, recall: 1, precision: 1, f1: 1 },
  ]);
});

test("calibration keeps equal predictions in one bin, whatever their order", () => {
  const y = Array.from({ length: 100 }, (_, i) => Number(i >= 45 && i < 90));
  const predictions = Float64Array.from(y, (_, i) => (i < 60 ? 0.25 : 0.5));
  expect(calibration(...labelled("accuracy", 2, y), predictions)).toEqual([
    { predicted: 0.25, actual: 0.25, rows: 60 },
    { predicted: 0.5, actual: 0.75, rows: 40 },
  ]);
});
