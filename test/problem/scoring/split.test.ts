import fc from "fast-check";
import { expect, test } from "vitest";
import { UserFault } from "../../../src/faults.ts";
import {
  ALWAYS,
  foldRows,
  makeEvaluation,
  makeSplit,
  SEALED,
  scoreAttempt,
  sealedRows,
  singleSplit,
} from "../../../src/problem/scoring/index.ts";
import { labelsOf, world } from "./synthetic.ts";

const USUAL = { sealed: 0.15, seed: 1 };
const ofSizes = (...sizes) =>
  labelsOf(
    sizes.flatMap((size, c) => Array(size).fill(c)),
    sizes.length,
  );

test("every part gets its share of every class, and the seed decides which rows", () => {
  const labels = ofSizes(900, 100);
  const split = makeSplit(labels, USUAL);
  const positives = (rows) => rows.filter((row) => labels.y[row] === 1).length;
  expect([sealedRows(split).length, positives(sealedRows(split))]).toEqual([150, 15]);
  for (let fold = 0; fold < 5; fold++) {
    const { train, valid } = foldRows(split, fold);
    expect([train.length, valid.length, positives(valid)]).toEqual([680, 170, 17]);
  }
  expect(split.warnings).toEqual([]);
  expect(makeSplit(labels, USUAL)).toEqual(split);
  expect(makeSplit(labels, { ...USUAL, seed: 2 }).fold).not.toEqual(split.fold);
  expect(sealedRows(makeSplit(labels, { ...USUAL, sealed: 0 }))).toHaveLength(0);
});

test("values are stratified by band", () => {
  const labels = labelsOf(
    Array.from({ length: 2000 }, (_, row) => (row * 7919) % 2000),
    0,
  );
  const split = makeSplit(labels, USUAL);
  for (let fold = 0; fold < 5; fold++) {
    const { valid } = foldRows(split, fold);
    expect(Math.abs(valid.reduce((sum, row) => sum + labels.y[row], 0) / valid.length - 1000)).toBeLessThan(10);
  }
});

test("rare classes are named and in every training set", () => {
  const split = makeSplit(ofSizes(200, 200, 50, 2, 1), USUAL);
  expect(split).toMatchObject({ folds: 5, rare: [3, 4], warnings: [expect.stringContaining('"name3", "name4"')] });
  for (let fold = 0; fold < 5; fold++) expect([...foldRows(split, fold).train.slice(-3)]).toEqual([450, 451, 452]);
});

test("groups of very different sizes still give even folds", () => {
  const { labels } = world({ rows: 3000, classes: 2, seed: 3 });
  const split = makeSplit({ ...labels, units: labels.units.map((row) => Math.sqrt(row)) }, USUAL);
  for (let fold = 0; fold < 5; fold++) expect(Math.abs(foldRows(split, fold).valid.length - 510)).toBeLessThan(30);
});

test("under an order, folds train on the past and the latest rows are sealed", () => {
  const { labels } = world({ rows: 1000, classes: 2, seed: 1 });
  const order = labels.units.map((row) => ((row * 7) % 1000) / 10);
  const split = makeSplit({ ...labels, order }, USUAL);
  const times = (rows) => Array.from(rows, (row) => order[row]);
  expect(split).toMatchObject({ folds: 5, forward: true });
  expect(Math.min(...times(sealedRows(split)))).toBe(85);
  for (let fold = 0; fold < 5; fold++) {
    const { train, valid } = foldRows(split, fold);
    expect(Math.max(...times(train)) + 1).toBe(Math.min(...times(valid)));
  }
  expect(makeSplit({ ...labels, order: labels.units.map((row) => row % 3) }, USUAL).folds).toBe(2);
  expect(() => makeSplit({ ...labels, order: new Int32Array(1000) }, USUAL)).toThrow(/--order/);
});

test("a single split keeps the sealed rows, the groups and the order, and still cross-fits its threshold", () => {
  const labels = ofSizes(900, 100);
  const five = makeSplit(labels, USUAL);
  const single = singleSplit(labels, five, 1);
  expect([foldRows(single, 0), sealedRows(single)]).toEqual([foldRows(five, 4), sealedRows(five)]);
  const evaluation = makeEvaluation(labels, single, "f1");
  const timid = evaluation.y.map((label) => 0.01 + 0.1 * label);
  expect(scoreAttempt(evaluation, timid)).toMatchObject({ score: 1, folds: [1, 1, 1, 1, 1] });

  const paired = {
    ...labels,
    units: labels.units.map((row) => row / 2),
    order: labels.units.map((row) => (row >> 1) % 50),
  };
  const forward = singleSplit(paired, makeSplit(paired, USUAL), 1);
  const { train, valid } = foldRows(forward, 0);
  expect(Math.max(...train.map((row) => paired.order[row]))).toBeLessThan(
    Math.min(...valid.map((row) => paired.order[row])),
  );
  expect(forward.fold.every((part, row) => part === forward.fold[row ^ 1])).toBe(true);

  const grouped = { ...labels, units: labels.units.map((row) => row % 12) };
  expect(singleSplit(grouped, makeSplit(grouped, USUAL), 1)).toBeUndefined();
});

test("a tiny table gets fewer folds, or a refusal with the cause", () => {
  const few = makeSplit(ofSizes(100, 3), USUAL);
  expect(few.warnings).toEqual([expect.stringContaining("3 folds"), expect.stringContaining("Nothing is sealed")]);
  expect(() => makeSplit(ofSizes(100, 1), USUAL)).toThrow(/"name1" is in only one/);
  expect(() => makeSplit(ofSizes(3, 3), USUAL)).toThrow(/6 labelled rows/);
  expect(() => makeSplit(labelsOf(Array(50).fill(2), 0), USUAL)).toThrow(/varied target/);
});

test("any table is refused or split with no unit on two sides and no empty fold", () => {
  const row = fc.record({ y: fc.nat(3), unit: fc.nat(60), time: fc.nat(30) });
  const table = fc.array(row, { maxLength: 150, size: "max" });
  let splits = 0;
  fc.assert(
    fc.property(
      table,
      fc.constantFrom(0, 4),
      fc.boolean(),
      fc.constantFrom(0, 0.15, 0.5),
      (rows, classes, ordered, sealed) => {
        const units = Int32Array.from(rows, ({ unit }) => unit);
        const order = ordered ? Int32Array.from(rows, ({ time }) => time) : null;
        const labels = labelsOf(
          rows.map(({ y }) => y),
          classes,
          { units, order },
        );
        let split: ReturnType<typeof makeSplit>;
        try {
          split = makeSplit(labels, { sealed, seed: 1 });
        } catch (error) {
          expect(error).toBeInstanceOf(UserFault);
          return;
        }
        splits++;
        expect(new Set(rows.map(({ unit }, i) => `${unit} ${split.fold[i]}`)).size).toBe(new Set(units).size);
        expect(rows.every(({ y }, i) => !split.rare.includes(y) || split.fold[i] === ALWAYS)).toBe(true);
        const evaluation = makeEvaluation(labels, split, classes ? "accuracy" : "rmse");
        for (let fold = 0; fold < split.folds; fold++) {
          const { train, valid } = foldRows(split, fold);
          expect(valid.length).toBeGreaterThan(0);
          expect(evaluation.rows.slice(evaluation.starts[fold], evaluation.starts[fold + 1])).toEqual(valid);
          expect(train.some((i) => split.fold[i] === fold || split.fold[i] === SEALED)).toBe(false);
        }
      },
    ),
    { seed: 1, numRuns: 300 },
  );
  expect(splits).toBeGreaterThan(150);
});
