// src/python/deliver/cells.py reads cells by the same rules, for the delivered model.
import { tally } from "./words.ts";

/** A model stored before these were recorded has none of them, and its categories are only cleaned. */
export interface Categories {
  /** The training file's, each in its commonest spelling, the commonest first. */
  categories?: string[];
  /** The category that a blank or a missing mark is, such as `None`. Otherwise they are missing. */
  blank?: string;
  /** The length that codes are padded to with zeros. */
  digits?: number;
  /** The share of training rows whose category no other row has: what to expect of new rows. */
  unseen?: number;
}

export const MOST_CATEGORIES = 100_000;

/** pandas reads all of these as NaN, so a model that told them apart would give a DataFrame other answers than a file. */
const BLANKS = new Set([
  ...["", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>"],
  ...["#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"],
]);
const WHOLE = /^([-+]?\d{1,30})(\.0*)?$/;
const NUMERIC = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?$/i;

export function cleanText(cell: string): string {
  return cell.trim().replaceAll("\u00a0", " ").normalize();
}

/** A cell without full-width letters, invisible characters or a final full stop. */
function plainWord(cell: string): string {
  return cell.normalize("NFKC").replace(/[\0\u200b]|(?<=[^.]{2})\.$/g, "");
}

/** One spelling for `7`, `007` and `7.0`, which pandas also reads alike. */
function plainCode(word: string): string {
  const cell = plainWord(word);
  const whole = WHOLE.exec(cell);
  return whole ? String(BigInt(whole[1])) : cell.length < 30 && NUMERIC.test(cell) ? String(Number(cell)) : cell;
}

/** Gives the key that joins `Yes` and `YES`. Where the cells include `a` and `A`, or `AaB` and `aab`, case has a meaning. */
export function wordKey(words: readonly string[]): (cell: string) => string {
  const isFlag = (cell: string) => /^(true|false|yes|no)$/i.test(cell);
  const cells = [...new Set(words.map(plainWord))];
  const counts = new Map(tally(cells.map((cell) => cell.toLowerCase())));
  const cased = cells.some(
    (cell) => counts.get(cell.toLowerCase()) !== 1 && !isFlag(cell) && (cell.length < 3 || /[a-z][A-Z]/.test(cell)),
  );
  return (cell) => (cased && !isFlag(cell) ? plainWord(cell) : plainWord(cell).toLowerCase());
}

/** Settles a training column's categories from its distinct cells and their counts, the commonest first. */
export function findCategories(counted: readonly [string, number][], rows: number): Categories {
  const cells = counted.map(([cell, count]) => [cleanText(cell), count] as const);
  const filled = cells.filter(([cell]) => !BLANKS.has(cell));
  const key = wordKey(filled.map(([cell]) => plainCode(cell)));
  const groups = new Map<string, { spelling: string; count: number }>();
  for (const [cell, count] of filled) {
    const same = key(plainCode(cell));
    const group = groups.get(same) ?? { spelling: cell, count: 0 };
    groups.set(same, { ...group, count: group.count + count });
  }
  const categories = [...groups.values()].map(({ spelling }) => spelling);
  const blank = cells.find(([cell]) => BLANKS.has(cell))?.[0];
  const codes = categories.filter((cell) => /^\d+$/.test(cell));
  const padded = codes.some((code) => /^0\d/.test(code)) && codes.every((code) => code.length === codes[0].length);
  const unlisted = rows - counted.reduce((sum, [, count]) => sum + count, 0);
  const once = [...groups.values()].filter(({ count }) => count === 1).length;
  return {
    categories,
    ...(blank && { blank }),
    ...(padded && { digits: codes[0].length }),
    unseen: Number(((once + unlisted) / rows).toFixed(4)),
  };
}

/** Gives each cell its spelling in training. `onNew` hears of one that training lacks. */
export function categoryParser({ categories, blank, digits = 0 }: Categories, onNew?: (cell: string) => void) {
  const known = new Set(categories);
  const key = (cell: string) => plainCode(cell).toLowerCase();
  const alike = new Map(categories?.toReversed().map((spelling) => [key(spelling), spelling]));
  return (raw: string): string | null => {
    if (known.has(raw)) return raw;
    const cell = cleanText(raw);
    if (!categories) return cell || null;
    if (BLANKS.has(cell)) return blank ?? null;
    const spelling = known.has(cell) ? cell : alike.get(key(cell));
    if (spelling !== undefined) return spelling;
    onNew?.(cell);
    return WHOLE.test(cell) ? plainCode(cell).padStart(digits, "0") : cell;
  };
}

/** Free text is cleaned, and keeps its spelling. */
export function parseText(raw: string): string | null {
  const cell = cleanText(raw);
  return BLANKS.has(cell) ? null : cell;
}
