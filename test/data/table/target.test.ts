import { expect, test } from "vitest";
import { csv, faultOf, featuresOf, noise, read } from "./support.ts";

const labelled = (labels, options, count = 60) =>
  read(
    csv("x,y", count, (i) => [noise(i), labels[i % labels.length]]),
    options,
  );

test.each([
  [["True", "False"], "True"],
  [["1", "-1"], "1"],
  [["2", "1"], "2"],
  [["yes", "yes", "no"], "yes"],
  [["ham", "ham", "bad"], "bad"],
  [["churn", "churn", "no churn"], "churn"],
])("of %j the positive class is %s", async (labels, positive) => {
  const { labels: read, inferred, metric } = await labelled(labels);
  expect([read.kind, read.classes[1], read.y[0], metric]).toEqual([
    "binary",
    positive,
    Number(labels[0] === positive),
    "f1",
  ]);
  expect(inferred).toContain(`positive class "${positive}"`);
});

test("--positive overrules, up to case", async () => {
  expect((await labelled(["Yes", "No"], { positive: "no" })).labels.classes).toEqual(["Yes", "No"]);
});

test("NA is a class among regions, and a blank among numbers or yes and no", async () => {
  expect((await labelled(["EU", "NA", "APAC"])).labels.classes).toEqual(["APAC", "EU", "NA"]);
  expect((await labelled(["0", "NA", "1"])).labels.y).toHaveLength(40);
  expect((await labelled(["yes", "NA", "no"])).labels.y).toHaveLength(40);
});

test("spellings of one class are merged", async () => {
  expect((await labelled(["1", "1", "1.0", "0"])).labels.classes).toEqual(["0", "1"]);
  expect((await labelled(["Yes", "Yes", "yes", "No"])).labels.classes).toEqual(["No", "Yes"]);
  expect((await labelled(["Cat", "Cat", "CAT", "dog"])).labels.classes).toContain("Cat");
  expect((await labelled(["Cat", "Cat", "CAT", "dog"])).labels.kind).toBe("binary");
  expect((await labelled(["a", "A", "b"])).labels.classes).toEqual(["A", "a", "b"]);
});

test("rows with a blank target are left out and counted", async () => {
  const dataset = await read(csv("x,y", 30, (i) => [i, i < 3 ? " " : i % 2]));
  expect(dataset.warnings.join()).toMatch(/Left out 3 rows/);
  expect([...dataset.labels.y.slice(0, 2)]).toEqual([1, 0]);
  expect(await featuresOf(dataset, Int32Array.of(26, 0, 0))).toEqual({ x: [29, 3, 3] });
  expect(await featuresOf(dataset, Int32Array.of(1, 5))).toEqual({ x: [4, 8] });
  expect(await featuresOf(dataset, Int32Array.of())).toEqual({ x: [] });
});

test("rare classes are kept and named", async () => {
  const labels = [200, 200, 50, 2, 1].flatMap((size, i) => Array(size).fill("abcde"[i]));
  const dataset = await labelled(labels, {}, labels.length);
  expect(dataset.labels.classes).toHaveLength(5);
  expect(dataset.warnings.join()).toContain('"d" (2 rows), "e" (1 row)');
});

test("grades are classes unless a metric or task says otherwise", async () => {
  const grades = ["10", "3", "4"];
  expect((await labelled(grades)).labels).toMatchObject({ kind: "multiclass", classes: ["3", "4", "10"] });
  expect((await labelled(grades, { metric: "rmse" })).labels.y[0]).toBe(10);
  expect((await labelled(grades, { kind: "regression" })).metric).toBe("rmse");
  expect((await labelled(["0.5", "1.5", "7.25"])).labels.kind).toBe("regression");
  expect((await labelled(["0.5", "1.5", "7.25"], { metric: "f1_macro" })).labels.kind).toBe("multiclass");
});

test("ages are a number, however few of them there are, and so is what the goal scores as one", async () => {
  expect((await labelled([18, 24, 29, 35, 41, 47, 52, 58, 64, 70])).labels.kind).toBe("regression");
  expect((await labelled([1, 2, 3, 4], { goal: "Lowest mean absolute error" })).metric).toBe("mae");
});

test("numbers with bounds among them are neither dropped nor made classes unasked", async () => {
  const measures = (count, step) => Array.from({ length: count }, (_, i) => (i % step === 3 ? ">1000" : i * 7.5));
  for (const labels of [measures(100, 100), measures(100, 4), [1, 2, 3, 4, 5, 6, 7, ">1000"]]) {
    expect(await faultOf(labelled(labels, {}, 400))).toMatch(/holds ">1000".*--task multiclass/);
  }
  expect((await labelled(measures(20, 4), { kind: "multiclass" })).labels.classes).toContain(">1000");
  expect((await labelled(["0", "1", "2", "3+"])).labels.kind).toBe("multiclass");
  const late = Array.from({ length: 6000 }, (_, i) => (i === 0 ? "<0.1" : (i % 2500) + 0.5));
  expect(await faultOf(labelled(late, {}, 6000))).toContain('"<0.1"');
});

test("a name matches up to case and spaces", async () => {
  expect((await read("x,Has Survived\n1,0\n2,1\n", { target: "hassurvived" })).target).toBe("Has Survived");
});

test.each([
  [["a"], {}, /one class only/],
  [[""], {}, /blank in every row/],
  [["NA"], {}, /one class only/],
  [["a", "b"], { target: "z" }, /--target "z" names no single column.*"x", "y"/],
  [["a", "b"], { drop: ["z"] }, /--drop "z"/],
  [["a", "b"], { drop: ["y"] }, /is the target/],
  [["a", "b"], { drop: ["x"] }, /no column to learn from/],
  [["a", "b"], { positive: "c" }, /Choose from "a", "b"/],
  [["a", "b"], { metric: "rmse" }, /regression needs numbers/],
  [["a", "b", "c"], { metric: "f1" }, /f1 does not fit 3 classes.*f1_macro/],
  [["a", "b", "c"], { kind: "binary" }, /3 classes/],
  [["a", "b", "c"], { positive: "a" }, /two classes/],
  [["-1.5", "2", "3"], { metric: "rmsle" }, /negative values/],
  [Array.from({ length: 60 }, (_, i) => `name${i}`), {}, /too many different values/],
])("refuses bad target %#, with the cause", async (labels, options, cause) => {
  expect(await faultOf(labelled(labels, options))).toMatch(cause);
});

test("--task multiclass on two classes keeps its metric, and expects the one probability that the host gives", async () => {
  const { output, metric } = await labelled(["a", "b"], { kind: "multiclass" });
  expect([output.width(2), metric]).toEqual([1, "f1_macro"]);
});
