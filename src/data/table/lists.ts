// src/python/deliver/nested.py reads lists by the same rules, for the delivered model.
import { cleanText, parseText } from "./categories.ts";
import { listed, quoted, tally } from "./words.ts";

/** Of a text column whose cells are sets of items. */
export interface ListReading {
  /** What stands between the items of a cell that has no brackets. */
  separator?: string;
}

type Cells = readonly (readonly [string, number])[];

/** As JSON, Python, NumPy and PostgreSQL write a list. Braces around keys are an object. */
const BRACKETED = /^(\[.*\]|\{(?!\s*("[^"]*"|'[^']*')\s*:).*\})$/s;
const ITEM = /u?(?:"([^"\\]*(?:\\.[^"\\]*)*)"|'([^'\\]*(?:\\.[^'\\]*)*)')(\s*:)?|([^\s,[\]{}][^,[\]{}]*)/gs;
const NUMBERS = /^[-+.\deE\s]+$/;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

/** The values between a cell's brackets at any depth, in order and without the keys of objects. Null if it has none. */
function bracketedItems(cell: string): string[] | null {
  if (!BRACKETED.test(cell)) return null;
  return [...cell.matchAll(ITEM)].flatMap(([, double, single, colon, bare]) => {
    if (bare === undefined) return colon ? [] : [unescaped(double ?? single)];
    const word = bare.trim();
    return NUMBERS.test(word) ? word.split(/\s+/) : /^(True|False)$/.test(word) ? word.toLowerCase() : word;
  });
}

function unescaped(text: string): string {
  return text.replace(/\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)/gs, (_, code: string) =>
    code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
  );
}

/** One spelling for a set however it was written: a JSON list of distinct strings in order. An empty one is missing. */
export function parseList(raw: string, { separator }: ListReading): string | null {
  const cell = cleanText(raw);
  const items = bracketedItems(cell) ?? (separator ? cell.split(separator) : [cell]);
  const distinct = new Set(items.flatMap((item) => parseText(item)?.replace(/^(-?\d+)\.0+$/, "$1") ?? []));
  return distinct.size > 0 ? JSON.stringify([...distinct].sort()) : null;
}

/** Whether these distinct cells are lists in brackets. Fractions are measurements, whose order a set would lose. */
export function areLists(cells: Cells): boolean {
  const lists = cells.map(([cell]) => cell).filter((cell) => BRACKETED.test(cell));
  if (lists.length < 0.95 * cells.length || !lists.some((cell) => /[,"']|\d \d/.test(cell))) return false;
  const items = lists.slice(0, 200).flatMap((cell) => bracketedItems(cell) ?? []);
  return items.filter((item) => /^-?\d*\.\d*[1-9]/.test(item)).length <= items.length / 2;
}

/** The mark between tags, where cells have varying numbers of them and nearly every tag recurs in another mix. */
export function tagSeparator(cells: Cells): string | undefined {
  if (cells.length < 10) return undefined;
  return ["|", ";", ","].find((mark) => {
    if (cells.filter(([cell]) => cell.includes(mark)).length < cells.length / 2) return false;
    const lists = cells.map(([cell]) => cell.split(mark).map((item) => item.trim()));
    const items = lists.flat().filter(Boolean);
    const alone = tally(items).filter(([, count]) => count === 1).length;
    const usual = tally(lists.map(({ length }) => length))[0][1];
    return usual <= 0.8 * lists.length && alone <= 0.15 * items.length;
  });
}

/** What a chat is told of these cells, which `parseList` gave, with so many of the commonest items. */
export function describeLists(column: readonly unknown[], examples: number): string {
  const lists = column.flatMap((cell) => (cell === null ? [] : [JSON.parse(String(cell)) as string[]]));
  const items = lists.flat();
  const counts = tally(items);
  const common = counts.slice(0, examples).map(([item]) => quoted(item, 30));
  return (
    "each cell is a set, spelt as a sorted JSON list of strings (use json.loads), and an empty one is missing; " +
    `about ${Math.round(items.length / lists.length)} items a cell, ${counts.length} different items` +
    (examples > 0 ? `, most often ${listed(common)}` : "")
  );
}
