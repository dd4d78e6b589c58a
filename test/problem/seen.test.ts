import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readDataset } from "../../src/problem/index.ts";
import { sealedRows } from "../../src/problem/scoring/split.ts";
import { following, seenInFile } from "../../src/problem/seen/seen.ts";
import { chance } from "../../src/random.ts";
import { scratch } from "../support/basics.ts";

const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);
const row = (n) => ({
  size: 100 * chance("size", n),
  ratio: chance("ratio", n),
  days: Math.floor(900 * chance("days", n)),
  plan: ["a", "b", "c"][Math.floor(3 * chance("plan", n))],
  y: chance("y", n) < 0.4 ? "yes" : "no",
});

function table(rows) {
  const file = join(scratch(), "rows.csv");
  writeFileSync(file, [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => cells.join()).join("\n"));
  return file;
}

/** A stored run on these rows, which may follow another. */
async function night(rows, earlier, options = {}) {
  const read = await readDataset({ data: table(rows), target: "y", ...options });
  const { dataset, seen } = earlier ? await following(earlier, read) : { dataset: read, seen: [] };
  onTestFinished(dataset.close);
  const folder = scratch();
  await dataset.save(join(folder, "table"));
  const split = dataset.splitter({ sealed: 0.15, seed: 0 });
  return { folder, dataset, split, seen: [...seen], sealed: [...sealedRows(split)] };
}

test.each([
  ["another order", row],
  ["another column", (n) => ({ extra: chance("extra", n), ...row(n) })],
  ["single precision", (n) => ({ ...row(n), size: Math.fround(row(n).size), ratio: Math.fround(row(n).ratio) })],
  ["rounded numbers", (n) => ({ ...row(n), size: row(n).size.toFixed(4), ratio: row(n).ratio.toFixed(6) })],
  ["a changed column", (n) => ({ ...row(n), days: row(n).days + 30 })],
  ["a changed label", (n) => ({ ...row(n), y: n % 2 ? "yes" : "no" })],
  ["a renamed column", (n, { size, ...rest } = row(n)) => ({ area: size, ...rest })],
])("only new rows are sealed, with %s", async (_, changed) => {
  const numbers = range(0, 400).sort((a, b) => chance("order", a) - chance("order", b));
  const next = await night(
    numbers.map((n) => changed(n)),
    await night(range(0, 300).map(row)),
  );
  expect(next.seen).toEqual(numbers.map((n) => Number(n < 300)));
  expect(next.sealed.length).toBeCloseTo(60, -1);
  expect(next.sealed.filter((at) => next.seen[at])).toEqual([]);
  expect(next.split.newRows).toBe(true);
});

test("with few new rows the usual ones are sealed, and with some more all of those", async () => {
  const first = () => night(range(0, 300).map(row));
  const rows = range(0, 320).map(row);
  expect((await night(rows, await first())).sealed).toEqual((await night(rows)).sealed);
  expect((await night(range(0, 340).map(row), await first())).sealed).toEqual(range(300, 340));
});

test("a chain remembers the rows that a run in its middle lacked", async () => {
  const second = await night(range(100, 300).map(row), await night(range(0, 200).map(row)));
  const all = range(0, 400);
  expect([...(await seenInFile(second.folder, table(all.map(row))))]).toEqual(all.map((n) => Number(n < 300)));
  expect((await night(all.map(row), second)).seen).toEqual(all.map((n) => Number(n < 300)));
});

test("new rows that have only one cell in common with earlier ones are new", async () => {
  const narrow = (n) => ({ size: row(n % 200).size, ratio: row(n).ratio, y: row(n).y });
  const first = await night(range(0, 200).map(narrow));
  expect([...(await seenInFile(first.folder, table(range(200, 400).map(narrow))))]).toEqual(Array(200).fill(0));
});

test("where rows repeat by chance, as many count as seen as there were", async () => {
  const coarse = (n) => ({ plan: row(n).plan, long: row(n).days > 400 ? "long" : "short", y: row(n).y });
  const next = await night(range(0, 500).map(coarse), await night(range(0, 300).map(coarse)));
  expect(next.seen).toEqual(range(0, 500).map((n) => Number(n < 300)));
  expect(next.sealed.length).toBeCloseTo(75, -1);
});

test("a group with a seen row is not sealed", async () => {
  const options = { group: "shop" };
  const grouped = (n) => ({ ...row(n), shop: `s${n < 400 ? n % 50 : (n % 20) + 50}` });
  const next = await night(
    range(0, 500).map(grouped),
    await night(range(0, 300).map(grouped), undefined, options),
    options,
  );
  expect(next.sealed.length).toBeCloseTo(75, -1);
  expect(Math.min(...next.sealed)).toBeGreaterThanOrEqual(400);
});

test("by time, only rows later than every seen one are sealed", async () => {
  const options = { order: "at" };
  const timed = (n) => ({ ...row(n), at: n });
  const before = range(0, 360).filter((n) => n % 3 !== 1);
  const next = await night(range(0, 400).map(timed), await night(before.map(timed), undefined, options), options);
  expect(next.sealed).toEqual(range(360, 400));
});
