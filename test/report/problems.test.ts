// The other kinds of problem are in problems.slow.test.ts.
import { expect, test } from "vitest";
import { sum } from "../../src/arrays.ts";
import { expectSameInNotebook, shortRun, table } from "./views.ts";

test("several weighted targets, of two and three classes, each get a score, a matrix and the notebook's answers", async () => {
  const row = (id, draw) => ({
    ...{ id, a: draw("a").toFixed(3), b: draw("b").toFixed(3), w: 1 + Math.floor(4 * draw("w")) },
    size: ["small", "medium", "large"][Math.floor(2 * draw("a") + draw("x"))],
    sold: draw("b") + draw("z") > 1 ? "yes" : "no",
  });
  const flags = ["--target", "size", "--target", "sold", "--weight", "w", "--metric", "roc_auc", "--test", "test.csv"];
  const run = await shortRun({ "train.csv": table(300, row), "test.csv": table(20, row, 300) }, "train.csv", ...flags);
  const { targets } = run.insights;
  const { score, rows } = run.summary().sealed;
  expect(targets).toMatchObject([
    { name: "size", confusion: { length: 3 }, curves: { length: 3 } },
    { name: "sold", confusion: { length: 2 }, curves: [{ label: "yes" }] },
  ]);
  expect(targets.map(({ confusion }) => sum(confusion.flat()))).toEqual([rows, rows]);
  expect((targets[0].score + targets[1].score) / 2).toBeCloseTo(score, 9);
  expect(run.report).toContain("Predict size, sold from train.csv · mean roc_auc weighted by w, higher is better");
  expect(run.report).toContain(`Score by targetsize${targets[0].score.toFixed(4)}sold${targets[1].score.toFixed(4)}`);
  expect(run.report).toContain(`the mean of 2 targets${score.toFixed(4)}`);
  expect(run.report).toContain(`By target: size ${targets[0].score.toFixed(4)}, sold`);
  expect(run.report).toContain("Confusion matrix: sold");
  await expectSameInNotebook(run, 20);
});
