import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect } from "vitest";
import { Database, inputPath } from "../../../src/data/table/database.ts";
import { UserFault } from "../../../src/faults.ts";
import { readDataset } from "../../../src/problem/index.ts";
import { scratch } from "../../support/basics.ts";

const opened = [];
afterEach(() => {
  for (const one of opened.splice(0)) one.close();
});

export function closing(one) {
  opened.push(one);
  return one;
}

export function file(content, name = "table.csv") {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

/** CSV text with `count` rows; `row(i)` gives each one's cells. */
export function csv(header, count, row) {
  return `${[header, ...Array.from({ length: count }, (_, i) => row(i).join(","))].join("\n")}\n`;
}

/** A fixed scatter in [0, 1), unrelated to `i % k`. */
export const noise = (i) => Math.abs(Math.sin(i * 12.9898 + 1) * 43758.5453) % 1;

export async function read(content, options = {}) {
  return closing(await readDataset({ data: file(content), target: "y", ...options }));
}

export async function faultOf(promise) {
  const error = await promise.then(
    () => null,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(UserFault);
  expect(error.message.split("\n").length).toBeLessThanOrEqual(2);
  return error.message;
}

export async function sql(query) {
  return closing(await Database.open()).rows(query);
}

export const allRows = (dataset) => Int32Array.from(dataset.labels.y.keys());

/** What Python would be given, by column. Dates are ISO text. */
export async function featuresOf(source, rows = source.labels && allRows(source)) {
  const path = join(scratch(), "features.parquet");
  await source.writeFeatures(path, rows);
  const db = closing(await Database.open());
  const names = await db.rows(`DESCRIBE FROM ${inputPath(path)}`);
  const cells = await db.rows(`FROM ${inputPath(path)}`);
  const plain = (cell) => (cell instanceof Date ? cell.toISOString() : cell);
  return Object.fromEntries(names.map(([name], i) => [name, cells.map((row) => plain(row[i]))]));
}

export const rolesOf = (dataset) => Object.fromEntries(dataset.schema.features.map(({ name, role }) => [name, role]));
