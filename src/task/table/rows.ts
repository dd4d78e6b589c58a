import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { csvLine } from "./csv.ts";
import { folded } from "./names.ts";
import { quoted, tally } from "./words.ts";

/** The flags that settle what a file leaves open. */
export interface FileOptions {
  sheet?: string;
  encoding?: string;
  separator?: string;
  /** False under `--no-header`: the columns are then named 1, 2, 3 and so on. */
  header?: boolean;
}

export interface Want extends FileOptions {
  /** Columns that the table should have. They mark its header and its sheet. */
  names: readonly string[];
  /** Each of the rows to predict gets an answer, so one is left out only on proof that it is none. */
  rows?: "new";
  /** Of the training file: its target, and how many columns it had if it had no header. */
  target?: string;
  width?: number;
}

/** `apart`: an empty line stands above it. */
export type Row = { cells: string[]; line: number; apart?: boolean };

/** How many rows show where a table starts, and how many at its end may be notes. */
export const HEAD_ROWS = 200;
const TOTAL = /^\s*((grand )?totals?|sum|summe|gesamt|average|mean|合計|合计|итого)\s*:?\s*$/i;
const NOTE = /^\s*([*#†©]|```|(sources?|notes?|quelle|fuente)\s*:)/i;
/** A row that starts otherwise, and has more cells, is surely a row. */
export const FOOTER = `(?i)${TOTAL.source}|${NOTE.source}`;

const isFilled = (cell = "") => cell.trim() !== "";
const isNumeric = (cell = "") => /^[\s$€£(+-]*\.?\d[\d\s.,:/T-]*(e[+-]?\d+)?[\s%€)Z]*$/i.test(cell);
const isWord = (cell = "") =>
  /[\p{L}%°]/u.test(cell) && !isNumeric(cell) && !/^\s*(n\/?a|nan|null|none)\s*$/i.test(cell);
const column = (rows: string[][], i: number) => rows.map((row) => row[i]).filter(isFilled);
const numeric = (cells: string[]) => cells.filter(isNumeric).length > cells.filter(isWord).length;

/** The header is the first full row, unless a lower one has more of the wanted names. `known` counts those. */
export function findHeader(rows: string[][], want: Want): { at: number; known: number; headless: boolean } {
  const wanted = new Set(want.names.map(folded));
  const fills = rows.map((row) => row.filter(isFilled).length);
  const usual = tally(fills.filter(Boolean).reverse())[0]?.[0] ?? 0;
  // A title, a note or a row of group names fills fewer cells than the rows do.
  const least = Math.max(Math.min(2, usual), want.header === false ? Math.min(usual, 2) : usual - 1);
  const first = Math.max(
    0,
    fills.findIndex((fill, at) => fill >= least && rows[at].length >= usual),
  );
  if (want.header === false) return { at: first, known: 0, headless: true };
  const named = rows.map((row) => row.filter((cell) => isWord(cell) && wanted.has(folded(cell))).length);
  const holdsData = (at: number) =>
    isData(
      rows[at],
      rows.slice(at + 1).filter((row) => `${row}` !== `${rows[at]}`),
      named[at] > 0,
      at <= first,
    );
  const merit = (at: number) => named[at] + Number(fills[at] >= least) / 2;
  const naming = [...rows.keys()].filter((at) => named[at] > 0).sort((a, b) => merit(b) - merit(a) || a - b);
  const at = naming.slice(0, 5).find((at) => !holdsData(at));
  if (at !== undefined) return { at, known: named[at], headless: false };
  return { at: first, known: 0, headless: rows.length > 1 && holdsData(first) };
}

/** Whether a row is like those below it: numbers above their numbers or, among words alone, values that they have too. */
function isData(row: string[], below: string[][], known: boolean, top: boolean): boolean {
  const columns = row.slice(0, 1000).map((_, i) => column(below, i));
  const overNumbers = columns.flatMap((cells, i) => (numeric(cells) ? [row[i]] : []));
  const recurring = columns.filter((cells, i) => cells.includes(row[i]) && !isNumeric(row[i])).length;
  if (overNumbers.some(isWord)) return !top && recurring > 0;
  if (!overNumbers.some(isNumeric))
    return recurring > (known && top ? columns.length / 2 : 0) || (!top && below.length === 0);
  // Years, or pandas' 0, 1, 2, can be names.
  const counting = overNumbers.every((cell, i) => Number(cell) === Number(overNumbers[0]) + i);
  return recurring > 0 || !((known && top) || (counting && row.length > 2 && overNumbers.length > 1));
}

/** Units under the header: words, and none of its values, above each column of numbers. */
export function isUnits(row: string[], below: string[][]): boolean {
  if (row.some(isNumeric) || below.length < 3) return false;
  const filled = row.flatMap((cell, i) => (isWord(cell) ? [{ cell, cells: column(below, i) }] : []));
  const units = filled.filter(({ cells }) => numeric(cells)).length;
  return units >= Math.min(2, filled.length || 1) && !filled.some(({ cell, cells }) => cells.includes(cell));
}

/** CSV text of the rows below the header, without the empty ones, copies of the header, totals and notes. */
export async function* tableText(
  rows: AsyncIterable<Row> | Row[],
  head: Row[],
  file: string,
  want: Want,
  warnings: string[],
) {
  const header = head[0].cells;
  const body = head.slice(want.header === false ? 0 : 1).map(({ cells }) => cells);
  const leftOut = (row: Row, what: string) => {
    const text = quoted(row.cells.filter(isFilled).join(" "), 40);
    if (warnings.length < 5) warnings.push(`Line ${row.line} of ${file} holds ${what}, and is left out: ${text}.`);
  };
  const line = ({ cells, line }: Row) => {
    if (!cells.slice(header.length).some(isFilled)) return csvLine(header.map((_, i) => cells[i] ?? ""));
    throw new UserFault(
      `Line ${line} of ${file} has more cells than the header's ${counted(header.length, "name")}. A cell that holds the separator needs quotes.`,
    );
  };
  // DuckDB takes its line ends from the first line, so that holds no cell.
  yield csvLine(header.map(() => "c"));
  const held: Row[] = [];
  let [apart, count] = [false, 0];
  for await (const row of rows) {
    // With one column, an empty cell is written "" and is a row.
    if (!row.cells.some(isFilled) && header.length > 1) apart = true;
    else if (want.header !== false && header.every((name, i) => name === row.cells[i])) continue;
    else if (want.header !== false && count++ === 0 && isUnits(row.cells, body.slice(1))) leftOut(row, "units");
    else {
      held.push(apart ? { ...row, apart } : row);
      apart = false;
    }
    if (held.length > 5 * HEAD_ROWS)
      yield held
        .splice(0, 4 * HEAD_ROWS)
        .map(line)
        .join("");
  }
  const isRow = (row: Row, at: number) =>
    at === 0 || !footer(row, held.slice(0, at), header.length, want, count > held.length + 1);
  for (const row of held.splice(held.findLastIndex(isRow) + 1)) leftOut(row, "a note or totals");
  yield held.map(line).join("");
}

/** Whether a row at the table's end is a note or its totals. `partial`: there are more rows than those `above`. */
function footer({ cells, apart }: Row, above: Row[], width: number, { rows }: Want, partial: boolean): boolean {
  const full = above.map((row) => row.cells).filter((row) => row.filter(isFilled).length > Math.min(1, width - 1));
  const [at, fill] = [cells.findIndex(isFilled), cells.filter(isFilled).length];
  const others = column(full, at);
  if (at < 0 || isNumeric(cells[at]) || others.includes(cells[at])) return false;
  if (TOTAL.test(cells[at])) {
    const value = (cell: string) => Number(cell.replace(/[^\d.,-]|[.,](?=\d{3}[.,])/g, "").replace(",", "."));
    const sums = cells.some((cell, i) => {
      const parts = column(full, i).filter(isNumeric).map(value);
      const excess = value(cell) / parts.reduce((sum, part) => sum + part, 0) - 1;
      return isNumeric(cell) && parts.filter(Boolean).length > 2 && (partial ? excess > 0 : Math.abs(excess) < 1e-3);
    });
    const gaps = full[0]?.some((_, i) => !isFilled(cells[i]) && column(full, i).length === full.length);
    return numeric(others) || sums || (gaps && rows !== "new");
  }
  const shape = (cell: string) => cell.replace(/\p{L}+/gu, "a").replace(/\d+/g, "0");
  if (others.filter((cell) => shape(cell) === shape(cells[at])).length > 1) return false;
  const short = cells.length < width;
  if (NOTE.test(cells[at]))
    return width > 1 ? fill === 1 || fill < width || numeric(others) : Boolean(apart) || numeric(others);
  if (width === 1) return false;
  return fill === 1
    ? rows !== "new" || short || apart || numeric(others)
    : short && (Boolean(apart) || numeric(others));
}
