import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { loadDataset } from "../../src/problem/index.ts";
import { MetricFile } from "../../src/problem/metrics/user-file.ts";
import { chooseRule, compare, makeEvaluation, scoreAttempt } from "../../src/problem/scoring/index.ts";
import { weakest } from "../../src/problem/scoring/weakest.ts";
import { closing, csv, faultOf, file, noise, read } from "../data/table/support.ts";
import { scratch } from "../support/basics.ts";
import { PYTHON } from "../support/plain.ts";

const ROWS = 1500;
const isHoliday = (row) => row % 7 === 0;
const table = (label) => csv("x,holiday,y", ROWS, (i) => [noise(i), isHoliday(i), label(noise(i), noise(i + ROWS))]);
const SALES = table((x, luck) => Math.round(1000 * x + 400 * luck ** 2));
const source = (score, { higher = "False", top = "" } = {}) =>
  `import numpy as np\nGREATER_IS_BETTER = ${higher}\n${top}\ndef score(y_true, y_pred, rows):\n    ${score}\n`;
const WEIGHTED = source('return np.average(abs(y_true - y_pred), weights=np.where(rows["holiday"], 5, 1))');

async function judged(content, path, options) {
  const metricFile = closing(MetricFile.open(path, PYTHON));
  return read(content, { metric: metricFile.name, custom: metricFile.declared, metricFile, ...options });
}
const own = (content, text, options) => judged(content, file(text, "mine.py"), options);
const evaluate = ({ labels, splitter, metric, scorer }) =>
  makeEvaluation(labels, splitter({ sealed: 0.15, seed: 1 }), metric, scorer);
const guess = ({ y, rows }, error) => y.map((truth, i) => truth + error * (noise(7 * rows[i] + error) - 0.5));

test("a weighted error gives the score and about the noise of the built-in one, also after the file is edited", async () => {
  const path = file(WEIGHTED, "mine.py");
  const first = await judged(SALES, path);
  expect(first.schema.custom).toMatchObject({ better: "lower", loss: "absolute", lopsided: false, min: 0 });
  expect(first.labels.weights[0] / first.labels.weights[1]).toBeCloseTo(5);
  const folder = join(scratch(), "table");
  await first.save(folder);
  writeFileSync(path, "raise SystemExit");

  const dataset = closing(await loadDataset(folder));
  const theirs = evaluate(dataset);
  const weights = dataset.labels.y.map((_, row) => (isHoliday(row) ? 5 : 1));
  const ours = makeEvaluation({ ...dataset.labels, weights }, theirs.split, "mae");
  const [sharp, blurred] = [guess(ours, 100), guess(ours, 130)];
  expect(scoreAttempt(theirs, sharp).score).toBeCloseTo(scoreAttempt(ours, sharp).score, 9);
  const [found, known] = [theirs, ours].map((evaluation) => compare(evaluation, sharp, blurred));
  expect(found.verdict).toBe("gain");
  expect(Math.abs(Math.log(found.noise / known.noise))).toBeLessThan(0.25);
});

test("a cost in the file's own labels moves the threshold to where theory has it", async () => {
  const cost = source(
    'return 4 * ((y_true == "yes") & (y_pred == "no")).sum() + ((y_true == "no") & (y_pred == "yes")).sum()',
  );
  const dataset = await own(
    table((x, luck) => (luck < x ? "yes" : "no")),
    cost,
  );
  expect(dataset.schema.custom).toMatchObject({ reads: "classes", loss: "log", total: true });
  expect(dataset.warnings.join()).toContain("adds up over the rows");
  const evaluation = evaluate(dataset);
  const { threshold } = chooseRule(evaluation, Float64Array.from(evaluation.rows, noise));
  expect(Math.abs(threshold - 1 / 5)).toBeLessThan(0.07);
});

test("probabilities come with class numbers, and a failure on some predictions is no score", async () => {
  const brier = source("assert y_pred.min() >= 0; print('chatter'); return 1 - np.mean((y_true - y_pred) ** 2)", {
    higher: "True",
    top: "NEEDS_PROBABILITIES = True",
  });
  const evaluation = evaluate(
    await own(
      table((x) => (x > 0.7 ? "bad" : "good")),
      brier,
    ),
  );
  expect(evaluation.scorer).toMatchObject({ better: "higher", max: 1 });
  expect(
    scoreAttempt(
      evaluation,
      evaluation.y.map((label) => (label ? 0.9 : 0.1)),
    ).score,
  ).toBeCloseTo(0.99);
  expect(
    scoreAttempt(
      evaluation,
      evaluation.y.map(() => -1),
    ).score,
  ).toBeNaN();
});

test.each([
  ["np.sqrt(np.mean((np.log1p(y_true) - np.log1p(y_pred)) ** 2))", SALES, { loss: "squared_log", lopsided: false }],
  ["np.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true)).mean()", SALES, { lopsided: true }],
  ["abs(y_true - y_pred).mean()", table((x, luck) => 3 + Math.floor(3 * x + 2 * luck)), { loss: "ordinal" }],
])("the models learn what suits %s", async (score, content, facts) => {
  expect((await own(content, source(`return ${score}`))).schema.custom).toMatchObject(facts);
});

test.each([
  ["def score(y_true, y_pred): return 1", /does not set GREATER_IS_BETTER/],
  [source('return rows["week"].sum()'), /mine.py raised KeyError at line 5: 'week'.\n.*--keep/],
  [source("return y_true - y_pred"), /returned array.*not one finite number/],
  [source("return abs(y_true - y_pred).mean()", { higher: "True" }), /wrong way round/],
  [source("import os; os._exit(1)"), /ended Python/],
])("a file that cannot score is refused with the cause (%#)", async (text, cause) => {
  expect(await faultOf(own(SALES, text))).toMatch(cause);
});

test("rows has numbers where the file has, also in a forecast's series key and in padded codes", async () => {
  const day = (i) => new Date(Date.UTC(2024, 0, 1 + Math.floor(i / 12))).toISOString().slice(0, 10);
  const content = csv("day,store,zone,y", 1200, (i) => [day(i), i % 12, `0${i % 3}`, 100 + 50 * noise(i)]);
  const weights = 'np.where(rows["store"] == 1, 5, 1) * np.where(rows["zone"] == 2, 3, 1)';
  const metric = source(`return np.average(abs(y_true - y_pred), weights=${weights})`);
  const evaluation = evaluate(await own(content, metric, { order: "day", series: ["store"], horizon: 7 }));
  const missed = evaluation.y.map((truth, i) => truth + (evaluation.rows[i] % 12 === 1 ? 1 : 0));
  expect(scoreAttempt(evaluation, missed).score).toBeCloseTo(5 / (5 + 4 * 3 + 7));
});

test("many targets share one rule, so the calls do not grow with their number", async () => {
  const targets = Array.from({ length: 30 }, (_, j) => `y${j}`);
  const chance = (row, j) => noise(row * 30 + j);
  const row = (i) => [noise(-i), ...targets.map((_, j) => Number(noise(1e6 + i * 30 + j) < chance(i, j)))];
  const cost = source("return (4 * (y_true > y_pred) + (y_true < y_pred)).mean()");
  const dataset = await own(csv(`x,${targets}`, 300, row), cost, { target: "y0", targets });
  const measure = vi.spyOn(dataset.scorer, "measure");
  const evaluation = evaluate(dataset);
  const oof = Float64Array.from([...evaluation.rows].flatMap((i) => targets.map((_, j) => chance(i, j))));
  // Theory has the threshold at 1 / 5, and the cost there at 0.4.
  expect(scoreAttempt(evaluation, oof).score).toBeCloseTo(0.4, 1);
  for (const { threshold } of chooseRule(evaluation, oof).rules) expect(threshold).toBeCloseTo(0.2, 1);
  expect(weakest(evaluation, oof, [], "samples")).toHaveLength(3);
  expect(measure.mock.calls.length).toBeLessThan(1000);
});
