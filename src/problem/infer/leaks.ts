import { deviation, sum } from "../../arrays.ts";
import { sortedNumbers, type Value } from "../../data/table/sample.ts";
import { tally } from "../../data/table/words.ts";
import {
  association,
  type Column,
  disagreement,
  oncePerColumn,
  pickTargets,
  type Table,
  type Targets,
  variance,
} from "./evidence.ts";
import { MOST_ROWS, pickInputs, quickErrors, quickFolds } from "./quick-model.ts";
import { isKeyLike, isNumberedKey, type Time } from "./split-columns.ts";

/** In a smaller table an honest column often settles the target. */
const FEWEST_ROWS = 40;
/** With only a handful of rows on one side, some column will set them apart by luck. */
const FEWEST_APART = 8;
/** The disagreement of neighbours' labels up to which a column settles the target, and nearly does. */
const BOUNDS = { classes: { exact: 0.02, near: 0.05 }, number: { exact: 0.005, near: 0.02 } };

const commonest = oncePerColumn((values): Value => tally(values)[0]?.[0] ?? null);

export interface Leak {
  column: Column;
  /** `nearly` is too little to leave it out on. */
  how: "blanks" | "values" | "nearly";
  /** The value that it holds before the outcome, where that is not a blank. */
  placeholder?: Value;
}

/** The features that alone settle the target, by where they are blank or by their values. */
export function findLeaks(table: Table, times: Time[]): Leak[] {
  const { labels, rows } = table;

  const targets = pickTargets(labels, rows);
  const counts = tally(targets.y);
  if (rows.length - (counts[0]?.[1] ?? 0) < FEWEST_APART) return [];
  const features = table.columns.filter(({ spare, feature }) => !spare && feature.role !== "file");
  const { exact, near } = targets.classes > 0 ? BOUNDS.classes : BOUNDS.number;

  const leaks: Leak[] = [];
  const doubtful: { column: Column; apart: number; measure: boolean }[] = [];
  for (const column of features) {
    const { values } = column;
    const blanks = marking(values, null, targets.y, counts);
    // None may be a finding, as with an odour.
    const worded = column.feature.role === "category" && column.feature.blank === "None";
    if (worded ? blanks.both >= 1 - exact / 2 : blanks.both >= 0.8 || blanks.filled >= 0.5) {
      leaks.push({ column, how: "blanks" });
      continue;
    }
    if (rows.length < FEWEST_ROWS) continue;
    const { within, across, pairs } = disagreement(values, targets);
    const distinct = rows.length - pairs;
    const measure = typeof values.find((value) => value !== null) === "number" && distinct > 2 * targets.classes + 4;
    if (targets.classes > 0 && pairs >= FEWEST_APART && (within <= near || measure)) {
      const placeholder = commonest(values);
      const { both, filled } = marking(values, placeholder, targets.y, counts);
      if (both >= 1 - exact / 2 || (measure && placeholder === 0 && filled >= 0.9)) {
        leaks.push({ column, how: "values", placeholder });
        continue;
      }
    }
    // A trend is no leak.
    if (targets.classes === 0 && times.some(({ columns }) => columns.includes(column))) continue;
    // A category seen once is like no other. A label that belongs to a key is for the split to deal with.
    if (!measure && distinct > rows.length / 4) continue;
    if (
      (!measure || (isNumberedKey(column) && within <= exact && targets.classes > 0)) &&
      distinct <= rows.length / 2 &&
      isKeyLike(values, targets)
    )
      continue;
    const apart = measure ? (across * distinct + (within * pairs || 0)) / rows.length : within;
    if (apart <= near && !(measure && across > 2 * near)) doubtful.push({ column, apart, measure });
  }
  if (doubtful.length === 0) return leaks;

  const suspects = new Set([...leaks, ...doubtful].map(({ column }) => column));
  const rest = judgeRest(table, targets, suspects);
  // With next to nothing else in the table, a measure that settles the target is what there is to learn.
  const alone = !rest.informative && features.length - suspects.size <= 4;
  for (const { column, apart, measure } of doubtful) {
    const settles = apart <= exact && !(measure && (alone || mayBeHonest(column, apart, targets, rest.error)));
    if (settles) leaks.push({ column, how: "values" });
    else if (rest.error > 0.25 && (!alone || apart <= exact)) leaks.push({ column, how: "nearly" });
  }
  return leaks;
}

/**
 * How closely holding `mark` goes with one value of the target, as a correlation. `both` is the closest either way
 * round. `filled` is the closest with a value that nearly all the other rows have, as only leavers have a leaving date.
 */
function marking(values: Value[], mark: Value, y: Float64Array, counts: [number, number][]) {
  const n = y.length;
  const closest = { both: 0, filled: 0 };
  const marked = values.filter((value) => value === mark).length;
  if (Math.min(marked, n - marked) < FEWEST_APART) return closest;
  const others = y.filter((_, row) => values[row] !== mark);
  const together = new Map(tally(others));
  for (const [value, count] of counts) {
    const both = together.get(value) ?? 0;
    const correlation =
      (n * both - others.length * count) / Math.sqrt(others.length * (n - others.length) * count * (n - count));
    closest.both = Math.max(closest.both, Math.abs(correlation));
    const pure = 1 - both / others.length <= 0.02 * (1 - count / n) && both * Math.log(n / count) >= 20;
    if (pure) closest.filled = Math.max(closest.filled, correlation);
  }
  return closest;
}

/** Whether the other features tell anything of the target, and the share of its variance that they leave. */
function judgeRest({ columns, labels, rows }: Table, targets: Targets, suspects: Set<Column>) {
  const inputs = pickInputs(
    columns.filter((column) => !suspects.has(column)),
    targets,
  );
  const some = rows.slice(0, MOST_ROWS);
  const few = pickTargets(labels, some);
  const errors = quickErrors(
    inputs.map(({ values }) => values.slice(0, MOST_ROWS)),
    few,
    quickFolds(some.map((row) => labels.units[row])),
  );
  const error = sum(errors) / some.length / variance(few);
  return {
    error,
    informative: error < 0.9 || inputs.some(({ values }) => association(values, targets) * rows.length > 16),
  };
}

/**
 * A measure that settles the target can be honest. Classes such as species lie apart in it as clusters with thin tails,
 * whereas a target made from it is a sharp cut, and a noisy copy has hardly any spread. A number can follow it as
 * closely as it follows the other columns.
 */
function mayBeHonest({ values }: Column, apart: number, { y, classes }: Targets, restError: number): boolean {
  if (classes === 0) return restError < 0.02 && apart > 1e-4;
  const byClass = Array.from({ length: classes }, (): Value[] => []);
  for (const [row, value] of values.entries()) byClass[y[row]].push(value);
  const clusters = byClass
    .map(sortedNumbers)
    .filter(({ length }) => length >= FEWEST_APART)
    .sort((a, b) => a[a.length >> 1] - b[b.length >> 1]);
  const cut = clusters.slice(1).some((upper, i) => {
    const lower = clusters[i];
    const edge = Math.ceil(Math.min(lower.length, upper.length) / 10);
    return upper[edge] - lower[lower.length - 1 - edge] < 0.6 * (deviation(lower) + deviation(upper));
  });
  const spread = Math.sqrt(sum(clusters.map((cluster) => deviation(cluster) ** 2)) / clusters.length);
  const centres = clusters.map((cluster) => sum(cluster) / cluster.length);
  const near = centres.slice(1).some((centre, i) => centre - centres[i] < 9 * spread);
  return !cut && (near || restError < 0.25);
}
