import type { Labels } from "../dataset.ts";
import { type Sample, sortedNumbers, type Value } from "./sample.ts";
import type { Feature } from "./types.ts";
import { quoted, tally } from "./words.ts";

const FEWEST_ROWS = 20;

/** Warns of each column that alone nearly settles the target, by where it is blank or by its values. */
export function findLeaks(features: Feature[], sample: Sample, labels: Labels): string[] {
  if (sample.rows.length < FEWEST_ROWS) return [];
  const regression = labels.kind === "regression";
  const raw = sample.rows.map((row) => labels.y[row]);
  const y = regression ? ranks(raw) : raw;
  const warnings = features.flatMap(({ name, role }, i) => {
    const column = sample.columns[i];
    const byBlanks = blanksMarkOneValue(column, raw);
    if (!byBlanks && (role === "file" || unexplained(column, y, regression) > (regression ? 0.02 : 0.1))) return [];
    const how = byBlanks ? "by where it is blank" : "by its values";
    return [
      `Column ${quoted(name)} gives the target away ${how}. If it is not known at prediction time, add --drop ${quoted(name)}.`,
    ];
  });
  return warnings.slice(0, 10);
}

function ranks(values: number[]): number[] {
  const rankOf = new Map(Array.from(sortedNumbers(values), (value, rank) => [value, rank]));
  return values.map((value) => rankOf.get(value) ?? 0);
}

/** Whether blank cells, or filled ones, go with one value of the target: a correlation of 0.9 or more. */
function blanksMarkOneValue(column: Value[], y: number[]): boolean {
  const n = y.length;
  const amongBlanks = y.filter((_, i) => column[i] === null);
  const blanks = amongBlanks.length;
  if (Math.min(blanks, n - blanks) < 5) return false;
  const together = new Map(tally(amongBlanks));
  return tally(y).some(([value, count]) => {
    const covariance = n * (together.get(value) ?? 0) - blanks * count;
    return Math.abs(covariance) / Math.sqrt(blanks * (n - blanks) * count * (n - count)) >= 0.9;
  });
}

/**
 * How far apart the labels of rows with like cells are, as a share of how far apart any two labels are.
 * A category seen once is like no other, so a column of unique names explains nothing.
 */
function unexplained(column: Value[], y: number[], regression: boolean): number {
  const n = y.length;
  const mean = y.reduce((sum, value) => sum + value, 0) / n;
  const counts = regression ? [] : tally(y);
  const chance = regression
    ? (2 * y.reduce((sum, value) => sum + (value - mean) ** 2, 0)) / n
    : 1 - counts.reduce((sum, [, count]) => sum + (count / n) ** 2, 0);
  // With only a handful of rows outside the commonest class, some column will set them apart by luck.
  if (chance === 0 || (!regression && n - counts[0][1] < 5)) return 1;
  const apart = (a: number, b: number) => (regression ? (y[a] - y[b]) ** 2 : Number(y[a] !== y[b]));

  const steps: number[] = [];
  const last = new Map<Value, number>();
  const numbered: number[] = [];
  for (const [row, value] of column.entries()) {
    if (typeof value === "number") numbered.push(row);
    else {
      const before = last.get(value);
      steps.push(before === undefined ? chance : apart(before, row));
      last.set(value, row);
    }
  }
  numbered.sort((a, b) => Number(column[a]) - Number(column[b]));
  for (let i = 1; i < numbered.length; i++) steps.push(apart(numbered[i - 1], numbered[i]));
  // Even a copy of the target changes once for each class.
  const unavoidable = regression ? 0 : numbered.length > 0 ? counts.length - 1 : counts.length * chance;
  return (
    (steps.reduce((sum, step) => sum + step, 0) - Math.min(unavoidable, (n * chance) / 4)) / (steps.length * chance)
  );
}
