// src/python/deliver/cells.py reads cells by the same rules, for the delivered model.

/** How 03/04/24 is read. The last three say only that the training file had no such cell. */
export type DateOrder = "dmy" | "mdy" | "yymmdd" | "ymd" | "named" | "serial";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
const PART = "(\\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?";
const CLOCK = "(\\d\\d?):([0-5]\\d)(?::([0-5]\\d)(?:[.,](\\d+))?)?\\s?(?:([ap])m)?";
const ZONE = " ?(?:z|utc|gmt)?(?:([-+])(\\d\\d):?(\\d\\d)?)?";
const DATE = new RegExp(`^${WEEKDAY}${PART}([-/., ]+)${PART}[-/., ]+(\\d{4}|\\d\\d?)(?:[t ,]+${CLOCK}${ZONE})?$`);
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)/;

/** Whether the cell is a spreadsheet's day number, between 1927 and 2091. */
export function isSerial(cell: string): boolean {
  return /^[1-6]\d{4}([.,]\d+)?$/.test(cell);
}

/** The order that a cell proves. `either`: it reads as two different days, as 01/02/2024 does. */
export function dayOrder(cell: string): "dmy" | "mdy" | "either" | undefined {
  const [, first, , second] = YEAR_LAST.exec(cell) ?? [];
  if (!first || Number(first) === Number(second) || Number.isNaN(parseDate(cell, "dmy"))) return undefined;
  return Number(first) > 12 ? "dmy" : Number(second) > 12 ? "mdy" : "either";
}

/** A trimmed cell's moment in microseconds since 1970, or NaN. One with an offset becomes UTC. */
export function parseDate(cell: string, order: DateOrder): number {
  if (isSerial(cell)) return 1e6 * (Math.round(86_400 * Number(cell.replace(",", "."))) - 86_400 * 25_569);
  const parts = cell.length < 60 && DATE.exec(cell.toLowerCase().replace(/^(19|20)\d\d-\d\d$/, "$&-01"));
  const found = parts && yearMonthDay(parts[0], parts.slice(1, 5), order);
  if (!parts || !found) return Number.NaN;
  const [year, month, day] = found;
  const [hour = 0, minutes = 0, seconds = 0, fraction = "", half, sign, zoneHours = 0, zoneMinutes = 0] =
    parts.slice(5);
  const hours = half ? (Number(hour) % 12) + (half === "p" ? 12 : 0) : Number(hour);
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  if (date.getUTCMonth() !== month - 1 || day > 31 || hours > 24 || year === 0) return Number.NaN;
  const offset = (sign === "-" ? -1 : 1) * (60 * Number(zoneHours) + Number(zoneMinutes));
  const time = 3600 * hours + 60 * (Number(minutes) - offset) + Number(seconds);
  return 1000 * date.getTime() + 1e6 * time + Number(fraction.padEnd(6, "0").slice(0, 6));
}

function yearMonthDay(cell: string, [first, gap, second, last]: string[], order: DateOrder): number[] | undefined {
  const [a, b, c] = [first, second, last].map((part) =>
    /\d/.test(part) ? Number(part) : MONTHS.findIndex((name) => name.startsWith(part)) + 1,
  );
  const century = (year: number) => year + (year < 69 ? 2000 : 1900);
  const year = last.length === 4 ? c : century(c);
  const named = /[a-z]/.test(first + second);
  if (!named && !/^[-/.]$/.test(gap)) return undefined;
  if (/^\d{4}$/.test(first)) return [a, b, c];
  if (!named && order === "yymmdd" && first.length === 2 && last.length <= 2) return [century(a), b, c];
  // 1.2.10 is a version.
  if (last.length === 1 || (gap === "." && cell.length < 8)) return undefined;
  if (named) return /\d/.test(second) ? [year, a, b] : /\d/.test(first) ? [year, b, a] : undefined;
  if (a > 12 || a === b || (b <= 12 && order === "dmy")) return [year, b, a];
  return b > 12 || order === "mdy" ? [year, a, b] : undefined;
}
