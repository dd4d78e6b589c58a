import fc from "fast-check";
import { expect, test } from "vitest";
import { extent } from "../../../src/arrays.ts";
import { backtestsInWords } from "../../../src/problem/forecast/backtests.ts";
import { findSpacing, stepsAfter, timeAfter } from "../../../src/problem/forecast/spacing.ts";
import { foldRows, makeEvaluation, scoreSealed, sealedRows } from "../../../src/problem/scoring/index.ts";
import { allRows, csv, faultOf, file, noise, read, rolesOf } from "../../data/table/support.ts";
import { asCsv, day, sales, unlabelled } from "./sales.ts";

const history = sales(0, 140);
const later = (rows = unlabelled(sales(140, 154))) => ({ test: file(asCsv(rows)) });
const split = (dataset) => dataset.splitter({ sealed: 0.15, seed: 0 });

/** For each window and then the sealed one: the last step trained on, and the first and last that are scored. */
function windows(dataset) {
  const made = split(dataset);
  const span = (rows) => Object.values(extent(rows.map((row) => dataset.labels.order[row]))).sort((a, b) => a - b);
  const folds = Array.from({ length: made.folds }, (_, fold) => foldRows(made, fold));
  return [...folds.map(({ train, valid }) => [span(train)[1], ...span(valid)]), span(sealedRows(made))];
}

test("a test file that continues the series gives backtests as long as it is", async () => {
  const dataset = await read(asCsv(history), later());
  const why = "the test file continues 12 series for 14 days";
  expect(dataset.splitting.split).toEqual({ kind: "forecast", columns: ["date", "shop", "item"], why });
  expect(rolesOf(dataset)).toEqual({ date: "date", shop: "category", item: "category", promo: "number" });
  expect(windows(dataset)).toEqual([
    [69, 70, 83],
    [83, 84, 97],
    [97, 98, 111],
    [111, 112, 125],
    [126, 139],
  ]);
  expect([dataset.warnings, split(dataset).warnings]).toEqual([[], []]);
  expect(await dataset.profile(allRows(dataset), "schema")).toMatch(
    /1 day apart in "date". The horizon is 14 steps.*7/,
  );

  const asked = await read(asCsv(history.toReversed()), { order: "Date", series: ["shop,item"], horizon: 14 });
  expect(asked.schema.forecast).toEqual(dataset.schema.forecast);
  expect(asked.warnings.join()).toMatch(/take "promo" as known/);
});

test("an id made of the series and the time is no series key", async () => {
  const known = (i) => [`${i % 12}_${day(Math.floor(i / 12))}`, i % 12, day(Math.floor(i / 12))];
  const train = csv("row_id,k,date,y", 1200, (i) => [...known(i), 100 + noise(i)]);
  const { schema } = await read(train, { test: file(csv("row_id,k,date", 84, (i) => known(1200 + i))) });
  expect(schema.forecast).toMatchObject({ series: ["k"], horizon: 7 });
});

test("a short history keeps a whole season to train on, and says what was cut", async () => {
  const weeks = csv("week,k,y", 208, (i) => [day(7 * (i >> 1)), "ab"[i % 2], 100 + noise(i)]);
  const dataset = await read(weeks, { horizon: 39 });
  expect(dataset.schema.forecast).toMatchObject({ step: "week", series: ["k"], seasons: [52] });
  expect(windows(dataset)[0][0]).toBe(51);
  expect(split(dataset).warnings.join()).toMatch(/room for only/);
  expect(backtestsInWords(split(dataset), dataset.labels.order)).toMatch(
    /steps 53 to 65 .* 1 backtest\..* all 104 steps/,
  );
});

const month = (i) => `${1990 + Math.floor(i / 12)}-${String(1 + (i % 12)).padStart(2, "0")}`;
const hour = (i) => new Date(Date.UTC(2023, 0, 1, i)).toISOString();
test.each([
  ["month", month, 12, [12]],
  ["hour", hour, 24, [24]],
  ["business day", (i) => day(i + 2 * Math.floor(i / 5)), 5, [5]],
  ["step", (i) => i + 1, 9, [9]],
])("one series by the %s", async (step, time, period, seasons) => {
  const train = csv("time,y", 180, (i) => [time(i), 10 + (i % period) + noise(i)]);
  const { schema } = await read(train, { test: file(csv("time", 18, (i) => [time(180 + i)])) });
  expect(schema.forecast).toMatchObject({ time: "time", series: [], step, every: 1, horizon: 18, seasons });
});

test("rows from the same days, or of new series, are no forecast", async () => {
  const kind = async (options) => (await read(asCsv(history), options)).splitting.split.kind;
  expect(await kind(later(unlabelled(sales(100, 114))))).not.toBe("forecast");
  expect(await kind(later(unlabelled(sales(140, 154)).map((row) => ({ ...row, shop: 9 }))))).not.toBe("forecast");
  expect(await kind({ ...later(), split: "random" })).toBe("random");
});

test("a lag that the horizon would not allow is left out, and one that it allows stays", async () => {
  const lag = (i, steps) => history[i - 12 * steps]?.y ?? "";
  const rows = history.map((row, i) => ({ ...row, lag1: lag(i, 1), lag13: lag(i, 13), lag14: lag(i, 14) }));
  const dataset = await read(asCsv(rows), { series: ["shop", "item"], horizon: 14 });
  expect(Object.keys(rolesOf(dataset))).toEqual(["date", "shop", "item", "promo", "lag14"]);
  expect(dataset.warnings[0]).toMatch(/"lag1".*"lag13" \(made from targets within the horizon\)/);
});

test("a column that the test file lacks is left out, and rows past the horizon are told of", async () => {
  const rows = history.map((row, i) => ({ ...row, visitors: Math.round(500 * noise(i)) }));
  const { warnings } = await read(asCsv(rows), { ...later(), horizon: 7 });
  expect(warnings.join()).toMatch(/"visitors" \(not in the test file\).*84 rows with a time beyond the horizon/);
});

test.each([
  [{ series: ["shop,item"] }, /--series needs --horizon/],
  [{ series: ["shop"], horizon: 7 }, /1,?260 rows repeat another's "date".*"shop"/],
  [{ series: ["y"], horizon: 7 }, /--series names "y"/],
  [{ order: "promo", horizon: 7 }, /rows repeat another's "promo"/],
  [{ horizon: 7, split: "random" }, /Give only one/],
  [{ horizon: 2000 }, /over ten times the history/],
])("%j is refused with the cause", async (options, message) => {
  expect(await faultOf(read(asCsv(history), options))).toMatch(message);
});

test("the sealed interval is wider where all series err together, or the windows differ", async () => {
  const many = csv("date,k,y", 6000, (i) => [day(Math.floor(i / 60)), `k${i % 60}`, 100 + noise(i)]);
  const dataset = await read(many, { horizon: 16 });
  const { labels } = dataset;
  const made = split(dataset);
  const width = (error, folds = []) => {
    const given = Float64Array.from(sealedRows(made), (row) => labels.y[row] + error(row));
    const { low, high } = scoreSealed(
      makeEvaluation(labels, made, "mae"),
      given,
      { kind: "value", floor: null },
      folds,
    );
    return high - low;
  };
  const apart = (row) => 1 + 2 * Number(noise(row) < 0.5);
  expect(width((row) => 1 + 2 * Number(labels.order[row] >= 92))).toBeGreaterThan(5 * width(apart));
  expect(width(apart, [1, 3, 2])).toBeGreaterThan(5 * width(apart));
});

test("any even spacing is found again, gaps and all, and counts its own steps", () => {
  const spacing = fc.oneof(
    fc.record({ step: fc.constantFrom("day", "month", "week", "minute"), every: fc.integer({ min: 1, max: 6 }) }),
    fc.constant({ step: "business day", every: 1 }),
  );
  const holds = (one, weeks, missing) => {
    const start = Date.UTC(2001, 0, 1 + 7 * weeks);
    const steps = [...Array(40).keys()].filter((step) => !missing.includes(step));
    const times = steps.map((step) => timeAfter(one, start, step));
    expect(findSpacing(times, true)).toEqual(one);
    expect(times.map((time) => stepsAfter(one, start, time))).toEqual(steps);
  };
  fc.assert(fc.property(spacing, fc.nat(1000), fc.array(fc.nat(39), { maxLength: 4 }), holds), { seed: 1 });
});
