import { DOUBLE, DuckDBScalarFunction, INTEGER, VARCHAR } from "@duckdb/node-api";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { categoryParser, findCategories, MOST_CATEGORIES, parseText } from "./categories.ts";
import type { Database } from "./database.ts";
import { parseDate } from "./dates.ts";
import { LIMITS, sampleSize } from "./limits.ts";
import { parseList } from "./lists.ts";
import { isMissing, parseNumber } from "./numbers.ts";
import { type Cells, countCells, isParsed, type Reading } from "./reading.ts";
import type { Source } from "./source.ts";
import { listed, named, quoted } from "./words.ts";

/** A file's first rows, from which its columns are judged. */
export interface Head {
  columns: (string | null)[][];
  cells: Cells[];
}

export async function readHead(db: Database, source: Source): Promise<Head> {
  const all = source.names.map((_, i) => `c${i}`);
  const columns = await db.columns<string | null>(all, `${source.from} LIMIT ${sampleSize(all.length)}`);
  if (columns[0].length === 0) throw new UserFault(`${source.file} has a header and no rows. Give a table with rows.`);
  return { columns, cells: columns.map(countCells) };
}

/** Filled cells of these columns from all through the file, whose first rows may be sorted or blank. */
export async function sampleCells(db: Database, source: Source, indexes: number[]): Promise<Cells[]> {
  if (indexes.length === 0) return [];
  const size = sampleSize(indexes.length);
  const samples = indexes.map((i) => `arg_min(c${i}, hash(n), ${size}) FILTER (c${i} NOT IN ('', 'NA'))`);
  const found = await db.columns<string[] | null>(samples, `(SELECT *, row_number() OVER () AS n FROM ${source.from})`);
  return found.map(([cells]) => countCells(cells ?? []));
}

/** A column of the file, to be typed. */
export interface ColumnToLoad {
  index: number;
  /** Its name in the typed table. */
  as: string;
  reading: Reading;
  /** Left as it is spelled, for `settleCategories`. */
  raw?: boolean;
}

/** The filled cells of a column that are no number or date, or none of training's categories. */
export interface Strays {
  count: number;
  examples: Set<string>;
}

let defined = 0;

/** Gives SQL for a cell's value under each reading. DuckDB casts plain cells at full speed, and calls back for the rest. */
export async function defineParsers(db: Database, readings: Reading[]) {
  const strays = readings.map((): Strays => ({ count: 0, examples: new Set() }));
  const parsers = readings.map((reading, i) =>
    cellParser(reading, (cell) => {
      if (strays[i].examples.size < 50) strays[i].examples.add(cell);
      strays[i].count++;
    }),
  );
  const name = `parse${defined++}`;
  for (const returnType of [DOUBLE, VARCHAR]) {
    const scalar = DuckDBScalarFunction.create({
      name: `${name}_${returnType}`,
      returnType,
      parameterTypes: [VARCHAR, INTEGER],
      volatile: true,
      mainFunction(_, input, output) {
        const cells = input.getColumnVector(0);
        const parse = parsers[input.getColumnVector(1).getItem(0) as number];
        for (let row = 0; row < cells.itemCount; row++) {
          const cell = cells.getItem(row) as string | null;
          output.setItem(row, cell === null ? null : parse(cell));
        }
        output.flush();
      },
    });
    await db.define(scalar);
  }
  const sql = (i: number, cell: string): string => {
    const reading = readings[i];
    if (!isParsed(reading)) return `${name}_VARCHAR(coalesce(${cell}, ''), ${i})`;
    const parsed = `CASE WHEN ${cell} <> '' THEN ${name}_DOUBLE(${cell}, ${i}) END`;
    if (reading.role === "date") {
      const iso = `${cell} LIKE '____-__-__' OR ${cell} LIKE '____-__-__ __:__:__'`;
      return `coalesce(CASE WHEN ${iso} THEN try_cast(${cell} AS TIMESTAMP) END, make_timestamp((${parsed})::BIGINT))`;
    }
    if (reading.format === "duration" || reading.largest) return parsed;
    const plain = reading.format === "comma" ? `replace(replace(${cell}, '.', 'x'), ',', '.')` : cell;
    return `coalesce(try_cast(${plain} AS DOUBLE), ${parsed})`;
  };
  return { sql, strays };
}

function cellParser(reading: Reading, onStray: (cell: string) => void): (cell: string) => string | number | null {
  if (reading.role === "file") return (cell) => (isMissing(cell.trim()) ? null : cell);
  if (reading.role === "text") return (cell) => (reading.list ? parseList(cell, reading.list) : parseText(cell));
  if (!isParsed(reading)) return categoryParser(reading, onStray);
  return (raw) => {
    const cell = raw.trim();
    if (isMissing(cell) || reading.missing?.includes(cell)) return null;
    const value = reading.role === "date" ? parseDate(cell, reading.format) : parseNumber(cell, reading);
    if (Number.isNaN(value)) onStray(cell);
    return Number.isFinite(value) ? value : null;
  };
}

export interface Loaded {
  count: number;
  /** For each wanted column, its cells with a value. */
  filled: number[];
  strays: Strays[];
}

/** Reads the whole file into `table`. `extra` is SQL for further columns. */
export async function load(
  db: Database,
  source: Source,
  table: string,
  wanted: ColumnToLoad[],
  extra: string[],
): Promise<Loaded> {
  const readings = wanted.map(({ reading }) => reading);
  const { sql, strays } = await defineParsers(db, readings);
  const values = wanted.map(({ index, as, reading, raw }, i) => {
    if (raw && reading.role === "category") return `nullif(c${index}, '') AS ${as}`;
    const plain = reading.role === "number" && reading.format !== "duration";
    if (!plain || !source.stored.has(index)) return `${sql(i, `c${index}`)} AS ${as}`;
    if (!reading.largest) return `n${index} AS ${as}`;
    return `CASE WHEN abs(n${index}) <= ${reading.largest} THEN n${index} ELSE ${sql(i, `c${index}`)} END AS ${as}`;
  });
  await db.rows(`CREATE OR REPLACE TABLE ${table} AS SELECT ${[...values, ...extra]} FROM ${source.from}`);

  const counts = wanted.flatMap(({ as, reading }) => [
    `count(${as})`,
    reading.role === "number" ? `count_if(NOT isfinite(${as}))` : "0",
  ]);
  const [count, ...found] = (await db.columns<number | null>(["count(*)", ...counts], table)).map(([n]) => Number(n));
  if (count > LIMITS.rows) {
    throw new UserFault(
      `${source.file} has more than ${counted(LIMITS.rows, "row")}. Give a sample of it, or use script mode.`,
    );
  }
  const infinite = wanted.filter((_, i) => found[2 * i + 1] > 0);
  await rewrite(db, table, infinite, ({ as }) => `CASE WHEN isfinite(${as}) THEN ${as} END`);
  return { count, filled: wanted.map((_, i) => found[2 * i] - found[2 * i + 1]), strays };
}

export function strayWarnings({ file, names }: Source, wanted: ColumnToLoad[], { strays }: Loaded): string[] {
  const unread = wanted.flatMap(({ index, reading }, i) => {
    const { count, examples } = strays[i];
    return isParsed(reading) && count > 0 ? [`${count} in ${quoted(names[index])} (${named([...examples], 2)})`] : [];
  });
  const text = `Cells of ${file} that hold no usable number or date are taken as missing: ${listed(unread)}.`;
  return unread.length > 0 ? [text] : [];
}

/** Records the categories of these columns of `train` in their readings, and gives each category one spelling there. */
export async function settleCategories(db: Database, columns: ColumnToLoad[], rows: number): Promise<void> {
  if (columns.length === 0) return;
  const [places, lists] = await db.columns<number | Cells>(
    ["place", "list(json_array(cell, n) ORDER BY n DESC, cell)"],
    `(SELECT place, coalesce(value, '') AS cell, count(*) AS n
      FROM (SELECT unnest([${columns.map(({ as }) => as)}]) AS value, unnest(range(${columns.length})) AS place FROM train)
      GROUP BY place, value QUALIFY row_number() OVER (PARTITION BY place ORDER BY n DESC, cell) <= ${MOST_CATEGORIES})
    GROUP BY place`,
  );
  const respelled = (lists as Cells[]).flatMap((cells, i) => {
    const [column, found] = [columns[places[i] as number], findCategories(cells, rows)];
    const parse = categoryParser(found);
    column.reading = { role: "category", ...found };
    return cells.length === MOST_CATEGORIES || cells.some(([cell]) => parse(cell) !== (cell || null)) ? column : [];
  });
  if (respelled.length === 0) return;
  const readings = respelled.map(({ reading }) => reading);
  const { sql } = await defineParsers(db, readings);
  await rewrite(db, "train", respelled, ({ as }, i) => sql(i, as));
}

/** An UPDATE needs no second copy of the table, but takes minutes for thousands of columns. So does `* REPLACE`. */
async function rewrite(
  db: Database,
  table: string,
  columns: ColumnToLoad[],
  value: (one: ColumnToLoad, i: number) => string,
) {
  const values = new Map(columns.map((column, i) => [column.as, value(column, i)]));
  if (values.size > 100) {
    const all = (await db.rows<[string]>(`DESCRIBE ${table}`)).map(
      ([name]) => `${values.get(name) ?? name} AS ${name}`,
    );
    await db.rows(`CREATE OR REPLACE TABLE ${table} AS SELECT ${all} FROM ${table}`);
  } else if (values.size > 0) {
    await db.rows(`UPDATE ${table} SET ${[...values].map(([name, sql]) => `${name} = ${sql}`)}`);
  }
}

/** Makes the features at these indexes `f0` to `fN` of the table `train`. */
export async function keepFeatures(db: Database, kept: number[]): Promise<void> {
  const gaps = [...Array(kept.at(-1) ?? 0).keys()].filter((index) => !kept.includes(index));
  const moves = kept.flatMap((from, to) => (from === to ? [] : `RENAME f${from} TO f${to}`));
  const steps = [...gaps.map((index) => `DROP f${index}`), ...moves];
  // A copy takes time with the rows, and each ALTER with the columns.
  if (steps.length > 200) {
    const features = kept.map((from, to) => `f${from} AS f${to}`);
    await db.rows(`CREATE OR REPLACE TABLE train AS SELECT ${features}, COLUMNS('^[^f]') FROM train`);
  } else if (steps.length > 0) {
    await db.rows(steps.map((step) => `ALTER TABLE train ${step}`).join(";"));
  }
}
