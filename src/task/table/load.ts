import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import type { Database } from "./database.ts";
import { LIMITS, sampleSize } from "./limits.ts";
import { type Cells, cellsOf, type Habits, habitsOf, type Judgement, valueSql } from "./reading.ts";
import type { Source } from "./source.ts";
import { listed, quoted } from "./words.ts";

/** A file's first rows, from which its columns are judged. */
export interface Head {
  columns: (string | null)[][];
  cells: Cells[];
  habits: Habits;
}

const TOTALS = ["total", "totals", "total:", "grand total", "sum"];

export async function readHead(db: Database, source: Source): Promise<Head> {
  const all = source.names.map((_, i) => `c${i}`);
  const columns = await db.columns<string | null>(all, `${source.from} LIMIT ${sampleSize(all.length)}`);
  const totals = columns[0].findIndex((cell) => TOTALS.includes(cell?.toLowerCase() ?? ""));
  if (totals >= 0 && totals === columns[0].length - 1) for (const column of columns) column.pop();
  if (columns[0].length === 0) throw new UserFault(`${source.file} has a header and no rows. Give a table with rows.`);
  const cells = columns.map(cellsOf);
  return { columns, cells, habits: habitsOf(cells, source.separator) };
}

/** A column of the file, to be typed. */
export interface Wanted extends Judgement {
  index: number;
  /** Its name in the typed table. */
  as: string;
}

export interface Loaded {
  count: number;
  /** For each wanted column: its cells with a value, and the filled ones that gave none. */
  filled: number[];
  lost: number[];
  warnings: string[];
}

/** Reads the whole file into `table`. `extra` is SQL for further columns. */
export async function load(
  db: Database,
  source: Source,
  table: string,
  wanted: Wanted[],
  extra: string[],
): Promise<Loaded> {
  // The SQL for every spelling of a number is costly to plan for thousands of columns, so a wide table tries plain casts first.
  const castable = wanted.filter(
    ({ reading }) => reading.role === "number" && reading.format === "point" && !reading.unit,
  );
  const plain = new Set(castable.length > 200 ? castable : []);
  const loaded = await loadOnce(db, source, table, wanted, extra, plain);
  const failed = wanted.filter((column, i) => loaded.lost[i] > 0 && plain.delete(column));
  return failed.length > 0 ? loadOnce(db, source, table, wanted, extra, plain) : loaded;
}

async function loadOnce(
  db: Database,
  source: Source,
  table: string,
  wanted: Wanted[],
  extra: string[],
  plain: Set<Wanted>,
): Promise<Loaded> {
  const values = wanted.map((column) => {
    const { index, as, reading } = column;
    const direct = reading.role === "number" && source.stored.has(index);
    return `${direct ? `n${index}` : valueSql(`c${index}`, reading, plain.has(column))} AS ${as}`;
  });
  const isTotal = `lower(c0) IN (${TOTALS.map((word) => `'${word}'`)}) AS is_total`;
  await db.rows(
    `CREATE OR REPLACE TABLE ${table} AS SELECT ${[...values, ...extra, isTotal, `${source.swallowing} AS swallows`]} FROM ${source.from}`,
  );

  const [[rows], [firstTotal], [openQuote]] = await db.columns<number | null>(
    ["count(*)", "min(rowid) FILTER (is_total)", "min(rowid) FILTER (swallows)"],
    table,
  );
  let count = Number(rows);
  if (count > LIMITS.rows) {
    throw new UserFault(
      `${source.file} has more than ${counted(LIMITS.rows, "row")}. Give a sample of it, or use script mode.`,
    );
  }
  const warnings: string[] = [];
  if (!/^UTF/.test(source.encoding)) {
    warnings.push(
      `${source.file} was read as ${source.encoding}, which is a guess. If letters look wrong, save it as UTF-8 with a byte-order mark.`,
    );
  }
  if (openQuote !== null) {
    warnings.push(
      `A cell in data row ${openQuote + 1} of ${source.file} holds lines that look like rows. If a quote was left open there, close it: those rows are lost.`,
    );
  }
  if (firstTotal === count - 1) {
    await db.rows(`DELETE FROM ${table} WHERE rowid = ${--count}`);
    warnings.push(`The last row of ${source.file} holds totals, and is left out.`);
  }

  const counts = wanted.flatMap(({ as, reading }) => [
    `count(${as})`,
    reading.role === "number" ? `count_if(isnan(${as}))` : "0",
    reading.role === "number" || reading.role === "date" ? `count_if(isinf(${as}))` : "0",
  ]);
  const found = (await db.columns<number | null>(counts, table)).map(([cell]) => Number(cell));
  const lost = wanted.map((_, i) => found[3 * i + 2]);
  const filled = wanted.map((_, i) => found[3 * i] - found[3 * i + 1] - lost[i]);
  for (const [i, { as }] of wanted.entries()) {
    if (filled[i] < found[3 * i]) await db.rows(`UPDATE ${table} SET ${as} = NULL WHERE NOT isfinite(${as})`);
  }
  return { count, filled, lost, warnings: [...warnings, ...doubts(source, wanted, lost)] };
}

function doubts(source: Source, wanted: Wanted[], lost: number[]): string[] {
  const name = ({ index }: Wanted) => quoted(source.names[index]);
  const unread = wanted.flatMap((column, i) => (lost[i] > 0 ? [`${lost[i]} in ${name(column)}`] : []));
  const warnings = wanted
    .flatMap((column) => (column.unsure ? [doubt(name(column), source.file, column)] : []))
    .slice(0, 5);
  if (unread.length === 0) return warnings;
  return [
    ...warnings,
    `Cells of ${source.file} that hold no usable number or date are taken as missing: ${listed(unread)}.`,
  ];
}

export function doubt(name: string, file: string, { reading, unsure = "" }: Judgement): string {
  const start = `${quoted(unsure)} in column ${name} of ${file} is ambiguous, and was read`;
  if (reading.role === "date") {
    return `${start} with the ${reading.format === "dmy" ? "day" : "month"} first. If that is wrong, write dates like 2024-12-31.`;
  }
  const mark = reading.role === "number" ? reading.format : "point";
  return `${start} with a decimal ${mark}. If that is wrong, write numbers like 1234.5.`;
}
