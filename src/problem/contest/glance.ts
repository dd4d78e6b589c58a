import type { Database } from "../../data/table/database.ts";
import { sampleSize } from "../../data/table/limits.ts";
import { type Head, readHead, sampleCells } from "../../data/table/load.ts";
import { findName, hasIdName, isUnnamed } from "../../data/table/names.ts";
import type { Cells } from "../../data/table/reading.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";

/** A table's names and first rows. */
export interface Glance extends Head {
  file: string;
  names: string[];
}

export async function glance(db: Database, source: Source): Promise<Glance> {
  return { file: source.file, names: source.names, ...(await readHead(db, source)) };
}

/** A sample submission has a header, whatever the flags say of the other tables. */
export function withSample<T>(
  db: Database,
  file: string,
  { encoding, sheet }: ReadOptions,
  use: (source: Source) => Promise<T>,
  names = ["id"],
) {
  return withSource(db, file, { encoding, sheet, names, rows: "new" }, use);
}

/** With `cells` from all through the file, since a sample's first rows may be those of one series. */
export async function glanceAtSample(db: Database, source: Source): Promise<Glance> {
  const head = await glance(db, source);
  const whole = head.columns[0].length < sampleSize(head.names.length) || head.names.length > 20;
  return whole ? head : { ...head, cells: await sampleCells(db, source, [...head.names.keys()]) };
}

/** The sample with its id as the first column, where that stands further on. */
export function idFirst(sample: Glance): Glance {
  const { file, names, columns, cells } = sample;
  const at = names.findIndex(
    (name, i) => areDistinct(cells[i]) && (i === 0 ? !hasFractions(cells[i]) : hasIdName(name)),
  );
  const moved = <T>(all: T[]) => [all[at], ...all.toSpliced(at, 1)];
  return at > 0 ? { file, names: moved(names), columns: moved(columns), cells: moved(cells) } : sample;
}

export const has = ({ names }: Pick<Glance, "names">, name: string): boolean => findName(names, name) >= 0;

export const cellsOf = ({ names, cells }: Glance, name: string): Cells => cells[findName(names, name)] ?? [];

export const areDistinct = (cells: Cells): boolean => cells.length > 0 && cells.every(([, count]) => count === 1);

export function hasFractions(cells: Cells): boolean {
  const values = cells.map(([cell]) => Number(cell.replace(",", ".")));
  return values.every(Number.isFinite) && !values.every(Number.isInteger);
}

/** The columns that a sample submission asks for. The others say which row is meant. */
export function askedFor(sample: Glance, test?: Glance): string[] {
  const { names, cells } = sample;
  const real = names.filter((name, i) => !isUnnamed(name) || cells[i].length > 0);
  const keyed = areDistinct(cells[0]) && !hasFractions(cells[0]);
  const unknown = real.filter((name, i) => test && cellsOf(test, name).length === 0 && !(i === 0 && keyed));
  if (unknown.length > 0) return unknown;
  const standsIn = (some: Cells) =>
    some.length <= 1 || hasFractions(some) || some.every(([cell]) => /^[01]$/.test(cell));
  const lastKey = real.findLastIndex((name, i) => i === 0 || !standsIn(cellsOf(sample, name)));
  return real.slice(Math.max(1, Math.min(lastKey + 1, real.length - 1)));
}

/** What is left of `all` after each test in turn, passing over those that would leave nothing. */
export function narrow<T>(all: T[], ...tests: ((one: T) => unknown)[]): T[] {
  return tests.reduce((left, test) => (left.some(test) ? left.filter(test) : left), all);
}
