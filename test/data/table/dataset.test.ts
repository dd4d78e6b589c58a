import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { loadDataset } from "../../../src/problem/index.ts";
import { scratch } from "../../support/basics.ts";
import { allRows, closing, csv, faultOf, featuresOf, file, noise, read, rolesOf } from "./support.ts";

test("copies of a row share a unit, whatever their ids and labels", async () => {
  const { labels } = await read(csv("id,a,b,y", 120, (i) => [i, noise(i % 40), noise(99 + (i % 40)), i % 7 === 0]));
  expect([...labels.units]).toEqual(Array.from({ length: 120 }, (_, i) => i % 40));
});

test("rows that repeat only because the columns have few values stay apart", async () => {
  const dataset = await read(csv("shop,open,y", 2000, (i) => [`s${i % 50}`, noise(i) < 0.5, i % 3]));
  expect(new Set(dataset.labels.units).size).toBe(2000);
  expect(dataset.warnings.join()).toMatch(/too many to be copies/);
});

test("--group joins rows, together with copies, and is no feature", async () => {
  const table = csv("patient_id,x,y", 60, (i) => [i < 58 ? `p${i >> 1}` : "", noise(i === 2 ? 0 : i), i % 2]);
  const dataset = await read(table, { group: "patient_id" });
  expect([...dataset.labels.units.slice(0, 6), ...dataset.labels.units.slice(-2)]).toEqual([0, 0, 0, 0, 1, 1, 28, 29]);
  expect(rolesOf(dataset)).toEqual({ x: "number" });
});

test("--order ranks by value, and refuses what has no sure order", async () => {
  const ordered = (cells) =>
    read(
      csv("t,x,y", cells.length, (i) => [cells[i], i, i % 2]),
      { order: "t" },
    );
  expect([...(await ordered(["25/01/2024", "02/02/2024", "25/01/2024", "31/12/2023"])).labels.order]).toEqual([
    1, 2, 1, 0,
  ]);
  expect([...(await ordered(["10", "9", "100"])).labels.order]).toEqual([1, 0, 2]);
  expect([...(await ordered(["2024-Q1", "2023-Q4"])).labels.order]).toEqual([1, 0]);
  expect(await faultOf(ordered(["01/02/2024", "03/04/2024"]))).toMatch(/day or the month first/);
  expect(await faultOf(ordered(["March", "April"]))).toMatch(/neither numbers nor dates/);
  expect(await faultOf(ordered(["1", "", "2"]))).toMatch(/blank or unreadable in 1 row/);
});

const PEOPLE = csv("id,town,age,joined,y", 80, (i) => [
  i,
  i % 4 ? "Zurich" : "<script>```{{x}}",
  i % 10 ? 7100 + i : "",
  `1987-06-${10 + (i % 20)}`,
  i < 60 ? "stays" : "quits",
]);

test("the profile covers only the given rows, and keeps cells inside one code block", async () => {
  const dataset = await read(PEOPLE);
  const profile = await dataset.profile(allRows(dataset).slice(0, 70), "samples");
  expect(profile).toContain('0 = "stays" (60 rows), 1 = "quits" (10 rows, positive)');
  expect(profile).toMatch(/"age": number, 63 distinct, 10% missing; min 7101, median \d+, max 7169/);
  const blocks = marked.lexer(profile).filter(({ type }) => type !== "space");
  expect(blocks.map(({ type }) => type)).toEqual(["paragraph", "code"]);
  expect(blocks[1].text).toContain("<script>```{{x}}");
});

test("under schema the profile holds no cell", async () => {
  for (const target of ["y", "age"]) {
    const dataset = await read(PEOPLE, { target });
    const profile = await dataset.profile(allRows(dataset), "schema");
    expect(profile).toContain('"town": category, 2 distinct');
    expect(profile).not.toMatch(/Zurich|script|71\d\d|1987|stays|quits/);
  }
});

test("the profile of a wide table is short", async () => {
  const names = Array.from({ length: 400 }, (_, i) => `pixel${i}`);
  const dataset = await read(csv(`${names},y`, 30, (i) => [...names.map((_, j) => noise(i * 400 + j)), i % 2]));
  const profile = await dataset.profile(allRows(dataset), "samples");
  expect(profile).toContain("400 feature columns");
  expect(profile.length).toBeLessThan(12_000);
});

test("slices by values, ranges and blanks", async () => {
  const [town, age, joined] = await (await read(PEOPLE)).slicings();
  expect(town.parts[town.of[1]]).toBe("= Zurich");
  expect([0, 1, 79].map((row) => age.parts[age.of[row]])).toEqual(["blank", "under 7121", "7159 or more"]);
  expect(joined.parts[0]).toMatch(/^under 1987-06-1\d$/);
});

test("a saved data set needs no original file", async () => {
  const files = {
    data: file(`${PEOPLE}80,Bern,1,1987-01-01,\n`),
    test: file("id,town,age,joined\n007,Bern,3,\n"),
    sample: file("id,p\n007,0.5\n"),
  };
  const first = await read("", { ...files, order: "joined" });
  const folder = join(scratch(), "data");
  await first.save(folder);
  for (const path of Object.values(files)) rmSync(path);
  const second = closing(await loadDataset(folder));
  for (const key of ["labels", "schema", "inferred", "warnings"]) expect(second[key]).toEqual(first[key]);
  expect(await featuresOf(second)).toEqual(await featuresOf(first));
  expect(await second.slicings()).toEqual(await first.slicings());
  await second.test.writeSubmission(join(folder, "out.csv"), {
    predicted: Float64Array.of(1),
    probabilities: Float64Array.of(0.25, 0.75),
  });
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("id,p\n007,0.75\n");
  expect(await faultOf(loadDataset(scratch()))).toMatch(/cannot be read/);
});
