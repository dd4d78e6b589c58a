import fc from "fast-check";
import { expect, test } from "vitest";
import { readDataset } from "../../src/problem/index.ts";
import { makeSplit } from "../../src/problem/scoring/index.ts";
import { runSplit } from "../../src/problem/split-choice.ts";
import { allRows, closing, csv, faultOf, featuresOf, file, noise, read, rolesOf } from "../data/table/support.ts";
import { scratch } from "../support/basics.ts";
import { HARMLESS, judgeCase, MISLEADING, makeCase, writeCase } from "./cases.ts";

const readCase = async (name, options = {}) =>
  closing(await readDataset({ ...writeCase(makeCase(name, 1), scratch()), ...options }));

test.each([...Object.keys(MISLEADING), ...Object.keys(HARMLESS)])("%s", async (name) => {
  const { found, right } = await judgeCase(makeCase(name, 1), scratch());
  expect(found).toEqual(right);
});

test("a chosen split gives the rows that its option would, and the chat is told why", async () => {
  for (const [name, option, said] of [
    ["daily sales with a trend", { order: "date" }, /Split by time \("date"\).*error on the latest rows is \d/],
    [
      "a label that belongs to the customer",
      { group: "customer_id" },
      /Split by group.*on new values of "customer_id"/,
    ],
  ]) {
    const [chosen, asked] = [await readCase(name), await readCase(name, option)];
    expect(chosen.splitting).toMatchObject(option);
    expect(chosen.labels.units).toEqual(asked.labels.units);
    expect(chosen.labels.order?.map((rank) => rank - 1)).toEqual(asked.labels.order ?? undefined);
    expect(await featuresOf(chosen)).toEqual(await featuresOf(asked));
    expect(chosen.inferred).toMatch(said);
    expect(await chosen.profile(allRows(chosen), "schema")).toMatch(said);
    expect(asked.splitting.split.why).toMatch(/^--(order|group) asks/);
  }
});

test("--split random and --group overrule the evidence", async () => {
  const random = await readCase("a label that belongs to the customer", { split: "random" });
  expect(random.splitting).toEqual({ split: { kind: "random", columns: [], why: "--split random asks for it" } });
  expect(new Set(random.labels.units).size).toBe(1200);
  expect(rolesOf(random)).toHaveProperty("customer_id");
  const grouped = await readCase("stores with a trend", { group: "store_id" });
  expect([grouped.splitting.split.kind, grouped.labels.order]).toEqual(["group", null]);
  expect(await faultOf(readCase("a town", { split: "random", group: "town" }))).toMatch(/Give only one/);
});

test("a leak is named, and --keep restores it, as it does a key", async () => {
  const left = await readCase("a date filled in after the outcome");

  expect(left.warnings.join()).toMatch(/Left out "closed_on" \(filled in only after the outcome\).*--keep/);
  const kept = await readCase("a date filled in after the outcome", { keep: ["Closed On"] });
  expect([rolesOf(kept).closed_on, kept.warnings]).toEqual(["date", []]);
  const keyed = await readCase("a label that belongs to the customer", { keep: ["customer_id"] });
  expect([rolesOf(keyed).customer_id, keyed.splitting.group]).toEqual(["category", "customer_id"]);
  expect(await faultOf(readCase("a town", { keep: ["town"], drop: ["town"] }))).toMatch(/--keep cannot/);
});

test("the columns after a leak keep their cells, and a test file need not have the leak", async () => {
  const table = csv("id,copy,x,kind,y", 100, (i) => [i, i % 2 ? "a" : "b", noise(i), `k${i % 3}`, i % 2]);
  const dataset = await read(table, { test: file("id,kind,x\n7,k2,0.5\n") });
  const features = await featuresOf(dataset);
  expect([Object.keys(features), features.x[5], features.kind[5]]).toEqual([["x", "kind"], noise(5), "k2"]);
  expect(await featuresOf(dataset.test)).toEqual({ x: [0.5], kind: ["k2"] });
});

test("a table that can give no true score is refused, with the flag that overrules that", async () => {
  const only = await read(csv("copy,y", 100, (i) => [i % 2 ? "a" : "b", i % 2]));
  expect([rolesOf(only), only.warnings[0]]).toEqual([{ copy: "category" }, expect.stringMatching(/nothing to learn/)]);
  const after = csv("refund,y", 100, (i) => [i % 2 ? noise(i) : "", i % 2]);
  expect(await faultOf(read(after))).toMatch(/nothing to learn from but "refund".*--keep/);
  expect(rolesOf(await read(after, { keep: ["refund"] }))).toEqual({ refund: "number" });
  const twoYears = csv("year,x,y", 200, (i) => [2020 + (i % 2), noise(i), 5 * (i % 2) + noise(i + 999)]);
  expect(await faultOf(read(twoYears))).toMatch(/"year" has too few times[\s\S]*--split random/);
  expect((await read(twoYears, { split: "random" })).labels.order).toBeNull();
});

test("a key is found in a table far larger than the sample", async () => {
  const dataset = await read(csv("account,x,y", 60_000, (i) => [i % 20_000, noise(i), noise(7 + (i % 20_000)) < 0.5]));
  expect(dataset.splitting.group).toBe("account");
  expect(new Set(dataset.labels.units).size).toBe(20_000);
});

test("whatever the columns, a table that can be split at random gets folds, or is told of --split random", async () => {
  const cells = [
    (i) => i,
    (i) => i % 6,
    (i) => i >> 3,
    (i) => 2000 + (i >> 5),
    (i) => (i % 3 ? `2024-01-${10 + (i >> 3)}` : ""),
    (i) => `k${i >> 4}`,
    (i) => (i > 60 ? noise(i) : ""),
    (i) => Number(i > 60),
  ];
  const cell = fc.constantFrom(...cells);
  const names = fc.shuffledSubarray(["date", "year", "month", "user_id", "town", "t", "n"], {
    minLength: 1,
    maxLength: 4,
  });
  const tables = fc.record({
    names,
    columns: fc.array(cell, { minLength: 4, maxLength: 4 }),
    label: cell,
    tested: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(
      tables,
      fc.integer({ min: 70, max: 140 }),
      fc.nat(),
      async ({ names, columns, label, tested }, count, seed) => {
        const table = (rows, from) =>
          csv(`x,${names},y`, rows, (i) => [noise(i), ...names.map((_, at) => columns[at](from + i)), label(from + i)]);
        const options = { test: tested ? file(table(20, count)) : undefined };
        const folds = async (more) =>
          makeSplit((await read(table(count, 0), { ...options, ...more })).labels, { sealed: 0.15, seed }).folds;
        fc.pre(await folds({ split: "random", keep: names }).then(Boolean, () => false));
        const found = await folds({}).catch((error) => error.message);
        if (typeof found === "string") expect(found).toContain("Add --split random");
        else expect(found).toBeGreaterThan(1);
      },
    ),
    { seed: 1, numRuns: 15 },
  );
});

test("a run stored with no choice has the split that its options asked for", () => {
  expect([{}, { group: "g" }, { order: "t", group: "g" }].map(runSplit)).toMatchObject([
    { kind: "random", columns: [] },
    { kind: "group", columns: ["g"] },
    { kind: "time", columns: ["t", "g"], why: "--order and --group ask for it" },
  ]);
});
