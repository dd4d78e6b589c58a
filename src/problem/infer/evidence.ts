import { sum, tabulate } from "../../arrays.ts";
import { type Database, literal } from "../../data/table/database.ts";
import { plainSql, sortedNumbers, type Value } from "../../data/table/sample.ts";
import type { Feature } from "../../data/table/types.ts";
import type { Labels } from "../labels.ts";

/** A column of the table `train`. */
export interface Column {
  feature: Feature;
  /** Its value in SQL: text or a number, with dates as milliseconds. */
  sql: string;
  /** An id or a `--drop` column, which no model is given. */
  spare: boolean;
  /** Its values in `Table.rows`. */
  values: Value[];
}

/** A word that stands for a blank in a category, such as None, is a blank here. */
export function valueSql(feature: Feature, column: string): string {
  const blank = feature.role === "category" ? feature.blank : undefined;
  return blank === undefined ? plainSql(feature, column) : `nullif(${column}, ${literal(blank)})`;
}

/** What the split and the leaks are judged on. */
export interface Table {
  db: Database;
  columns: Column[];
  labels: Labels;
  /** Each labelled row's place in `train`. */
  places: Int32Array;
  /** A sample of the labelled rows, shuffled. */
  rows: number[];
}

/** The labels of some rows: classes, or for a number its ranks, so that no outlier decides anything. */
export interface Targets {
  y: Float64Array;
  /** 0 for a number. */
  classes: number;
}

export function pickTargets({ y, classes }: Labels, rows: readonly number[]): Targets {
  const picked = tabulate(rows.length, (i) => y[rows[i]]);
  if (classes.length > 0) return { y: picked, classes: classes.length };
  const ranks = new Map<number, number>();
  for (const [rank, value] of picked.slice().sort().entries()) ranks.set(value, (ranks.get(value) ?? rank) + 0.5);
  return { y: picked.map((value) => (ranks.get(value) ?? 0) / rows.length), classes: 0 };
}

/** The squared error of always predicting the mean; for classes, the Brier score of their shares. */
export function variance({ y, classes }: Targets): number {
  const mean = sum(y) / y.length;
  if (classes === 0) return sum(y.map((value) => (value - mean) ** 2)) / y.length;
  const shares = new Float64Array(classes);
  for (const label of y) shares[label] += 1 / y.length;
  return 1 - sum(shares.map((share) => share ** 2));
}

/** For what depends on a column's values alone, and would else be worked out again for each of many targets. */
export function oncePerColumn<T>(compute: (values: Value[]) => T): (values: Value[]) => T {
  const known = new WeakMap<Value[], T>();
  return (values) => {
    if (!known.has(values)) known.set(values, compute(values));
    return known.get(values) as T;
  };
}

/** For each row the last one before it with its value, or -1; and a row for each number, in their order. */
const neighbours = oncePerColumn((values) => {
  const last = new Map<Value, number>();
  const before = new Int32Array(values.length);
  for (let row = 0; row < values.length; row++) {
    before[row] = last.get(values[row]) ?? -1;
    last.set(values[row], row);
  }
  return { before, steps: Int32Array.from(sortedNumbers([...last.keys()]), (value) => last.get(value) ?? 0) };
});

/**
 * How far apart the labels of neighbours in the column are, where 1 is as far as any two labels: `within` for rows
 * with one value, and `across` from each number to the next. Either is NaN without such neighbours.
 */
export function disagreement(values: Value[], targets: Targets): { within: number; across: number; pairs: number } {
  const { y, classes } = targets;
  const chance = variance(targets);
  const apart = (a: number, b: number) => (classes > 0 ? Number(y[a] !== y[b]) : (y[a] - y[b]) ** 2 / 2) / chance;
  const { before, steps } = neighbours(values);
  let [within, pairs, across] = [0, 0, 0];
  for (let row = 0; row < values.length; row++) {
    if (before[row] < 0) continue;
    within += apart(before[row], row);
    pairs++;
  }
  for (let i = 1; i < steps.length; i++) across += apart(steps[i - 1], steps[i]);
  // Even a copy of the target changes once for each class.
  const unavoidable = Math.min(Math.max(0, classes - 1) / chance, steps.length / 4);
  return {
    within: within / pairs,
    across: steps.length > 1 ? Math.max(0, across - unavoidable) / (steps.length - 1) : Number.NaN,
    pairs,
  };
}

/** The share of the target's variance that a column explains alone, less what luck would. Numbers count by decile. */
export function association(values: Value[], targets: Targets): number {
  const { y, classes } = targets;
  const sorted = sortedNumbers(values);
  const edges = Array.from({ length: 9 }, (_, i) => sorted[Math.floor(((i + 1) * sorted.length) / 10)]);
  const mean = sum(y) / y.length;
  const bins = new Map<Value, { count: number; sums: Map<number, number> }>();
  for (const [row, value] of values.entries()) {
    const key = typeof value === "number" ? edges.findIndex((edge) => value <= edge) : value;
    const bin = bins.get(key) ?? { count: 0, sums: new Map<number, number>() };
    const output = classes > 0 ? y[row] : 0;
    bin.sums.set(output, (bin.sums.get(output) ?? 0) + (classes > 0 ? 1 : y[row] - mean));
    bin.count++;
    bins.set(key, bin);
  }
  const whole = variance(targets);
  let left = y.length * (classes > 0 ? 1 : whole);
  for (const { count, sums } of bins.values()) for (const total of sums.values()) left -= total ** 2 / count;
  return bins.size > y.length / 2 || whole === 0 ? 0 : 1 - left / (y.length - bins.size) / whole;
}
