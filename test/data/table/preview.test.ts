import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { previewFiles } from "../../../src/data/table/preview.ts";
import { scratch } from "../../support/basics.ts";
import { file } from "./support.ts";

const TABLE = "Report\nname;age;town\nAlice;31;Bern\nBob;45;Chur\n";

test("shows a table's size, dialect and first lines", async () => {
  const preview = await previewFiles(file(TABLE, "train.csv"), "samples");
  expect(preview).toContain(`data/train.csv  ${TABLE.length} B`);
  expect(preview).toContain('2 rows, 3 columns, separator ";", 1 line above the header');
  expect(preview).toContain("name;age;town\nAlice;31;Bern");
});

test("counts the empty cells of the columns that have some", async () => {
  const preview = await previewFiles(file('name,age,town\nAlice,,Bern\nBob,"",\nCarl,52,Chur\n'), "schema");
  expect(preview).toContain('Empty cells: 2 in "age", 1 in "town"\n');
});

test("shows no cell under schema, even where the header is missing", async () => {
  const preview = await previewFiles(file(TABLE), "schema");
  expect(preview).toContain('"name", "age", "town"');
  expect(preview).not.toContain("Alice");
  expect(await previewFiles(file("Alice,31\nBob,45\n"), "schema")).not.toContain("Alice");
});

test("sums up a big folder, and survives broken files and a loop of links", async () => {
  const folder = scratch();
  mkdirSync(join(folder, "images"));
  for (let i = 0; i < 500; i++) writeFileSync(join(folder, "images", `${i}.jpg`), "x");
  writeFileSync(join(folder, "broken.parquet"), "PAR1");
  writeFileSync(join(folder, "labels.jsonl"), '{"image": "0.jpg", "kind": "cat"}\n');
  symlinkSync("nowhere", join(folder, "dangling.csv"));
  symlinkSync(".", join(folder, "loop"));
  const preview = await previewFiles(folder, "samples");
  expect(preview).toContain("data/images/  0 folders, 500 files (500 .jpg)");
  expect(preview).toContain("data/dangling.csv  unreadable");
  expect(preview).toContain("data/labels.jsonl: 1 row, 2 columns");
  expect(preview.length).toBeLessThan(6000);
});
