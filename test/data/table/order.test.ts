import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { outputPath } from "../../../src/data/table/database.ts";
import { loadDataset } from "../../../src/problem/index.ts";
import { scratch } from "../../support/basics.ts";
import { closing, featuresOf, read, sql } from "./support.ts";

// More rows than DuckDB keeps in one group, and more bytes than it reads at once, so that threads share the work.
const COUNT = 130_000;
const TABLE = `SELECT 'r' || i AS id, i + 0.5 AS size, repeat(chr(97 + (i % 7)::INTEGER), 130) AS kind,
  CASE WHEN i % 3 = 0 THEN 'yes' ELSE 'no' END AS y FROM range(${COUNT}) AS r(i)`;

const firstMisplaced = (cells, cellOf) =>
  cells.length === COUNT ? cells.findIndex((cell, i) => cell !== cellOf(i)) : 0;

test.each(["csv", "parquet"])("a large %s file keeps its rows in order, up to the submission", async (format) => {
  const folder = scratch();
  const path = join(folder, "table");
  await sql(`COPY (${TABLE}) TO ${outputPath(path)} (FORMAT ${format})`);
  const fresh = await read("", { data: path, test: path });
  const { parts, of } = (await fresh.slicings()).find(({ column }) => column === "kind");
  expect(firstMisplaced(of, (i) => of[i % 7])).toBe(-1);
  expect(parts.length).toBeGreaterThan(1);
  await fresh.save(join(folder, "saved"));

  const dataset = closing(await loadDataset(join(folder, "saved")));
  expect(firstMisplaced(dataset.labels.y, (i) => Number(i % 3 === 0))).toBe(-1);
  for (const rows of [dataset, dataset.test]) {
    expect(firstMisplaced((await featuresOf(rows)).size, (i) => i + 0.5)).toBe(-1);
  }
  const submission = join(folder, "submission.csv");
  await dataset.test.writeSubmission(submission, { predicted: dataset.labels.y, probabilities: null });
  const lines = readFileSync(submission, "utf8").trim().split("\n").slice(1);
  expect(firstMisplaced(lines, (i) => `r${i},${i % 3 ? "no" : "yes"}`)).toBe(-1);
});
