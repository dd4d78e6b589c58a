import { expect, test } from "vitest";
import { planImportance } from "../../src/deliver/importance.ts";

const table = (columns, width) => ({
  dataset: { inputs: { length: columns } },
  evaluation: { width, labels: { y: { length: 900 } }, split: { folds: 5 } },
});

test("importances take the time that a run has left, beyond their share of its budget", () => {
  const slow = { fit: 4 };
  expect(planImportance(table(10, 1), slow, 60)).toBeUndefined();
  expect(planImportance(table(10, 1), slow, 60, 40)).toMatchObject({ share: 1, seconds: 10 });
});

test("a wide table with many classes gets them on the fewest rows", () => {
  expect(planImportance(table(500, 30), { fit: 1 }, 3600)).toMatchObject({ rows: { fewest: 100, most: 100 } });
});
