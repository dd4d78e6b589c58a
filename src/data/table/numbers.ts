// src/python/deliver/cells.py reads cells by the same rules, for the delivered model.

export type Mark = "point" | "comma";

export interface NumberFormat {
  /** The decimal mark; or True and False; or a length of time, read as seconds. */
  format: Mark | "flag" | "duration";
  /** What follows the numbers, as in `36 months`. */
  unit?: string;
  /** `45%` is 0.45. Otherwise it is 45. */
  fraction?: boolean;
  /** In a column of percentages, a larger number with no percent sign cannot be a fraction, and is not read. */
  largest?: number;
}

/** What people and programs write for a missing number or date. */
const MISSING = new Set([
  ...["", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "unknown", "<na>", "\\n"],
  ...["?", "-", "--", "–", "—", ".", "inf", "+inf", "-inf", "infinity", "-infinity"],
  ...["#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"],
  ...["1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"],
]);

export function isMissing(cell: string): boolean {
  return cell.length < 10 && MISSING.has(cell.toLowerCase());
}

const pattern = (group: string, mark: string) =>
  new RegExp(
    `^[-+]?((\\d+|[1-9]\\d{0,2}([${group} '’]\\d{3})+|[1-9]\\d?([${group}]\\d\\d)+[${group}]\\d{3})([${mark}]\\d*)?|[${mark}]\\d+)(e[-+]?\\d{1,3})?$`,
    "i",
  );
const PATTERN = { point: pattern(",", "."), comma: pattern(".", ",") };
const GROUPING = { point: /[, '’]/g, comma: /[. '’]/g };
const PLAIN = /^-?\d+(\.\d+)?$/;
const UNIT = /\d\s?([\p{L}°µ][\p{L}/²³]{0,9})$/u;
const DURATION = /^(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?:\s?([ap])m)?)?$/i;

/** A number without its unit, currency or percent sign, and with an accountant's minus in front. */
function undecorated(cell: string, unit = ""): string {
  if (PLAIN.test(cell)) return cell;
  return (unit && cell.endsWith(unit) ? cell.slice(0, -unit.length) : cell)
    .normalize("NFKC")
    .replace("−", "-")
    .replace(/ ?[$€£¥₹%] ?/g, "")
    .trim()
    .replace(/^\((.*)\)$|^(.*)-$/, "-$1$2");
}

/** The decimal mark that a cell proves. `either`: it reads as two different numbers, as 1.234 does. */
export function decimalMark(cell: string, unit?: string): Mark | "either" | undefined {
  if (!/[.,．，]/.test(cell)) return undefined;
  const text = undecorated(cell, unit);
  const [point, comma] = [PATTERN.point.test(text), PATTERN.comma.test(text)];
  return point && comma ? "either" : point ? "point" : comma ? "comma" : undefined;
}

/** A trimmed cell's number, or NaN. The other decimal mark counts only where the column's cannot be meant. */
export function parseNumber(cell: string, { format, unit, fraction, largest = Infinity }: NumberFormat): number {
  if (cell.length > 400) return Number.NaN;
  if (format === "duration") return parseDuration(cell);
  if (format === "flag" && /^(true|t|yes|y|false|f|no|n)$/i.test(cell)) return Number(/^[ty]/i.test(cell));
  const text = undecorated(cell, unit);
  const [usual, other] = format === "comma" ? (["comma", "point"] as const) : (["point", "comma"] as const);
  const mark = PATTERN[usual].test(text) ? usual : PATTERN[other].test(text) && other;
  if (!mark) return unit === "days" ? parseDuration(cell) / 86_400 : Number.NaN;
  const digits = text.replace(GROUPING[mark], "").replace(",", ".");
  if (/[%％]/.test(cell)) return Number(fraction ? `${digits}e-2` : digits);
  return Math.abs(Number(digits)) > largest ? Number.NaN : Number(digits);
}

/** Seconds, from `01:30:00` or `2 days 01:30:00`. A time of day counts from midnight. */
function parseDuration(cell: string): number {
  const parts = DURATION.exec(cell);
  if (!parts) return Number.NaN;
  const [, days = 0, sign, hour = 0, minutes = 0, seconds = "0", half] = parts;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const time = 3600 * hours + 60 * Number(minutes) + Number(seconds.replace(",", "."));
  return 86_400 * Number(days) + (sign === "-" ? -time : time);
}

/** The unit that ends every one of these cells. */
export function commonUnit(cells: readonly string[]): string | undefined {
  const unit = (cell = "") => (cell.length < 40 ? UNIT.exec(cell)?.[1] : undefined);
  const first = unit(cells[0]);
  return first && cells.every((cell) => unit(cell) === first) ? first : undefined;
}
