import type { Categories } from "./categories.ts";
import { type DateOrder, isSerial, parseDate } from "./dates.ts";
import { areLists, type ListReading, tagSeparator } from "./lists.ts";
import { commonUnit, isMissing, type NumberFormat, parseNumber } from "./numbers.ts";
import { tally } from "./words.ts";

interface Notation {
  /** Which of `.` and `,` the training file's numbers hold, or which of `.` and `/` its dates with the year last. */
  marks?: string;
  /** Stray cells of the training file, which it took as missing. */
  missing?: string[];
}

interface Text {
  list?: ListReading;
  /** How many a cell has on average, from which the cost of learning it follows. */
  characters?: number;
}

export type NumberReading = { role: "number" } & NumberFormat & Notation;
export type DateReading = { role: "date"; format: DateOrder } & Notation;

/** How a column's cells are read. Training settles it, and it is stored with the model. */
export type Reading = NumberReading | DateReading | ({ role: "category" | "text" | "file" } & Categories & Text);

/** A column is numbers or dates while at least this share of its filled cells are. */
export const READABLE = 0.95;

/** A sample of a column: its distinct cells, trimmed, without the missing ones, each with its count. */
export type Cells = [string, number][];

export function countCells(column: readonly (string | null)[]): Cells {
  return tally(column.map((cell) => cell?.trim() ?? null)).filter(([cell]) => !isMissing(cell));
}

export function isParsed(reading: Reading): reading is NumberReading | DateReading {
  return reading.role === "number" || reading.role === "date";
}

/** Sales to date are no date. */
const DATE_NAME = /(?<!to[\W_])(?<![a-z])(date|datetime|timestamp)(?![a-z])/i;

/** Decides what a column of the training file is. Its decimal mark or its order of day and month is settled later. */
export function inferReading(name: string, cells: Cells): Reading {
  if (cells.length === 0) return { role: "category" };
  if (cells.every(([cell]) => /^(true|false)$/i.test(cell))) return { role: "number", format: "flag" };
  if (DATE_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, " ")) && cells.every(([cell]) => isSerial(cell))) {
    return { role: "date", format: "serial" };
  }
  const total = cells.reduce((sum, [, count]) => sum + count, 0);
  const characters = Math.round(cells.reduce((sum, [cell, count]) => sum + cell.length * count, 0) / total);
  if (areLists(cells)) return { role: "text", list: {}, characters };
  // A word among a few codes, as in 0, 1, 2, 3+, is one more code. In a small table, one stray cell is already many.
  const strays = cells.length <= 5 ? 0 : Math.max(total >= 8 ? 1 : 0, (1 - READABLE) * total);
  const fits = (parse: (cell: string) => number, most = strays) => {
    let unread = 0;
    return !cells.some(([cell, count]) => {
      if (Number.isNaN(parse(cell))) unread += count;
      return unread > most;
    });
  };
  const number = numberReading(cells);
  if (!areCodes(cells) && fits((cell) => parseNumber(cell, number))) return number;
  const date = (cell: string) => (isSerial(cell) ? Number.NaN : parseDate(cell, "dmy"));
  if (fits(date, Math.max(strays, (1 - READABLE) * total))) return { role: "date", format: "ymd" };
  const separator = tagSeparator(cells);
  if (separator) return { role: "text", list: { separator }, characters };
  const words = cells.reduce(
    (sum, [cell]) =>
      sum + (cell.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{1,2}|\S+/gu)?.length ?? 0),
    0,
  );
  const prose = words / cells.length >= 3 && (cells.length > 0.3 * total || cells.length > 200) && cells.length >= 10;
  return prose ? { role: "text", characters } : { role: "category" };
}

/** Zero-padded digits, or more digits than a double keeps. */
function areCodes(cells: Cells): boolean {
  if (!cells.some(([cell]) => /^(0\d+|\d{17,})$/.test(cell))) return false;
  return cells.filter(([cell]) => /^\d+$/.test(cell)).length >= 0.9 * cells.length;
}

/** How these cells are read, if they are numbers. */
export function numberReading(counted: Cells): NumberReading {
  const cells = counted.slice(0, 1000).map(([cell]) => cell);
  if (cells.filter((cell) => /\d:\d\d/.test(cell)).length > cells.length / 2) {
    return { role: "number", format: "duration" };
  }
  const unit = commonUnit(cells);
  const reading: NumberReading = { role: "number", format: "point", ...(unit && { unit }) };
  const sizes = (some: string[]) => some.map((cell) => Math.abs(parseNumber(cell, reading))).filter(Number.isFinite);
  const bare = sizes(cells.filter((cell) => !cell.includes("%")));
  // Beside 0.3, 45% is 0.45, as a spreadsheet stores it. Beside 30, it is 45.
  if (bare.filter((size) => size > 1).length > 0.25 * bare.length) return reading;
  const percentages = sizes(cells.filter((cell) => cell.includes("%")));
  const largest = Math.max(1, ...bare, ...percentages.map((size) => size / 50));
  return { ...reading, fraction: true, ...(percentages.length > bare.length && { largest }) };
}
