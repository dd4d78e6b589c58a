import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";
import { bucket, extent, renumber, sum, tabulate } from "../../arrays.ts";
import type { Labels } from "../labels.ts";
import { outputOf } from "../outputs/several.ts";

/** In `Split.fold`: a row that is in every training set and never validated. */
export const ALWAYS = -1;
/** In `Split.fold`: a sealed row. */
export const SEALED = -2;

/** Under `--order`, the share of the unsealed rows that the first fold trains on. */
const HEAD_START = 0.4;
/** Units are shuffled within runs of this many, which keeps a large table's reads in the processor's cache. */
const SHUFFLE_RUN = 8192;

/** The rows by unit, and each row's stratum: its class, or a band of the target. */
interface Grouping {
  unit: Int32Array;
  units: number;
  items: Int32Array;
  starts: Int32Array;
  stratum: Int32Array;
  strata: number;
}

export function groupByUnit(labels: Labels): Grouping {
  const { classes, y, units } = labels;
  const { of: unit, count } = renumber(units);
  return { unit, units: count, ...bucket(unit, count), ...outputOf(labels).stratify(y, classes.length, count) };
}

export function unitsPerClass({ unit, items, stratum }: Grouping, classes: number): Int32Array {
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
export function deal(grouping: Grouping, kept: Uint8Array, folds: number, sealed: number, seed: number): Int8Array {
  const { units, items, starts, stratum, strata } = grouping;
  const shares = [...Array<number>(folds).fill((1 - sealed) / folds), ...(sealed > 0 ? [sealed] : [])];
  const totals = new Float64Array(strata);
  for (let row = 0; row < stratum.length; row++) totals[stratum[row]]++;
  const held = shares.map(() => new Float64Array(strata));
  const sizes = new Float64Array(shares.length);
  const own = new Float64Array(strata);
  const parts = new Int8Array(units).fill(ALWAYS);

  for (const unit of dealingOrder(grouping, seed)) {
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

/** As `deal`, but the sealed share is drawn first, and from the `sealable` rows alone. */
export function dealSealable(
  grouping: Grouping,
  kept: Uint8Array,
  folds: number,
  { sealed, seed, sealable }: { sealed: number; seed: number; sealable: Uint8Array },
): Int8Array {
  const barred = kept.map((rare, unit) => rare | (1 - sealable[grouping.items[grouping.starts[unit]]]));
  const share = (sealed * sealable.length) / sum(sealable);
  // A part with no share at all would be dealt to by dividing by 0.
  const drawn = deal(grouping, barred, 1, Math.min(share, 1 - 1e-9), seed);
  const taken = kept.map((rare, unit) => rare | Number(drawn[unit] === SEALED));
  return deal(grouping, taken, folds, 0, seed).map((part, unit) => (drawn[unit] === SEALED ? SEALED : part));
}

function dealingOrder({ units, starts }: Grouping, seed: number): Int32Array {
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
export function cutInOrder(
  grouping: Grouping,
  order: Int32Array,
  kept: Uint8Array,
  folds: number,
  sealed: number,
): Int8Array {
  const { min, max } = extent(order);
  const time = new Int32Array(grouping.units);
  for (let row = 0; row < order.length; row++) {
    time[grouping.unit[row]] = Math.max(time[grouping.unit[row]], order[row] - min);
  }
  const rowsAt = new Int32Array(max - min + 1);
  for (let row = 0; row < order.length; row++) rowsAt[time[grouping.unit[row]]]++;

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
