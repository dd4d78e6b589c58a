import { where } from "../../arrays.ts";
import type { Labels } from "../labels.ts";
import { deal, layOut } from "./deal.ts";
import { FOLDS, SEALED, type Split, varies } from "./split.ts";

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
  const layout = layOut(labels);
  const kept = new Uint8Array(layout.units).map((_, unit) => Number(!dealt(layout.items[layout.starts[unit]])));
  const parts = deal(layout, kept, FOLDS, 0, seed);
  return Int8Array.from(layout.unit, (unit) => parts[unit]);
}
