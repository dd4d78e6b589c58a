import type { Database } from "./database.ts";
import { sampleSize } from "./limits.ts";
import type { Feature } from "./types.ts";
import { rounded } from "./words.ts";

export type Value = string | number | null;

/** Some rows of the typed table, in a shuffled order. Dates are milliseconds. */
export interface Sample {
  /** Indexes into the labelled rows. */
  rows: number[];
  columns: Value[][];
}

/** The rows whose places in the table are the parameter `$1`, joined with commas, each with its `position` there. */
export const PICKED = `train JOIN (SELECT unnest(places) AS place, generate_subscripts(places, 1) - 1 AS position
  FROM (SELECT string_split(nullif($1, ''), ',')::INTEGER[] AS places)) ON train.rowid = place`;

export function plainSql(feature: Feature, column: string): string {
  return feature.role === "date" ? `epoch_ms(${column})` : column;
}

/** Draws from all through `rows`. `places` gives each labelled row's place in the table. */
export function drawSample(db: Database, features: Feature[], places: Int32Array, rows: Int32Array): Promise<Sample> {
  const sql = features.map((feature, i) => plainSql(feature, `f${i}`));
  return drawValues(db, sql, places, spreadRows(rows, sampleSize(features.length)));
}

/** One row from each stretch, at a varying offset so that a table with a period is not hit in phase. */
export function spreadRows(rows: Int32Array, most: number): number[] {
  const size = Math.min(rows.length, most);
  return Array.from({ length: size }, (_, i) => {
    const start = Math.floor((i * rows.length) / size);
    const end = Math.floor(((i + 1) * rows.length) / size);
    return rows[start + Math.floor(((i * Math.SQRT2) % 1) * (end - start))];
  });
}

export async function drawValues(db: Database, sql: string[], places: Int32Array, rows: number[]): Promise<Sample> {
  const [positions, ...columns] = await db.columns<Value>(["position", ...sql], `${PICKED} ORDER BY hash(position)`, [
    rows.map((row) => places[row]).join(),
  ]);
  return { rows: positions.map((position) => rows[Number(position)]), columns };
}

export function sortedNumbers(column: readonly Value[]): Float64Array {
  return Float64Array.from(column.filter((value) => typeof value === "number")).sort();
}

export function quantile(sorted: Float64Array, share: number): number {
  return sorted[Math.round(share * (sorted.length - 1))];
}

export function moment(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/(T00:00:00)?\.\d+Z$/, "");
}

/** Each of these labelled rows' place in the table, and its cells as text. */
export async function rowCells(db: Database, features: Feature[], places: Int32Array, rows: number[]) {
  const sql = features.map((feature, i) => plainSql(feature, `f${i}`));
  const drawn = await drawValues(db, sql, places, rows);
  return rows.map((row) => {
    const cells = features.map(({ role }, i) => {
      const value = drawn.columns[i][drawn.rows.indexOf(row)];
      if (typeof value !== "number") return value;
      return role === "date" ? moment(value) : rounded(value);
    });
    return { place: places[row], cells };
  });
}
