import { literal } from "./database.ts";

export type DateOrder = "ymd" | "dmy" | "mdy" | "named" | "serial";

const TIME = "([ T,]+\\d\\d?:\\d\\d.{0,24})?$";
const YEAR_FIRST = new RegExp(`^[12]\\d{3}[-/.]\\d\\d?[-/.]\\d\\d?${TIME}|^(19|20)\\d\\d-(0[1-9]|1[0-2])$`);
const YEAR_LAST = new RegExp(`^(\\d\\d?)([-/.])(\\d\\d?)\\2(\\d{4}|\\d\\d)${TIME}`);
const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const NAMED = new RegExp(`^(\\d\\d?[- /.]+${MONTH}|${MONTH}[- /.]+\\d\\d?)[- /.,]+(\\d{4}|\\d\\d)${TIME}`, "i");

export interface DateEvidence {
  /** The share of the cells that look like dates. */
  share: number;
  /** `either`: every cell reads with the day or the month first, as 01/02/2024 does. */
  order: DateOrder | "either";
}

/** `cells` are distinct, trimmed and not missing, each with its count. */
export function weighDates(cells: readonly [string, number][]): DateEvidence {
  const seen = { ymd: 0, named: 0, dmy: 0, mdy: 0, either: 0 };
  let all = 0;
  for (const [cell, count] of cells) {
    all += count;
    const parts = YEAR_LAST.exec(cell);
    // 1.2.10 is a version, and nobody puts the month first with dots.
    if (parts?.[2] === ".") seen.dmy += cell.length >= 8 ? count : 0;
    else if (parts) seen[Number(parts[1]) > 12 ? "dmy" : Number(parts[3]) > 12 ? "mdy" : "either"] += count;
    else if (YEAR_FIRST.test(cell)) seen.ymd += count;
    else if (NAMED.test(cell)) seen.named += count;
  }
  const proven = seen.dmy >= seen.mdy ? "dmy" : "mdy";
  const yearLast = seen[proven] + seen.either;
  const order = yearLast > 0 ? (seen[proven] > 0 ? proven : "either") : seen.named > 0 ? "named" : "ymd";
  return { share: (seen.ymd + (yearLast || seen.named)) / all, order };
}

/** Whether the cells are a spreadsheet's day numbers, between 1927 and 2091. */
export function areSerials(cells: readonly [string, number][]): boolean {
  return cells.length > 0 && cells.every(([cell]) => /^[1-6]\d{4}([.,]\d+)?$/.test(cell));
}

const DAYS = {
  ymd: ["%Y %m %d", "%Y %m"],
  dmy: ["%d %m %y", "%d %m %Y"],
  mdy: ["%m %d %y", "%m %d %Y"],
  named: ["%d %b", "%b %d", "%d %B", "%B %d"].flatMap((day) => [`${day} %y`, `${day} %Y`]),
};
const TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"];

/** SQL for a cell's moment, or null. One with an offset becomes UTC. ISO dates read under any order. */
export function dateSql(cell: string, order: DateOrder): string {
  if (order === "serial") {
    return `try(TIMESTAMP '1899-12-30' + to_seconds(round(86400 * replace(${cell}, ',', '.')::DOUBLE)))`;
  }
  const formats = DAYS[order].flatMap((day) => TIMES.map((time) => literal(day + time)));
  const spaced = `regexp_replace(trim(${cell}), '[-/., ]+', ' ', 'g')`;
  return `CASE WHEN regexp_matches(${cell}, '^ *\\d{4}[-/]\\d+[-/]') THEN
      CASE WHEN regexp_matches(${cell}, ':.*[-+]') THEN try_cast(regexp_replace(${cell}, '( \\d+:\\d+|T\\d+:\\d+)([-+])', '\\1:00\\2') AS TIMESTAMPTZ)::TIMESTAMP
      ELSE coalesce(try_cast(${cell} AS TIMESTAMP), try_strptime(replace(${spaced}, 'Z', ''), ['%Y %m %dT%H:%M', '%Y %m %d %H:%M', '%Y %m %d %I:%M %p', '%Y %m %d %I:%M:%S %p'])) END
    ELSE try_strptime(${spaced}, [${formats}]) END`;
}
