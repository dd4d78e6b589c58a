// A column of lists of numbers, all of one length, is so many columns of numbers: `v[0]`, `v[1]` and so on.
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { type Database, literal } from "./database.ts";
import { LIMITS } from "./limits.ts";
import { findName } from "./names.ts";
import { isMissing } from "./numbers.ts";
import type { Source } from "./source.ts";
import type { Feature } from "./types.ts";
import { quoted } from "./words.ts";

/** For JavaScript and for DuckDB. src/python/deliver/nested.py has the same. */
const ITEM = String.raw`[^\s,\[\]"']+`;
const NUMBER = /^([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|null|none|nan)$/i;
/** How many cells are looked at for a start. */
const LOOKED_AT = 20_000;

/** The training file with its vectors spread, and the `item` of each new column. Columns in `named` stay whole. */
export async function findVectors(db: Database, source: Source, named: readonly string[]) {
  const firsts = await db.columns<string | null>(
    source.names.map((_, i) => `c${i}`),
    `${source.from} LIMIT ${Math.min(200, Math.ceil(LOOKED_AT / source.names.length))}`,
  );
  const whole = named.flatMap((text) => [text, ...text.split(",")]).map((name) => findName(source.names, name));
  const lengths = new Map<number, number>();
  for (const [index, first] of firsts.entries()) {
    if (whole.includes(index) || vectorLength(first) === 0) continue;
    const [sizes] = await db.columns<number>(
      ["size"],
      `(SELECT DISTINCT len(${itemsSql(index)}) AS size FROM ${source.from} WHERE ${isVectorSql(index)})`,
    );
    const filled = sizes.filter((size) => size > 0);
    if (filled.length === 1) lengths.set(index, filled[0]);
  }
  const items = new Map(
    [...lengths].flatMap(([index, length]) =>
      itemNames(source.names[index], length).map(
        (name, at) => [name, { of: source.names[index], at, length }] as const,
      ),
    ),
  );
  return { source: spread(source, lengths), items };
}

/** New rows with the vectors spread that training's were, unless they come spread already. */
export function spreadVectors(source: Source, features: readonly Feature[]): Source {
  const packed = features.flatMap(({ name, item }) => (item && !source.names.includes(name) ? item : []));
  const lengths = new Map(packed.map(({ of, length }) => [findName(source.names, of), length]));
  lengths.delete(-1);
  return spread(source, lengths);
}

/** How many numbers each of these cells holds, or 0 unless that is the same for all, and more than one. */
function vectorLength(column: (string | null)[]): number {
  const cells = column.map((cell) => cell?.trim() ?? "").filter((cell) => !isMissing(cell) && cell !== "[]");
  if (cells.length === 0 || !cells.every((cell) => cell.startsWith("[") && cell.endsWith("]"))) return 0;
  const lists = cells.map((cell): string[] => cell.match(new RegExp(ITEM, "g")) ?? []);
  const { length } = lists[0];
  const alike = lists.every((list) => list.length === length && list.every((item) => NUMBER.test(item)));
  return alike && length > 1 ? length : 0;
}

const itemsSql = (index: number) => `regexp_extract_all(c${index}, ${literal(ITEM)})`;
const isVectorSql = (index: number) => `contains(c${index}, '[')`;
const itemNames = (name: string, length: number) => Array.from({ length }, (_, at) => `${name}[${at}]`);

function spread(source: Source, lengths: Map<number, number>): Source {
  if (lengths.size === 0) return source;
  const columns = source.names.flatMap((name, index) => {
    const length = lengths.get(index);
    if (!length) return [{ name, index, sql: `c${index}` }];
    return itemNames(name, length).map((item, at) => ({ name: item, index: -1, sql: `v${index}[${at + 1}]` }));
  });
  if (columns.length > LIMITS.columns) {
    const [index, length] = [...lengths].sort((a, b) => b[1] - a[1])[0];
    throw new UserFault(
      `Each cell of ${quoted(source.names[index])} in ${source.file} holds ${counted(length, "number")}, which makes more than ${counted(LIMITS.columns, "column")} in all. Leave it out with --drop, or use script mode.`,
    );
  }
  const vectors = [...lengths].map(([index, length]) => {
    const fault = `a cell of ${quoted(source.names[index])} is no list of ${length} numbers, as those in training are`;
    return `CASE WHEN len(${itemsSql(index)}) = ${length} THEN ${itemsSql(index)}
      WHEN len(${itemsSql(index)}) > (NOT ${isVectorSql(index)})::INTEGER THEN error(${literal(fault)}) END AS v${index}`;
  });
  const cells = columns.map(
    ({ sql, index }, i) => `${sql} AS c${i}${source.stored.has(index) ? `, n${index} AS n${i}` : ""}`,
  );
  const moved = (old?: Set<number>) => new Set(columns.flatMap(({ index }, i) => (old?.has(index) ? i : [])));
  return {
    ...source,
    names: columns.map(({ name }) => name),
    from: `(SELECT ${cells} FROM (SELECT *, ${vectors} FROM ${source.from}))`,
    stored: moved(source.stored),
    strings: moved(source.strings),
  };
}
