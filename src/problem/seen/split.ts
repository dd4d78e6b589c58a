import { renumber, sum } from "../../arrays.ts";
import { makeSplit, type Split, sealedRows } from "../scoring/split.ts";
import type { Dataset } from "../types.ts";

/** New rows are enough to seal from this share of the usual number, but `least` are needed and `plenty` always do. */
const ENOUGH = { share: 0.25, least: 30, plenty: 500 };

export function enoughRows(usual: number): number {
  return Math.min(usual, ENOUGH.plenty, Math.max(ENOUGH.least, Math.ceil(ENOUGH.share * usual)));
}

/**
 * The usual split, but with none of the `seen` rows sealed where enough others can be. A forecast keeps its window,
 * since a shorter one would be easier than the horizon.
 */
export function splitAround(
  { labels, splitter }: Pick<Dataset, "labels" | "splitter">,
  seen: Uint8Array,
  options: { sealed: number; seed: number },
): Split {
  const usual = splitter(options);
  const holdsSeen = (split: Split) => sealedRows(split).some((row) => seen[row]);
  if (labels.forecast || !holdsSeen(usual)) return usual;

  const { of: unit, count } = renumber(labels.units);
  const known = new Uint8Array(count);
  for (let row = 0; row < seen.length; row++) known[unit[row]] |= seen[row];
  const sealable = labels.order ? laterThan(known, unit, labels.order) : Uint8Array.from(unit, (one) => 1 - known[one]);
  const enough = enoughRows(sealedRows(usual).length);
  if (sum(sealable) < enough) return usual;
  const sealed = Math.min(options.sealed, sum(sealable) / seen.length);
  const split = makeSplit(labels, { ...options, sealed, sealable });
  return sealedRows(split).length >= enough && !holdsSeen(split) ? { ...split, newRows: true } : usual;
}

/** The rows whose units end after every known one. */
function laterThan(known: Uint8Array, unit: Int32Array, order: Int32Array): Uint8Array {
  const ends = new Float64Array(known.length).fill(-Infinity);
  for (let row = 0; row < order.length; row++) ends[unit[row]] = Math.max(ends[unit[row]], order[row]);
  const last = ends.reduce((latest, end, one) => (known[one] ? Math.max(latest, end) : latest), -Infinity);
  return Uint8Array.from(unit, (one) => Number(ends[one] > last));
}
