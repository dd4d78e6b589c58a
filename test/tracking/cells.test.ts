import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvLine } from "../../src/task/table/csv.ts";
import { readRows } from "../../src/task/table/index.ts";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";

const ROWS = 60;
const amount = fc.integer({ min: -2e8, max: 2e8 }).map((cents) => cents / 100);
const moment = fc.date({ min: new Date("1970-01-01"), max: new Date("2060-01-01"), noInvalidDate: true });
const money = (locale, currency, more = {}) =>
  amount.map((value) => value.toLocaleString(locale, { style: "currency", currency, ...more }));
const day = (locale, options) => moment.map((date) => date.toLocaleString(locale, { timeZone: "UTC", ...options }));

const COLUMNS = [
  [{ role: "number", format: "point" }, money("en-US", "USD", { currencySign: "accounting" })],
  [{ role: "number", format: "point" }, money("en-IN", "INR")],
  [{ role: "number", format: "comma" }, money("de-DE", "EUR")],
  [{ role: "number", format: "comma" }, money("fr-FR", "EUR")],
  [{ role: "number", format: "point" }, fc.constantFrom("12%", "1e-3", ".5", "５．５", "7-", "−2", "1'000")],
  [{ role: "number", format: "point", unit: "m²" }, amount.map((value) => `${value} m²`)],
  [{ role: "number", format: "flag" }, fc.constantFrom("true", "FALSE", "True", "1", "0", "yes")],
  [{ role: "date", format: "ymd" }, moment.map((date) => `${date.toISOString().slice(0, 19)}+02:00`)],
  [{ role: "date", format: "ymd" }, day("ja-JP", { dateStyle: "short" })],
  [{ role: "date", format: "dmy" }, day("en-GB", {})],
  [{ role: "date", format: "dmy" }, day("de-DE", { dateStyle: "short" })],
  [{ role: "date", format: "mdy" }, day("en-US", { dateStyle: "short" })],
  [{ role: "date", format: "named" }, day("en-US", { dateStyle: "medium" })],
  [{ role: "date", format: "serial" }, fc.integer({ min: 80_000, max: 200_000 }).map((n) => String(n / 4))],
  [{ role: "category" }, fc.constantFrom(" a ", "007", "New\u00a0York", "e\u0301", "None")],
];

const COMPARE = `
import json, sys, pandas as pd
from contract import read_parquet, typed
from pyfunc.cells import cleaned
features = json.loads(sys.argv[1])
roles = {feature["name"]: feature["role"] for feature in features}
served = typed(cleaned(pd.read_csv("rows.csv", dtype=str, keep_default_na=False), features), roles)
pd.testing.assert_frame_equal(served, typed(read_parquet("rows.parquet"), roles), check_exact=True)
print(served.notna().mean().min())`;

test("the model in MLflow reads cells as nightfit predict does", async () => {
  const cwd = scratch();
  const features = COLUMNS.map(([reading], i) => ({ name: `column ${i}`, ...reading }));
  const orMissing = (arbitrary) => fc.oneof({ arbitrary, weight: 12 }, fc.constantFrom("", "n/a", "?"));
  const rows = fc.sample(fc.tuple(...COLUMNS.map(([, cells]) => orMissing(cells))), { seed: 1, numRuns: ROWS });
  writeFileSync(join(cwd, "rows.csv"), [features.map((_, i) => `Column_${i}`), ...rows].map(csvLine).join(""));
  const read = await readRows(join(cwd, "rows.csv"), { features, id: null, target: "y", classes: [], layout: null });
  await read.writeFeatures(join(cwd, "rows.parquet"));
  read.close();

  const PYTHONPATH = ["verified", "tracking"].map((name) => join(ROOT, "src/python", name)).join(":");
  const filled = execFileSync(PYTHON, ["-B", "-c", COMPARE, JSON.stringify(features)], { cwd, env: { PYTHONPATH } });
  expect(Number(filled)).toBeGreaterThan(0.75);
});
