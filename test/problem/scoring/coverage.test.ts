import { expect, test } from "vitest";
import { joinColumns } from "../../../src/problem/outputs/columns.ts";
import {
  chooseRule,
  makeEvaluation,
  makeSplit,
  SEALED,
  scoreRows,
  scoreSealed,
  sealedRows,
} from "../../../src/problem/scoring/index.ts";
import { chance, labelsOf } from "./synthetic.ts";

const [POPULATION, HELD, DRAWS] = [8000, 200, 200];

/** Targets that err on the same rows. `shifts` make a label rare, and `spread` makes the weights uneven. */
function population(classes, shifts, spread) {
  const { normal } = chance(1);
  const draw = (value = normal) => Float64Array.from({ length: POPULATION }, value);
  const shared = draw();
  const targets = shifts.map((shift, j) => {
    const signal = draw(() => 2 * normal() + shift);
    const level = signal.map((value, row) => value + shared[row] + normal());
    const y = classes ? level.map((value) => Number(value > 0)) : level;
    const predicted = classes ? signal.map((value) => 1 / (1 + Math.exp(-1.2 * value))) : signal;
    return { name: `t${j}`, ...labelsOf(y, classes), predicted };
  });
  const weights = spread ? draw(() => Math.exp(spread * normal())) : undefined;
  return { targets, labels: { ...targets[0], several: shifts.length > 1 ? targets : undefined, weights } };
}

const CASES = [
  ["rmse", 0, [0, 0, 0], 0],
  ["rmse", 0, [0], 1],
  ["r2", 0, [0, 0], 1],
  ["log_loss", 2, [0, -3, -5], 0],
  ["accuracy", 2, [0], 1],
  ["accuracy", 2, [-4], 1.5],
  ["roc_auc", 2, [0, -1, -2], 1],
  ["roc_auc", 2, [0, -4, -5, -6], 0],
  ["f1", 2, [0, -1, -2], 1],
  ["f1", 2, [0, -4, -5, -6], 0],
  ["f1_macro", 2, [0, -4, -5, -6], 0],
];

test.each(CASES)("the interval holds the true %s (%i classes, shifts %j, weights %d)", (metric, classes, ...how) => {
  const { targets, labels } = population(classes, ...how);
  const predict = (rows) =>
    joinColumns(
      targets.map(({ predicted }) => Array.from(rows, (row) => predicted[row])),
      rows.length,
    );
  const split = { fold: Int8Array.from(labels.y, (_, row) => row % 5), folds: 5, rare: [] };
  const evaluation = makeEvaluation(labels, split, metric);
  const rule = chooseRule(evaluation, predict(evaluation.rows));
  const truth = scoreRows(evaluation, evaluation.rows, predict(evaluation.rows), rule);
  const { uniform } = chance(2);
  let held = 0;
  for (let draw = 0; draw < DRAWS; draw++) {
    const rows = Int32Array.from(
      new Set(Array.from({ length: HELD }, () => Math.floor(uniform() * POPULATION))),
    ).sort();
    const fold = new Int8Array(POPULATION);
    for (const row of rows) fold[row] = SEALED;
    const { low, high } = scoreSealed({ ...evaluation, split: { ...split, fold } }, predict(rows), rule);
    held += Number(low <= truth && truth <= high);
  }
  expect(held / DRAWS).toBeGreaterThan(0.9);
});

test("where a few large errors rule the score, the folds show how far off the sealed rows may be", () => {
  const { uniform, normal } = chance(3);
  const truth = Math.sqrt(0.99 + 0.01 * 8 ** 2);
  const held = { alone: 0, withFolds: 0 };
  for (let seed = 0; seed < DRAWS; seed++) {
    const y = Array.from({ length: 1200 }, () => (uniform() < 0.01 ? 8 : 1) * normal());
    const labels = labelsOf(y, 0);
    const evaluation = makeEvaluation(
      labels,
      makeSplit({ ...labels, y: labels.y.map(normal) }, { sealed: 0.15, seed }),
      "rmse",
    );
    const [sealed, oof] = [sealedRows(evaluation.split), evaluation.rows].map(({ length }) => new Float64Array(length));
    for (const [how, folds] of Object.entries({ alone: undefined, withFolds: oof })) {
      const { low, high } = scoreSealed(evaluation, sealed, { kind: "value", floor: null }, [], folds);
      held[how] += Number(low <= truth && truth <= high) / DRAWS;
    }
  }
  expect(held.alone).toBeLessThan(0.85);
  expect(held.withFolds).toBeGreaterThan(0.9);
});
