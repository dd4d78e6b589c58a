import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";
import { UserFault } from "../../faults.ts";
import type { Labels } from "../dataset.ts";
import { bucket, countBelow, extent, renumber, tabulate, where } from "./arrays.ts";

/** In `Split.fold`: a row that is in every training set and never validated. */
export const ALWAYS = -1;
/** In `Split.fold`: a sealed row. */
export const SEALED = -2;

export const FOLDS = 5;
const FEWEST_ROWS = 10;
const FEWEST_SEALED_UNITS = 3;
/** Under `--order`, the share of the unsealed rows that the first fold trains on. */
const HEAD_START = 0.4;
/** Units are shuffled within runs of this many, which keeps a large table's reads in the processor's cache. */
const SHUFFLE_RUN = 8192;

/** Plain data; a pure function of the labels, the share and the seed. */
export interface Split {
  /** For each labelled row: the fold that validates it, ALWAYS or SEALED. */
  fold: Int8Array;
  folds: number;
  /** Under `--order`: fold f trains on rows with ALWAYS <= fold < f. Otherwise on all that are neither f nor SEALED. */
  forward: boolean;
  /** One model is fitted, on the ALWAYS rows, and all folds together validate it. */
  single?: boolean;
  /** The classes too rare to validate, by index. */
  rare: number[];
  /** For the person: rare classes by name, fewer folds, nothing sealed. */
  warnings: string[];
}

/** The rows by unit, and each row's stratum: its class, or a band of the target. */
interface Layout {
  unit: Int32Array;
  units: number;
  items: Int32Array;
  starts: Int32Array;
  stratum: Int32Array;
  strata: number;
}

export function makeSplit(labels: Labels, options: { sealed: number; seed: number }): Split {
  const rows = labels.y.length;
  if (rows < FEWEST_ROWS) {
    throw new UserFault(`${rows} labelled rows are too few to validate a model on. Give at least ${FEWEST_ROWS}.`);
  }
  const layout = layOut(labels);
  const support = unitsPerClass(layout, labels.classes.length);
  for (let folds = Math.min(FOLDS, Math.floor(rows / 4)); folds >= 2; folds--) {
    const rare = [...where(support.length, (label) => support[label] < folds)];
    if (labels.kind !== "regression" && support.length - rare.length < 2) continue;
    const kept = new Uint8Array(layout.units);
    const isRare = new Set(rare);
    if (rare.length) for (let row = 0; row < rows; row++) if (isRare.has(labels.y[row])) kept[layout.unit[row]] = 1;

    for (const sealed of new Set([options.sealed, 0])) {
      const parts = labels.order
        ? cutInOrder(layout, labels.order, kept, folds, sealed)
        : deal(layout, kept, folds, sealed, options.seed);
      const fold = new Int8Array(rows);
      for (let row = 0; row < rows; row++) fold[row] = parts[layout.unit[row]];
      const split: Split = { fold, folds, forward: labels.order !== null, rare, warnings: [] };
      if (sealed > 0 && !canScoreSealed(labels, split, parts)) continue;
      if (!canValidate(labels, split)) continue;
      return { ...split, warnings: warningsFor(labels, split, sealed !== options.sealed) };
    }
  }
  throw new UserFault(whyNot(labels, support));
}

/** How many models an attempt fits. */
export function fitsOf({ single, folds }: Split): number {
  return single ? 1 : folds;
}

/** The row numbers of one of the fits, ascending. */
export function foldRows(split: Split, fold: number): { train: Int32Array; valid: Int32Array } {
  return {
    train: where(split.fold.length, (row) => trains(split, fold, row)),
    valid: where(split.fold.length, (row) => (split.single ? split.fold[row] >= 0 : split.fold[row] === fold)),
  };
}

export function sealedRows(split: Split): Int32Array {
  return where(split.fold.length, (row) => split.fold[row] === SEALED);
}

function trains(split: Split, fold: number, row: number): boolean {
  const part = split.fold[row];
  if (split.single) return part === ALWAYS;
  return part !== SEALED && (split.forward ? part < fold : part !== fold);
}

/** Deals some whole units into FOLDS parts. The other rows get ALWAYS. */
export function dealRows(labels: Labels, dealt: (row: number) => boolean, seed: number): Int8Array {
  const layout = layOut(labels);
  const kept = new Uint8Array(layout.units).map((_, unit) => Number(!dealt(layout.items[layout.starts[unit]])));
  const parts = deal(layout, kept, FOLDS, 0, seed);
  return Int8Array.from(layout.unit, (unit) => parts[unit]);
}

function layOut({ kind, classes, y, units }: Labels): Layout {
  const { of: unit, count } = renumber(units);
  const grouped = { unit, units: count, ...bucket(unit, count) };
  if (kind !== "regression") return { ...grouped, stratum: new Int32Array(y), strata: classes.length };
  const size = Math.min(y.length, 10_000);
  const sample = tabulate(size, (i) => y[Math.floor((i * y.length) / size)]).sort();
  const strata = Math.min(20, Math.ceil(count / 20));
  const edges = tabulate(strata - 1, (band) => sample[Math.floor(((band + 1) * size) / strata)]);
  return { ...grouped, stratum: new Int32Array(y.map((value) => countBelow(edges, value))), strata };
}

function unitsPerClass({ unit, items, stratum }: Layout, classes: number): Int32Array {
  const support = new Int32Array(classes);
  const lastUnit = new Int32Array(classes).fill(-1);
  for (let i = 0; classes > 0 && i < items.length; i++) {
    const row = items[i];
    if (lastUnit[stratum[row]] !== unit[row]) support[stratum[row]]++;
    lastUnit[stratum[row]] = unit[row];
  }
  return support;
}

/** Deals each unit, large ones first, to the part that is furthest short of its share of that unit's strata. */
function deal(layout: Layout, kept: Uint8Array, folds: number, sealed: number, seed: number): Int8Array {
  const { units, items, starts, stratum, strata } = layout;
  const shares = [...Array<number>(folds).fill((1 - sealed) / folds), ...(sealed > 0 ? [sealed] : [])];
  const totals = new Float64Array(strata);
  for (let row = 0; row < stratum.length; row++) totals[stratum[row]]++;
  const held = shares.map(() => new Float64Array(strata));
  const sizes = new Float64Array(shares.length);
  const own = new Float64Array(strata);
  const parts = new Int8Array(units).fill(ALWAYS);

  for (const unit of dealingOrder(layout, seed)) {
    if (kept[unit]) continue;
    const from = starts[unit];
    const to = starts[unit + 1];
    for (let i = from; i < to; i++) own[stratum[items[i]]]++;
    let best = 0;
    let least = Infinity;
    for (let part = 0; part < shares.length; part++) {
      // The part's size breaks ties, or every small class would go to the first folds.
      let cost = (1e-6 * sizes[part]) / items.length;
      for (let i = from; i < to; i++) {
        const s = stratum[items[i]];
        cost += (held[part][s] + own[s] / 2) / totals[s];
      }
      if (cost / shares[part] < least) {
        least = cost / shares[part];
        best = part;
      }
    }
    for (let i = from; i < to; i++) {
      held[best][stratum[items[i]]]++;
      own[stratum[items[i]]] = 0;
    }
    sizes[best] += to - from;
    parts[unit] = best === folds ? SEALED : best;
  }
  return parts;
}

function dealingOrder({ units, starts }: Layout, seed: number): Int32Array {
  const random = mersenne(seed);
  const magnitudes = tabulate(units, (unit) => Math.clz32(starts[unit + 1] - starts[unit]));
  const bySize = bucket(magnitudes, 33);
  const order = bySize.items;
  for (let i = 0; i < units; i++) {
    const first = Math.max(bySize.starts[magnitudes[order[i]]], i - (i % SHUFFLE_RUN));
    const other = uniformInt(random, first, i);
    const unit = order[i];
    order[i] = order[other];
    order[other] = unit;
  }
  return order;
}

/** A unit's time is that of its latest row, and units of one time stay together. */
function cutInOrder(layout: Layout, order: Int32Array, kept: Uint8Array, folds: number, sealed: number): Int8Array {
  const { min, max } = extent(order);
  const time = new Int32Array(layout.units);
  for (let row = 0; row < order.length; row++) {
    time[layout.unit[row]] = Math.max(time[layout.unit[row]], order[row] - min);
  }
  const rowsAt = new Int32Array(max - min + 1);
  for (let row = 0; row < order.length; row++) rowsAt[time[layout.unit[row]]]++;

  const partAt = new Int8Array(rowsAt.length);
  let before = 0;
  let part = ALWAYS;
  for (let at = 0; at < rowsAt.length; at++) {
    if (rowsAt[at] === 0) continue;
    const position = (before + rowsAt[at] / 2) / order.length / (1 - sealed);
    const due = Math.floor(((position - HEAD_START) / (1 - HEAD_START)) * folds);
    // One step at a time, so that a table with few distinct times skips no fold.
    if (before > 0 && due > part && part < folds - 1) part++;
    partAt[at] = position >= 1 ? SEALED : part;
    before += rowsAt[at];
  }
  return new Int8Array(time.map((at, unit) => (kept[unit] ? ALWAYS : partAt[at])));
}

export function varies(y: Float64Array, within: (row: number) => boolean): boolean {
  const first = y.findIndex((_, row) => within(row));
  return y.some((value, row) => within(row) && value !== y[first]);
}

function canScoreSealed({ y }: Labels, { fold }: Split, parts: Int8Array): boolean {
  const units = where(parts.length, (unit) => parts[unit] === SEALED).length;
  return units >= FEWEST_SEALED_UNITS && varies(y, (row) => fold[row] === SEALED);
}

function canValidate({ y }: Labels, split: Split): boolean {
  for (let fold = 0; fold < split.folds; fold++) {
    if (!split.fold.includes(fold) || !varies(y, (row) => trains(split, fold, row))) return false;
  }
  return varies(y, (row) => split.fold[row] >= 0);
}

function warningsFor({ classes }: Labels, { rare, folds }: Split, unsealed: boolean): string[] {
  const names = rare.slice(0, 20).map((label) => JSON.stringify(classes[label]));
  if (rare.length > names.length) names.push(`and ${rare.length - names.length} more`);
  return [
    rare.length > 0 && `Classes too rare to validate are always trained on and never scored: ${names.join(", ")}.`,
    folds < FOLDS && `The table has room for only ${folds} folds, so scores are noisy.`,
    unsealed && "Nothing is sealed: too few distinct rows, groups or classes would be held back to give a score.",
  ].filter((warning) => warning !== false);
}

function whyNot({ classes, order }: Labels, support: Int32Array): string {
  if (classes.length > 0 && support.filter((units) => units >= 2).length < 2) {
    const scarce = JSON.stringify(classes[support.findIndex((units) => units < 2)] ?? classes[0]);
    return `Validation needs two classes that are each in two or more distinct rows or groups; ${scarce} is in only one. Add rows, or check --target and --group.`;
  }
  if (order) {
    return "--order cannot cut these rows into earlier and later parts that each have a varied target. Use a column with more distinct times, or leave out --order or --group.";
  }
  return "The rows cannot be cut into two folds that each have a varied target. Add distinct rows, or check --target and --group.";
}
