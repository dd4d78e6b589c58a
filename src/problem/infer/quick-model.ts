import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { sum, tabulate, where } from "../../arrays.ts";
import type { Value } from "../../data/table/sample.ts";
import { association, type Column, type Targets } from "./evidence.ts";

export const MOST_ROWS = 3000;
export const QUICK_FOLDS = 4;
const MOST_INPUTS = 30;
const MOST_OUTPUTS = 16;
const TREES = 12;
const MOST_TRIES = 8;
const SMALLEST_NODE = 5;
const DEEPEST = 40;

/** The features that the quick model gets: all numbers, dates and categories, or those that explain most alone. */
export function pickInputs(columns: Column[], targets: Targets): Column[] {
  const plain = columns.filter(({ spare, feature }) => !spare && feature.role !== "text" && feature.role !== "file");
  if (plain.length <= MOST_INPUTS) return plain;
  return plain
    .map((column) => ({ column, explained: association(column.values, targets) }))
    .sort((a, b) => b.explained - a.explained)
    .slice(0, MOST_INPUTS)
    .map(({ column }) => column);
}

/** Deals rows to folds, with those of one key together. The rows come shuffled. */
export function quickFolds(keys: readonly Value[]): Int8Array {
  const folds = new Map<Value, number>();
  return Int8Array.from(keys, (key, row) => {
    if (key === null) return row % QUICK_FOLDS;
    if (!folds.has(key)) folds.set(key, folds.size % QUICK_FOLDS);
    return folds.get(key) ?? 0;
  });
}

/**
 * Each row's squared error under a small forest of extremely randomised trees, fitted without the row's fold. A row in
 * fold -1 is only trained on, and gets NaN. Like the night's models, it can learn a key or a day by heart.
 */
export function quickErrors(inputs: Value[][], targets: Targets, folds: Int8Array): Float64Array {
  const { y, classes } = targets;
  // A row adds its `amount` to one `output`: 1 to its class, or its value to the only one.
  const width = Math.min(MOST_OUTPUTS, Math.max(1, classes));
  const output = new Uint8Array(y.map((label) => (classes > 0 ? label % width : 0)));
  const amount = y.map((value) => (classes > 0 ? 1 : value));
  const errors = new Float64Array(y.length).fill(Number.NaN);
  const generator = xoroshiro128plus(1);
  for (let fold = 0; folds.includes(fold); fold++) {
    const train = where(y.length, (row) => folds[row] !== fold);
    const valid = where(y.length, (row) => folds[row] === fold);
    const columns = inputs.map((values) => encode(values, y, train));
    const predicted = new Float64Array(y.length * width);
    const forest = { columns, output, amount, width, predicted, random: () => uniformFloat64(generator) };
    for (let tree = 0; tree < TREES; tree++) growTree(forest, train, valid);
    for (const row of valid) {
      predicted[row * width + output[row]] -= amount[row];
      errors[row] = sum(predicted.subarray(row * width, (row + 1) * width).map((miss) => miss ** 2));
    }
  }
  return errors;
}

/** A category becomes the mean label of its other training rows, leaving out the fifth that the row is in. */
function encode(values: Value[], y: Float64Array, train: Int32Array): Float64Array {
  if (!values.some((value) => typeof value === "string")) {
    return tabulate(values.length, (row) => Number(values[row] ?? -Number.MAX_VALUE));
  }
  const mean = train.reduce((total, row) => total + y[row], 0) / train.length;
  const fifth = new Int8Array(values.length).fill(-1);
  const categories = new Map<Value, { counts: number[]; sums: number[] }>();
  for (const [i, row] of train.entries()) {
    const category = categories.get(values[row]) ?? { counts: [0, 0, 0, 0, 0], sums: [0, 0, 0, 0, 0] };
    fifth[row] = i % 5;
    category.counts[i % 5]++;
    category.sums[i % 5] += y[row] - mean;
    categories.set(values[row], category);
  }
  return tabulate(values.length, (row) => {
    const { counts = [], sums = [] } = categories.get(values[row]) ?? {};
    return (sum(sums) - (sums[fifth[row]] ?? 0)) / (1 + sum(counts) - (counts[fifth[row]] ?? 0));
  });
}

interface Forest {
  columns: Float64Array[];
  output: Uint8Array;
  amount: Float64Array;
  width: number;
  predicted: Float64Array;
  random: () => number;
}

/** No tree is kept: the rows to predict go down it as it grows, and each leaf adds its mean to `predicted`. */
function growTree({ columns, output, amount, width, predicted, random }: Forest, train: Int32Array, valid: Int32Array) {
  const [total, left] = [new Float64Array(width), new Float64Array(width)];
  const tries = Math.min(MOST_TRIES, 2 * columns.length);
  const grow = (from: number, to: number, validFrom: number, validTo: number, depth: number): void => {
    if (validFrom === validTo) return;
    const count = to - from;
    total.fill(0);
    for (let i = from; i < to; i++) total[output[train[i]]] += amount[train[i]];
    let best = 1e-9;
    for (let k = 0; k < width; k++) best += total[k] ** 2 / count;
    let [bestColumn, bestCut] = [-1, 0];
    const pure = width > 1 && best >= count;
    // A try that parts nothing is made again, a few times.
    for (
      let n = 0, made = 0;
      made < tries && n < 3 * tries && !pure && count >= SMALLEST_NODE && depth < DEEPEST;
      n++
    ) {
      const at = Math.floor(random() * columns.length);
      const column = columns[at];
      const cut = column[train[from + Math.floor(random() * count)]];
      let below = 0;
      for (let k = 0; k < width; k++) left[k] = 0;
      for (let i = from; i < to; i++) {
        const row = train[i];
        const goes = Number(column[row] <= cut);
        left[output[row]] += goes * amount[row];
        below += goes;
      }
      if (below === count) continue;
      made++;
      let fit = 0;
      for (let k = 0; k < width; k++) fit += left[k] ** 2 / below + (total[k] - left[k]) ** 2 / (count - below);
      if (fit > best) [best, bestColumn, bestCut] = [fit, at, cut];
    }
    if (bestColumn < 0) {
      for (let i = validFrom; i < validTo; i++) {
        for (let k = 0; k < width; k++) predicted[valid[i] * width + k] += total[k] / count / TREES;
      }
      return;
    }
    const middle = partition(train, from, to, columns[bestColumn], bestCut);
    const validMiddle = partition(valid, validFrom, validTo, columns[bestColumn], bestCut);
    grow(from, middle, validFrom, validMiddle, depth + 1);
    grow(middle, to, validMiddle, validTo, depth + 1);
  };
  grow(0, train.length, 0, valid.length, 0);
}

/** Moves the rows at or below the cut to the front of the range, and returns where the others start. */
function partition(rows: Int32Array, from: number, to: number, column: Float64Array, cut: number): number {
  let middle = from;
  for (let i = from; i < to; i++) {
    const row = rows[i];
    if (column[row] > cut) continue;
    rows[i] = rows[middle];
    rows[middle++] = row;
  }
  return middle;
}
