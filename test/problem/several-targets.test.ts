import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadDataset } from "../../src/problem/index.ts";
import { builtIn } from "../../src/problem/metrics/catalog.ts";
import { cutColumns, joinColumns } from "../../src/problem/outputs/columns.ts";
import { standardError } from "../../src/problem/scoring/evaluation.ts";
import * as scoring from "../../src/problem/scoring/index.ts";
import { measureAttempt } from "../../src/problem/scoring/score.ts";
import { allRows, closing, csv, faultOf, file, noise, read } from "../data/table/support.ts";
import { scratch } from "../support/basics.ts";
import { chance, labelsOf, world } from "./scoring/synthetic.ts";

const of = (...targets) => ({ target: targets[0], targets });
/** `cells(i)` gives the columns a, b and c. */
const table = (cells, rows = 60) => csv("id,x,z,a,b,c", rows, (i) => [i, noise(i), noise(i + 500), ...cells(i)]);
const numbers = (i) => [noise(i + 100), 1000 * noise(i + 200), 1 + (i % 3)];
const labels = (i) => [i % 2, ["red", "green", "blue"][i % 3], i % 5 === 0 ? "yes" : "no"];
const oneHot = (i) => [0, 1, 2].map((k) => Number(i % 3 === k));
const names = ({ schema }) => schema.features.map(({ name }) => name);

async function submission(dataset, predicted, probabilities) {
  const path = join(scratch(), "submission.csv");
  await dataset.test.writeSubmission(path, {
    predicted: Float64Array.from(predicted),
    probabilities: probabilities && Float64Array.from(probabilities),
  });
  return readFileSync(path, "utf8");
}

describe("reading", () => {
  const oneRow = () => file("id,x,z\n900,0.5,0.5\n");

  test("no target is an input, and a few whole numbers beside a measure are numbers", async () => {
    const dataset = await read(table(numbers), of("a", "B", "c", "a"));
    expect(names(dataset)).toEqual(["x", "z"]);
    expect(dataset.schema).toMatchObject({ targets: ["a", "b", "c"], metric: "rmse" });
    expect(dataset.inferred).toContain('Targets "a", "b", "c": regression, scored by the mean of their rmse.');
  });

  test("labels share a metric and keep their own classes, in the sample's columns", async () => {
    const sample = file("id,c,b_blue,b_green,b_red,A\n900,no,0.3,0.3,0.3,0.5\n");
    const dataset = await read(table(labels), { ...of("a", "b", "c"), test: oneRow(), sample });
    expect([dataset.metric, dataset.output.width(0)]).toEqual(["f1_macro", 5]);
    expect(await submission(dataset, [0, 2, 1], [0.9, 0.1, 0.2, 0.3, 0.5, 0.4, 0.6])).toBe(
      "id,c,b_blue,b_green,b_red,A\n900,yes,0.2,0.3,0.5,0.1\n",
    );
    expect(await dataset.profile(allRows(dataset), "schema")).not.toMatch(/green|yes/);
  });

  test("columns with one 1 in each row are one class, unless the metric or --task says otherwise", async () => {
    const options = { ...of("c", "a", "b"), test: oneRow() };
    const ranked = await read(table(oneHot), { ...options, metric: "roc_auc" });
    expect([ranked.labels.several, ranked.labels.classes]).toEqual([undefined, ["a", "b", "c"]]);
    expect(await submission(ranked, [1], [0.2, 0.7, 0.1])).toBe("id,c,a,b\n900,0.1,0.2,0.7\n");
    const chosen = await read(table(oneHot), { ...options, metric: "accuracy", sample: file("id,a,b,c\n900,0,0,0\n") });
    expect(await submission(chosen, [1], [0.2, 0.7, 0.1])).toBe("id,a,b,c\n900,0,1,0\n");
    const named = await read(table(oneHot), { ...options, sample: file("id,fault\n900,a\n") });
    expect(await submission(named, [1], [0.2, 0.7, 0.1])).toBe("id,fault\n900,b\n");
    for (const apart of [{ metric: "f1" }, { metric: "rmse" }, { metric: "roc_auc", kind: "binary" }]) {
      expect((await read(table(oneHot), { ...options, ...apart })).labels.several).toHaveLength(3);
    }
    const twice = table((i) => (i === 7 ? [1, 1, 0] : oneHot(i)));
    expect((await read(twice, options)).labels.several).toHaveLength(3);
  });

  test("a column that gives away any target is left out", async () => {
    const leaky = table((i) => [noise(i + 100), noise(i + 200), 3 * noise(i + 200)], 200).replace(",z,", ",w,");
    const wide = leaky.replace(/^(.+)$/gm, (line, _, at) => (at ? `${line},1,2,3,4` : `${line},p,q,r,s`));
    const dataset = await read(wide, of("a", "b"));
    expect(names(dataset)).not.toContain("c");
    expect(dataset.warnings.join()).toContain('"c" (gives the target away)');
  });

  test("rows with some targets blank or no weight are left out, and the stored table is the same", async () => {
    const rows = table((i) => [i < 3 ? "" : i % 7 === 0 ? 1 : 0, i === 0 ? "" : i % 2, i % 10]);
    const dataset = await read(rows, { ...of("a", "b"), weight: "c" });
    expect(names(dataset)).toEqual(["x", "z"]);
    expect(dataset.labels.weights.slice(0, 8)).toEqual(Float64Array.of(3, 4, 5, 6, 7, 8, 9, 1));
    expect(dataset.warnings.join("\n")).toMatch(
      /1 row with a blank[\s\S]*2 rows with only some.*"a"[\s\S]*5 rows of weight 0/,
    );
    const folder = scratch();
    await dataset.save(folder);
    expect(closing(await loadDataset(folder)).labels).toEqual(dataset.labels);
    expect(names(await read(rows, { ...of("a", "b"), weight: "c", keep: ["c"] }))).toContain("c");
  });

  test("without a header, new rows may lack the targets and the weight", async () => {
    const rows = csv("", 60, (i) => [noise(i), noise(i + 100), 1 + (i % 2), noise(i + 200), noise(i + 300)]).slice(1);
    const dataset = await read(rows, { ...of("1", "4"), weight: "3", header: false, test: file("0.25,0.75\n") });
    expect([names(dataset), dataset.test.count]).toEqual([["2", "5"], 1]);
  });

  test.each([
    [(i) => [noise(i), i % 2, 1], of("a", "b"), /both numbers \("a"\) and classes \("b"\)/],
    [labels, { ...of("a", "b"), metric: "f1" }, /target "b", --metric f1 does not fit 3 classes/],
    [(i) => [i % 3, i % 4, 1], { ...of("a", "b"), metric: "map@2" }, /map@2 ranks the classes of one target/],
    [(i) => [noise(i), i % 4 ? "" : noise(i), 1], of("a", "b"), /45 rows with only some.*"b".* keep 15/],
    [numbers, { ...of("a", "b"), drop: ["b"] }, /"b" is the target/],
    [numbers, { ...of("a", "b"), weight: "b" }, /"b" is the target, so --weight/],
    [numbers, { ...of("a", "b"), sample: file("id,a\n1,0\n") }, /no column for the target "b"/],
    [(i) => [noise(i), 1, i - 2], { target: "a", weight: "c" }, /"c" is negative in 2 rows/],
    [(i) => [noise(i), 1, ["", "heavy"][i] ?? 1], { target: "a", weight: "c" }, /"c" is blank or no number in 2 rows/],
    [(i) => [noise(i), 1, 0], { target: "a", weight: "c" }, /"c" is 0 in every row/],
  ])("refusal %#", async (cells, options, message) => {
    expect(await faultOf(read(table(cells), options))).toMatch(message);
  });

  test("too many targets are refused", async () => {
    const many = Array.from({ length: 301 }, (_, j) => `t${j}`);
    const rows = csv(`x,${many}`, 2, (i) => [i, ...many.map(() => i)]);
    expect(await faultOf(read(rows, of(...many)))).toMatch(/301 targets are more than the 300/);
  });
});

describe("scoring", () => {
  /** Several worlds on the same rows, with one split. `attempt` takes each target's options. */
  function together(metric, classes, { rows = 1500, weights, scorer } = {}) {
    const worlds = classes.map((count, j) => world({ rows, classes: count, seed: j + 1 }));
    const several = worlds.map(({ labels }, j) => ({ name: `t${j}`, ...labels }));
    const labels = { ...worlds[0].labels, several, weights };
    const split = scoring.makeSplit(labels, { sealed: 0.15, seed: 1 });
    const evaluation = scoring.makeEvaluation(labels, split, metric, scorer);
    const alone = worlds.map((one) => scoring.makeEvaluation({ ...one.labels, weights }, split, metric));
    const attempt = (rows, how = []) => worlds.map(({ model }, j) => model(rows, how[j]));
    return { evaluation, alone, attempt, joined: (parts, count = evaluation.rows.length) => joinColumns(parts, count) };
  }

  test.each([
    ["rmsle", [0, 0]],
    ["roc_auc", [2, 4, 2]],
    ["f1_macro", [3, 2]],
  ])("%s is the mean of the targets' weighted scores, each under its own rule", (metric, classes) => {
    const weights = Float64Array.from({ length: 1500 }, (_, i) => 1 + (i % 4));
    const { evaluation, alone, attempt, joined } = together(metric, classes, { weights });
    const parts = attempt(evaluation.rows, [{ tilt: 1 }]);
    const each = parts.map((part, j) => measureAttempt(alone[j], part));
    const { score, influence } = measureAttempt(evaluation, joined(parts));
    const mean = (pick) => each.reduce((total, one) => total + pick(one) / each.length, 0);
    expect(score).toBeCloseTo(
      mean((one) => one.score),
      3,
    );
    expect(standardError(evaluation, influence)).toBeCloseTo(
      standardError(
        evaluation,
        influence.map((_, i) => mean((one) => one.influence[i])),
      ),
      3,
    );
    expect(scoring.chooseRule(evaluation, joined(parts)).rules.map(({ kind }) => kind)).toEqual(
      parts.map((part, j) => scoring.chooseRule(alone[j], part).kind),
    );
  });

  test("the blend minds a target of small numbers as much as one of large", () => {
    const { normal } = chance(1);
    const several = [1, 1e4].map((scale, j) => ({
      name: `t${j}`,
      ...labelsOf(
        Array.from({ length: 1000 }, () => scale * normal()),
        0,
      ),
    }));
    const labels = { ...several[0], several };
    const evaluation = scoring.makeEvaluation(labels, scoring.makeSplit(labels, { sealed: 0, seed: 1 }), "r2");
    const entrant = (attempt, errors) => {
      const columns = several.map(({ y }, j) => Array.from(evaluation.rows, (row) => y[row] + errors[j] * normal()));
      return { attempt, predictions: joinColumns(columns, 1000) };
    };
    const { members } = scoring.blend(evaluation, [entrant(1, [0.1, 5000]), entrant(2, [0.5, 1000])]);
    for (const { weight } of members) expect(Math.abs(weight - 0.5)).toBeLessThan(0.1);
  });

  test("heavy rows decide the blend and the sealed score", () => {
    const y = Array.from({ length: 1000 }, (_, row) => noise(row));
    const labels = labelsOf(y, 0, { weights: Float64Array.from(y, (_, row) => (row % 4 ? 1 : 1000)) });
    const evaluation = scoring.makeEvaluation(labels, scoring.makeSplit(labels, { sealed: 0.2, seed: 1 }), "rmse");
    const missing = (rows, heavy) => Float64Array.from(rows, (row) => y[row] + Number(heavy === (row % 4 === 0)));
    const entrants = [true, false].map((heavy, attempt) => ({ attempt, predictions: missing(evaluation.rows, heavy) }));
    expect(scoring.blend(evaluation, entrants).members).toEqual([{ attempt: 1, weight: 1 }]);
    const sealed = missing(scoring.sealedRows(evaluation.split), false);
    expect(scoring.scoreSealed(evaluation, sealed, { kind: "value", floor: null }).high).toBeLessThan(0.1);
  });

  test("the guard passes an honest attempt, and stops one that copied the folds' labels", () => {
    const { evaluation, alone, attempt, joined } = together("roc_auc", [2, 2]);
    const held = scoring.sealedRows(evaluation.split);
    const trips = (oof) =>
      scoring.tripsGuard(
        scoring.sealedGap(evaluation, joined(oof), joined(attempt(held, [{ blur: 2 }, { blur: 2 }]), held.length)),
        [],
      );
    expect(
      trips(
        attempt(evaluation.rows, [
          { blur: 2, seed: 5 },
          { blur: 2, seed: 5 },
        ]),
      ),
    ).toBe(false);
    expect(trips(alone.map(({ y }) => y))).toBe(true);
  });

  test("a scorer of all targets is always given all, also while one target's rule is chosen", () => {
    const shapes = new Set();
    const measure = (y, given, _, rows) => {
      shapes.add([y.length / rows.index.length, given.length / rows.index.length].join());
      const right = Float64Array.from(rows.index, (_, i) =>
        Number(y[2 * i] === given[2 * i] && y[2 * i + 1] === given[2 * i + 1]),
      );
      return builtIn("accuracy").measure(
        right,
        right.map(() => 1),
        1,
      );
    };
    const scorer = { ...builtIn("accuracy"), joint: true, tuneRule: "score", measure };
    const { evaluation, alone, attempt, joined } = together("accuracy", [2, 3], { rows: 400, scorer });
    const parts = attempt(evaluation.rows);
    const { score } = scoring.scoreAttempt(evaluation, joined(parts));
    expect([...shapes]).toEqual(["2,2"]);
    expect(score).toBeLessThan(Math.min(...parts.map((part, j) => scoring.scoreAttempt(alone[j], part).score)));
  });

  test("every part of the split gets its share of each target's rare class", () => {
    const several = [0, 1, 2].map((j) => ({
      name: `t${j}`,
      ...labelsOf(
        Array.from({ length: 600 }, (_, row) => Number(row % 75 === j)),
        2,
      ),
    }));
    const { fold } = scoring.makeSplit({ ...several[0], several }, { sealed: 0.15, seed: 3 });
    for (const { y } of several) expect(new Set(fold.filter((_, row) => y[row] === 1)).size).toBe(6);
  });

  test("columns that are joined can be cut apart again", () => {
    const blocks = [[1, 2], [3, 4, 5, 6, 7, 8], []].map((values) => Float64Array.from(values));
    const joined = joinColumns(blocks, 2);
    expect([...joined]).toEqual([1, 3, 4, 5, 2, 6, 7, 8]);
    expect(blocks.map((_, j) => cutColumns(joined, [1, 3, 0], j))).toEqual(blocks);
  });
});
