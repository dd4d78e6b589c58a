import { bucket, extent } from "../../arrays.ts";
import { drawValues, spreadRows } from "../../data/table/sample.ts";
import type { Column, Table } from "../infer/evidence.ts";
import type { TestFile } from "../infer/test-file.ts";
import type { Panel } from "./panel.ts";

const SAMPLED = 200;
/** The longest lag and the longest moving average that are looked for. */
const REACH = 400;

/** The columns that will not be known as far ahead as the horizon, each with the reason. */
export async function findUnknown(table: Table, panel: Panel, horizon: number, test: TestFile | null) {
  const inputs = covariates(table.columns, panel).filter(({ feature }) => feature.role !== "file");
  const lags = await findLags(table, panel, horizon, inputs);
  const reasons = new Map<Column, string>();
  for (const column of inputs) {
    const usual = column.values.filter((value) => value !== null).length / table.rows.length;
    const filled = test ? await test.filled(column) : 0;
    if (test && test.sql(column) === undefined) reasons.set(column, "not in the test file");
    else if (lags.has(column) && filled < 0.95 * usual) reasons.set(column, "made from targets within the horizon");
    else if (test && usual >= 0.8 && filled < 0.6 * usual) reasons.set(column, "not known through the test rows");
  }
  return reasons;
}

export function covariates(columns: Column[], { time, keys }: Panel): Column[] {
  return columns.filter((column) => !column.spare && column !== time && !keys.includes(column));
}

/** The columns that hold the target of fewer steps ago than the horizon, or its moving average. */
async function findLags(table: Table, panel: Panel, horizon: number, inputs: Column[]): Promise<Set<Column>> {
  const { db, places, labels } = table;
  const numbers = inputs.filter(({ feature }) => feature.role === "number");
  const lags = new Set<Column>();
  if (numbers.length === 0 || labels.classes.length > 0) return lags;
  const byStep = bucket(panel.order, extent(panel.order).max + 1).items;
  const { items, starts } = bucket(
    byStep.map((row) => panel.series[row]),
    panel.count,
  );
  const sorted = items.map((at) => byStep[at]);
  const sql = numbers.map((column) => column.sql);
  const { rows, columns } = await drawValues(db, sql, places, spreadRows(sorted, SAMPLED));
  // Each row, and then those before it in its series.
  const pasts = rows.map((row) => {
    const at = sorted.indexOf(row, starts[panel.series[row]]);
    return [...sorted.subarray(Math.max(starts[panel.series[row]], at - REACH), at + 1)].reverse();
  });
  for (const { y } of labels.several ?? [labels]) {
    const guesses = pasts.map((past) =>
      madeFrom(
        past.map((row) => y[row]),
        horizon,
      ),
    );
    for (const [i, column] of numbers.entries()) {
      // Zeros match by chance, as the values of a flag do.
      const cells = guesses
        .map((guess, at) => ({ ...guess, cell: Number(columns[i][at]) }))
        .filter(({ cell, slack }) => cell !== 0 && slack > 0);
      const matches = (way: number) => cells.filter(({ made, cell, slack }) => Math.abs(made[way] - cell) <= slack);
      const holds = (matched: typeof cells) =>
        matched.length >= Math.max(8, 0.8 * cells.length) && new Set(matched.map(({ cell }) => cell)).size > 2;
      for (let way = 0; way < 3 * REACH && !lags.has(column); way++) if (holds(matches(way))) lags.add(column);
    }
  }
  return lags;
}

/** What may be made of a row's target and the earlier ones, the latest first: lags, and means with it and without. */
function madeFrom(past: number[], horizon: number): { made: Float64Array; slack: number } {
  const made = new Float64Array(3 * REACH).fill(Number.NaN);
  let total = 0;
  for (let lag = 1; lag < Math.min(past.length, REACH); lag++) {
    total += past[lag];
    if (lag < horizon) made[lag] = past[lag];
    if (horizon > 1) made[REACH + lag] = total / lag;
    made[2 * REACH + lag] = (total + past[0]) / (lag + 1);
  }
  const recent = extent(past.slice(0, 10));
  return { made, slack: 0.003 * (recent.max - recent.min) };
}
