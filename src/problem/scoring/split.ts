import { where } from "../../arrays.ts";
import { UserFault } from "../../faults.ts";
import type { Labels } from "../labels.ts";
import { ALWAYS, cutInOrder, deal, dealSealable, groupByUnit, SEALED, unitsPerClass } from "./deal.ts";

export { ALWAYS, SEALED };

const FOLDS = 5;
const FEWEST_ROWS = 10;
const FEWEST_SEALED_UNITS = 3;

/** Plain data; a pure function of the labels, the share and the seed. */
export interface Split {
  /** For each labelled row: the fold that validates it, ALWAYS or SEALED. */
  fold: Int8Array;
  folds: number;
  /** Under `--order`: fold f trains on rows with ALWAYS <= fold < f. Otherwise on all that are neither f nor SEALED. */
  forward: boolean;
  /** One model is fitted, on the ALWAYS rows, and all folds together validate it. */
  single?: boolean;
  /** Only rows that an earlier run never saw are sealed, so they may differ from the rest as later rows do. */
  newRows?: boolean;
  /** The classes too rare to validate, by index. */
  rare: number[];
  /** For the person: rare classes by name, fewer folds, nothing sealed. */
  warnings: string[];
}

/** `sealable` marks the only rows that may be sealed, in whole units. Under `--order` they must be the latest. */
export function makeSplit(labels: Labels, options: { sealed: number; seed: number; sealable?: Uint8Array }): Split {
  const rows = labels.y.length;
  if (rows < FEWEST_ROWS) {
    throw new UserFault(`${rows} labelled rows are too few to validate a model on. Give at least ${FEWEST_ROWS}.`);
  }
  const grouping = groupByUnit(labels);
  // With several targets, a row that is rare in one is needed to validate the others.
  const support = unitsPerClass(grouping, labels.several ? 0 : labels.classes.length);
  for (let folds = Math.min(FOLDS, Math.floor(rows / 4)); folds >= 2; folds--) {
    const rare = [...where(support.length, (label) => support[label] < folds)];
    if (support.length > 0 && support.length - rare.length < 2) continue;
    const kept = new Uint8Array(grouping.units);
    const isRare = new Set(rare);
    if (rare.length) for (let row = 0; row < rows; row++) if (isRare.has(labels.y[row])) kept[grouping.unit[row]] = 1;

    for (const sealed of new Set([options.sealed, 0])) {
      const parts = labels.order
        ? cutInOrder(grouping, labels.order, kept, folds, sealed)
        : options.sealable && sealed > 0
          ? dealSealable(grouping, kept, folds, { ...options, sealable: options.sealable })
          : deal(grouping, kept, folds, sealed, options.seed);
      const fold = new Int8Array(rows);
      for (let row = 0; row < rows; row++) fold[row] = parts[grouping.unit[row]];
      const split: Split = { fold, folds, forward: labels.order !== null, rare, warnings: [] };
      if (sealed > 0 && !canScoreSealed(labels, split, parts)) continue;
      if (!canValidate(labels, split)) continue;
      return { ...split, warnings: warningsFor(labels, split, sealed !== options.sealed) };
    }
  }
  throw new UserFault(whyNot(labels, support));
}

/**
 * One fold of `split` as the only validation rows, or undefined where it is too small to stand alone. They are dealt
 * into parts, so that no row's threshold is chosen on that row.
 */
export function singleSplit(labels: Labels, split: Split, seed: number): Split | undefined {
  if (split.folds < FOLDS) return undefined;
  // Under `--order` the last fold is the one that has all the others before it.
  const validates = (row: number) => split.fold[row] === FOLDS - 1;
  const parts = dealRows(labels, validates, seed);
  const filled = where(FOLDS, (part) => parts.includes(part)).length === FOLDS;
  if (!filled || !varies(labels.y, validates)) return undefined;
  const fold = parts.map((part, row) => (split.fold[row] === SEALED ? SEALED : part));
  return { ...split, fold, single: true };
}

/** Deals some whole units into FOLDS parts. The other rows get ALWAYS. */
function dealRows(labels: Labels, dealt: (row: number) => boolean, seed: number): Int8Array {
  const grouping = groupByUnit(labels);
  const kept = new Uint8Array(grouping.units).map((_, unit) => Number(!dealt(grouping.items[grouping.starts[unit]])));
  const parts = deal(grouping, kept, FOLDS, 0, seed);
  return Int8Array.from(grouping.unit, (unit) => parts[unit]);
}

/** How many models an attempt fits. */
export function fitCount({ single, folds }: Split): number {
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

function varies(y: Float64Array, within: (row: number) => boolean): boolean {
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
  if (support.length > 0 && support.filter((units) => units >= 2).length < 2) {
    const scarce = JSON.stringify(classes[support.findIndex((units) => units < 2)] ?? classes[0]);
    return `Validation needs two classes that are each in two or more distinct rows or groups; ${scarce} is in only one. Add rows, or check --target and --group.`;
  }
  if (order) {
    return "--order cannot cut these rows into earlier and later parts that each have a varied target. Use a column with more distinct times, or leave out --order or --group.";
  }
  return "The rows cannot be cut into two folds that each have a varied target. Add distinct rows, or check --target and --group.";
}
