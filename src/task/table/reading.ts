import { areSerials, type DateOrder, dateSql, weighDates } from "./dates.ts";
import { isMissing, type Mark, missingSql, numberSql, weighNumbers } from "./numbers.ts";
import { tally } from "./words.ts";

/** How a column's cells are read. */
export type Reading =
  | { role: "number"; format: Mark | "flag"; unit?: string }
  | { role: "date"; format: DateOrder }
  | { role: "category" | "text" | "file" };

export interface Judgement {
  reading: Reading;
  /** A cell that could be read two ways, where nothing in the file says which. */
  unsure?: string;
}

/** What the rest of a file suggests, for a column whose own cells could go either way. */
export interface Habits {
  mark: Mark;
  markProven: boolean;
  order?: "dmy" | "mdy";
}

/** A column is numbers or dates while at least this share of its filled cells are. */
export const READABLE = 0.95;

/** A sample of a column: its distinct cells, trimmed, without the missing ones, each with its count. */
export type Cells = [string, number][];

export function cellsOf(column: readonly (string | null)[]): Cells {
  return tally(column.map((cell) => cell?.trim() ?? null)).filter(([cell]) => !isMissing(cell));
}

export function habitsOf(columns: readonly Cells[], separator: string | null): Habits {
  const few = columns.map((cells) => cells.slice(0, 50));
  const marks = few.map(weighNumbers).flatMap(({ share, mark }) => (share >= READABLE ? [mark] : []));
  const orders = few.map(weighDates).flatMap(({ share, order }) => (share >= READABLE ? [order] : []));
  const onlyOne = <T extends string>(all: string[], choices: T[]) => {
    const found = choices.filter((choice) => all.includes(choice));
    return found.length === 1 ? found[0] : undefined;
  };
  const mark = separator === null ? "point" : onlyOne<Mark>(marks, ["point", "comma"]);
  const commas = separator === ";" && few.some((cells) => cells.some(([cell]) => /^-?\d+,\d+$/.test(cell)));
  return {
    mark: mark ?? (commas ? "comma" : "point"),
    markProven: mark !== undefined,
    order: onlyOne(orders, ["dmy", "mdy"] as const),
  };
}

/** Sales to date are no date. */
const DATE_NAME = /(?<!to[\W_])(?<![a-z])(date|datetime|timestamp)(?![a-z])/i;

/** Decides what a column of the training file is. */
export function judge(name: string, cells: Cells, habits: Habits): Judgement {
  if (cells.length === 0) return { reading: { role: "category" } };
  if (cells.every(([cell]) => /^(true|false)$/i.test(cell))) return { reading: { role: "number", format: "flag" } };
  if (DATE_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, " ")) && areSerials(cells)) return asDate(cells, habits);
  const total = cells.reduce((sum, [, count]) => sum + count, 0);
  // In a small table, one stray cell is already more than the usual share.
  const enough = total >= 8 && cells.length > 5 ? Math.min(READABLE, (total - 1) / total) : READABLE;
  const numbers = weighNumbers(cells);
  // A word among a few codes, as in 0, 1, 2, 3+, is one more code.
  const codes = (numbers.share < 1 && cells.length <= 5) || areCodes(cells);
  if (numbers.share >= enough && !codes) return asNumber(cells, habits);
  if (weighDates(cells).share >= enough) return asDate(cells, habits);
  const words = cells.reduce(
    (sum, [cell]) =>
      sum + (cell.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{1,2}|\S+/gu)?.length ?? 0),
    0,
  );
  const prose = words / cells.length >= 3 && (cells.length > 0.3 * total || cells.length > 200) && cells.length >= 10;
  return { reading: { role: prose ? "text" : "category" } };
}

/** Zero-padded digits, or more digits than a double keeps. */
function areCodes(cells: Cells): boolean {
  const digits = cells.filter(([cell]) => /^\d+$/.test(cell));
  return digits.length >= 0.9 * cells.length && digits.some(([cell]) => /^0\d|^\d{17}/.test(cell));
}

/** Decides how a new file spells a column whose role is known. Where its cells could go either way, training decides. */
export function rejudge(cells: Cells, habits: Habits, known: Reading): Judgement {
  if (known.role === "number" && known.format !== "flag") {
    const { reading } = asNumber(cells, habits.markProven ? habits : { ...habits, mark: known.format });
    return { reading: { ...reading, unit: known.unit ?? reading.unit } };
  }
  if (known.role !== "date") return { reading: known };
  return asDate(cells, known.format === "dmy" || known.format === "mdy" ? { ...habits, order: known.format } : habits);
}

export function asNumber(
  cells: Cells,
  habits: Habits,
): Judgement & { reading: { role: "number"; format: Mark; unit?: string } } {
  const { mark, unit } = weighNumbers(cells);
  const format = mark === "point" || mark === "comma" ? mark : habits.mark;
  const unsure = mark === "either" && !habits.markProven ? cells.find(([cell]) => /[.,]/.test(cell))?.[0] : undefined;
  return { reading: { role: "number", format, ...(unit ? { unit } : {}) }, unsure };
}

function asDate(cells: Cells, habits: Habits): Judgement {
  if (areSerials(cells)) return { reading: { role: "date", format: "serial" } };
  const { order } = weighDates(cells);
  if (order !== "either") return { reading: { role: "date", format: order } };
  // Of 01/02/2024 and 01/03/2024, the part that never changes is more likely the day.
  const firsts = new Set(cells.map(([cell]) => Number.parseInt(cell, 10)));
  const format = habits.order ?? (firsts.size === 1 && firsts.has(1) ? "dmy" : "mdy");
  return { reading: { role: "date", format }, unsure: habits.order ? undefined : cells[0][0] };
}

export function textSql(cell: string): string {
  return `nullif(nfc_normalize(trim(${cell})), '')`;
}

/** SQL for a cell's typed value. A filled cell that cannot be read becomes infinity, so that it can be counted. */
export function valueSql(cell: string, reading: Reading, plainOnly = false): string {
  const otherwise = (type: string) => `CASE WHEN NOT ${missingSql(cell)} THEN 'infinity'::${type} END`;
  if (reading.role === "date") return `coalesce(${dateSql(cell, reading.format)}, ${otherwise("TIMESTAMP")})`;
  if (reading.role === "file") return `CASE WHEN NOT ${missingSql(cell)} THEN ${cell} END`;
  if (reading.role !== "number") return textSql(`replace(${cell}, chr(160), ' ')`);
  if (plainOnly) return `coalesce(try_cast(${cell} AS DOUBLE), CASE WHEN ${cell} <> '' THEN 'infinity'::DOUBLE END)`;
  const flag = `coalesce(try_cast(trim(${cell}) AS BOOLEAN)::DOUBLE, try_cast(${cell} AS DOUBLE))`;
  const value = reading.format === "flag" ? flag : numberSql(cell, reading.format, reading.unit);
  return `coalesce(${value}, ${otherwise("DOUBLE")})`;
}
