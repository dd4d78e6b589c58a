import { UserFault } from "../../faults.ts";
import { literal } from "./database.ts";
import { folded } from "./names.ts";
import type { TableRequest } from "./types.ts";
import { quoted, tally } from "./words.ts";

/** `apart`: an empty line stands above it. */
export type Row = { cells: string[]; line: number; apart?: boolean };
export type Rows = AsyncIterable<Row> | Row[];

/** How many rows show where a table starts, and how many at its end may be notes. */
export const HEAD_ROWS = 200;
const TOTAL = /^\s*((grand )?totals?|sum|summe|gesamt|average|mean|合計|合计|итого)\s*:?\s*$/i;
const NOTE = /^\s*([*#†©]|```|(sources?|notes?|quelle|fuente)\s*:)/i;

const isFilled = (cell = "") => cell.trim() !== "";
/** Dates and times count too. What a cell really holds is settled later, column by column. */
const isNumber = (cell = "") => /^[\s$€£(+-]*\.?\d[\d\s.,:/T-]*(e[+-]?\d+)?[\s%€)Z]*$/i.test(cell);
const isWord = (cell = "") => /[\p{L}%°]/u.test(cell) && !isNumber(cell) && !/^(n\/?a|nan|null|none)$/i.test(cell);
const isName = (cell: string) => isWord(cell) || /^(19|20)\d\d$/.test(cell);
const areNumbers = (cells: string[]) => cells.filter(isNumber).length > cells.filter(isWord).length;
const amount = (cell: string) => Number(cell.replace(/[^\d.,-]|[.,](?=\d{3}[.,])/g, "").replace(",", "."));
const shape = (cell: string) => cell.replace(/\p{L}+/gu, "a").replace(/\d+/g, "0");
const filledCount = (row: string[]) => row.filter(isFilled).length;
const column = (rows: string[][], i: number) => rows.map((row) => row[i]).filter(isFilled);
const sameCells = (row: string[], other: string[]) => row.every((cell, i) => cell === other[i]);

/** The header is the first full row, unless another has more of the wanted names. `known` counts those. */
export function findHeader(rows: string[][], request: TableRequest): { at: number; known: number; headless: boolean } {
  const wanted = new Set(request.names.map(folded));
  const usualWidth = tally(rows.map(filledCount).filter(Boolean).reverse())[0]?.[0] ?? 0;
  // A title, a note or a row of group names fills fewer cells than the rows do.
  const least = Math.max(Math.min(2, usualWidth), request.header === false ? 0 : usualWidth - 1);
  const full = rows.map((row) => filledCount(row) >= least && row.length >= usualWidth);
  const first = Math.max(0, full.indexOf(true));
  if (request.header === false || rows.length === 0) return { at: first, known: 0, headless: false };
  const known = rows.map((row) => row.filter((cell) => isWord(cell) && wanted.has(folded(cell))).length);
  const candidates = [...rows.keys()].filter((at) => known[at] > 0);
  candidates.sort((a, b) => known[b] - known[a] || Number(full[b]) - Number(full[a]));
  const at = candidates
    .slice(0, 5)
    .find((at) => !isDataRow(rows[at], rows.slice(Math.min(at, first) + 1), at <= first));
  const headless = at === undefined && isDataRow(rows[first], rows.slice(first + 1), false);
  return { at: at ?? first, known: known[at ?? -1] ?? 0, headless };
}

/** Whether a row is like those below it. One that is `expected` to be the header has the benefit of the doubt. */
function isDataRow(row: string[], rest: string[][], expected: boolean): boolean {
  const below = rest.filter((other) => !sameCells(row, other));
  const columns = row.slice(0, 1000).map((_, i) => column(below, i));
  const recurring = columns.filter((cells, i) => isWord(row[i]) && cells.includes(row[i])).length;
  const overNumbers = row.filter((_, i) => areNumbers(columns[i] ?? []));
  const numbers = overNumbers.filter(isNumber);
  if (numbers.length === 0) return recurring > (expected || overNumbers.some(isWord) ? columns.length / 2 : 0);
  // Names may be years, or pandas' 0, 1, 2.
  const counting = row.length > 2 && numbers.length > 1 && numbers.every((cell, i) => +cell === +numbers[0] + i);
  const years = numbers.every((cell) => isName(cell) && !columns[row.indexOf(cell)].some(isName));
  return recurring > 0 || !(counting || years || expected || !areNumbers(overNumbers));
}

/** Units under the header: no number, and signs above columns of numbers alone, or in training words above two of them. */
export function isUnits(row: string[], below: string[][], request: TableRequest): boolean {
  if (row.some(isNumber) || below.length < 3 || row.some((cell, i) => column(below, i).includes(cell))) return false;
  const units = row.filter((cell, i) => (isWord(cell) || /^[-$€£]$/.test(cell)) && areNumbers(column(below, i)));
  return units.length === filledCount(row) || (request.rows !== "new" && units.filter(isWord).length > 1);
}

export function csvLine(cells: readonly string[]): string {
  const line = cells
    .map((cell) => (/[",\r\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell))
    .join(",");
  return `${line || '""'}\n`;
}

/** SQL for a row that `tableText` would surely keep: it is one line, and no note, totals or second header. */
export function isCleanSql(header: string[]): string {
  const others = [1, header.length >> 1, header.length - 1].map((i) => `c${i}`);
  return `coalesce(${others}) <> '' AND coalesce(c0, '') <> ${literal(header[0] || "\n")}
    AND NOT regexp_matches(coalesce(c0, ${others}), ${literal(`(?i)${TOTAL.source}|${NOTE.source}`)})
    AND NOT contains(concat(${header.map((_, i) => `c${i}`)}), ${literal("\n")})`;
}

/** CSV text of the table, without its empty rows, units, copies of the header, totals and notes. */
export async function* tableText(
  rows: Rows,
  head: string[][],
  file: string,
  request: TableRequest,
  warnings: string[],
) {
  const [header, headed] = [head[0], request.header !== false];
  const leaveOut = ({ cells, line }: Row, what: string) =>
    warnings.length < 5 &&
    warnings.push(`Left out line ${line} of ${file} as ${what}: ${quoted(cells.join(" ").trim())}.`);
  const text = ({ cells, line }: Row) => {
    if (!cells.slice(header.length).some(isFilled)) return csvLine(header.map((_, i) => cells[i] ?? ""));
    throw new UserFault(`Line ${line} of ${file} has more cells than the header. Quote any that holds the separator.`);
  };
  // DuckDB takes its line ends from the first line, so that holds no cell.
  yield csvLine(header.map(() => "c"));
  const pending: Row[] = [];
  let [apart, count] = [false, 0];
  for await (const row of rows) {
    // With one column, an empty cell is written "" and is a row.
    const empty = header.length > 1 && !row.cells.some(isFilled);
    if (!empty && !(headed && sameCells(header, row.cells))) {
      if (count++ === 0 && headed && isUnits(row.cells, head.slice(2), request)) leaveOut(row, "units");
      else pending.push(apart ? { ...row, apart } : row);
    }
    apart = empty;
    if (pending.length > 2 * HEAD_ROWS) yield pending.splice(0, HEAD_ROWS).map(text).join("");
  }
  const above = (at: number) => pending.slice(0, at).map(({ cells }) => cells);
  const isRow = (row: Row, at: number) => !isFooter(row, above(at), header.length, request, count > 2 * HEAD_ROWS);
  for (const row of pending.splice(pending.findLastIndex(isRow) + 1)) leaveOut(row, "a note or totals");
  yield pending.map(text).join("");
}

/** Whether a row at the table's end is a note or its totals. `partial`: there are more rows than those `above`. */
function isFooter(
  { cells, apart }: Row,
  above: string[][],
  width: number,
  request: TableRequest,
  partial: boolean,
): boolean {
  const rows = above.filter((row) => filledCount(row) >= Math.min(2, width));
  const start = cells.find(isFilled);
  const others = column(rows, cells.findIndex(isFilled));
  if (!start || rows.length === 0 || isNumber(start) || others.includes(start)) return false;
  if (TOTAL.test(start)) {
    const sums = cells.some((cell, i) => {
      const parts = column(rows, i).filter(isNumber).map(amount).filter(Boolean);
      const excess = amount(cell) / parts.reduce((sum, part) => sum + part, 0) - 1;
      return parts.length > 2 && isNumber(cell) && (partial ? excess > 0 : Math.abs(excess) < 1e-3);
    });
    return (
      sums ||
      areNumbers(others) ||
      (request.rows !== "new" && rows.every((row) => filledCount(row) > filledCount(cells)))
    );
  }
  if (others.filter((cell) => shape(cell) === shape(start)).length > 1) return false;
  const [lone, short] = [width > 1 && filledCount(cells) === 1, cells.length < width];
  if (NOTE.test(start) && (apart || short || filledCount(cells) < width - 1 || areNumbers(others))) return true;
  return (lone && (short || request.rows !== "new")) || ((lone || short) && (apart || areNumbers(others)));
}
