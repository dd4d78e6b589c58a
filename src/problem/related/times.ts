// When a related table's rows happened, and which of them a row of the training file knows of.
import type { Database } from "../../data/table/database.ts";
import { folded } from "../../data/table/names.ts";
import type { Feature } from "../../data/table/types.ts";
import { quoted } from "../../data/table/words.ts";
import { DAY, keySql, numberSql, timeSql } from "./sql.ts";
import type { Column, Link, Pair } from "./types.ts";

const UNIT = /\b(date|datetime|time|timestamp|ts|day|week|month|year|period|step)( no| num| number| index)?$/;
/** When the row's subject came to be, or will end. Neither is when the row is predicted. */
const ORIGIN =
  /\b(birth\w*|born|dob|sign ?(ed )?up|join(ed|ing)?|regist\w+|enrol\w+|first|since|founded|built|expir\w+)\b/;
const CUTOFF = /\b(snapshot|cut ?off|as ?of|reference|prediction|observation|scoring)\b/;
const CALENDAR = ["day", "week", "month", "year"];

const words = ({ name }: Feature) =>
  name
    .replace(/(?<=\p{Ll})(?=\p{Lu})|[^\p{L}\p{N}]+/gu, " ")
    .trim()
    .toLowerCase();
const unitOf = (column: Feature) => UNIT.exec(words(column))?.[1];

export function isTime(column: Feature): boolean {
  return column.role === "date" || (column.role === "number" && unitOf(column) !== undefined && !isSpan(column));
}

/** A `delivery_time` is a duration, unlike a bare `time`. Nor do `calls_per_day` and `day_of_week` say when. */
function isSpan(column: Feature): boolean {
  return (
    /.\btime$|\b(per|last|past) |\bday of week$/.test(words(column)) ||
    (column.role === "number" && column.format === "duration")
  );
}

/** The columns that may say when a row happened: dates before numbers, and first those that `own` has too. */
export function eventTimes(columns: Column[], own: Feature[]): Column[] {
  const rank = (column: Column) =>
    4 * Number(column.role !== "date") +
    2 * Number(unitOf(column) === "year") +
    Number(!own.some(({ name }) => folded(name) === folded(column.name)));
  return columns.filter((column) => isTime(column) && !ORIGIN.test(words(column))).sort((a, b) => rank(a) - rank(b));
}

/** The columns that may be a row's own time. There are several only where no name says which. */
export function rowTimes(time: Column, own: Feature[], order = ""): Feature[] {
  const alike = own.filter(({ role }) => role === time.role);
  const possible = alike.filter(
    (column) => !ORIGIN.test(words(column)) && (time.role === "date" || unitOf(column) === unitOf(time)),
  );
  const choices = [
    alike.filter(({ name }) => folded(name) === folded(order)),
    possible.filter((column) => CUTOFF.test(words(column))),
    possible.filter(({ name }) => folded(name) === folded(time.name)),
  ];
  return choices.find(({ length }) => length > 0) ?? possible;
}

/** Of those that nearly every row has, the earliest, which lets the least through. */
async function earliest(db: Database, times: Feature[]): Promise<Feature | undefined> {
  const means = await db.columns<number | null>(
    times.map(timeSql).map((time) => `CASE WHEN count(${time}) >= 0.9 * count(*) THEN avg(${time}) END`),
    "asked",
  );
  const filled = times.flatMap((time, i) => (means[i][0] === null ? [] : { time, mean: means[i][0] }));
  return filled.sort((a, b) => a.mean - b.mean)[0]?.time;
}

/** Whether a count, such as a month's, starts again: by a date or a longer unit, its least comes after its greatest. */
async function wraps(db: Database, count: Feature, times: Feature[], relation: string): Promise<boolean> {
  const length = (column: Feature) => CALENDAR.indexOf(unitOf(column) ?? "");
  const stem = (column: Feature) => words(column).replace(UNIT, "");
  if (count.role === "date" || length(count) < 0 || unitOf(count) === "year") return false;
  const longer = times.filter(
    (one) => one.role === "date" || (stem(one) === stem(count) && length(one) > length(count)),
  );
  const c = timeSql(count);
  const tests = longer.map(timeSql).map((t) => {
    const both = `FILTER (${c} + ${t} IS NOT NULL)`;
    return `(max([-${c}, ${t}]) ${both})[2] > -(max([${c}, -${t}]) ${both})[2]`;
  });
  return tests.length > 0 && (await db.columns<boolean | null>(tests, relation)).flat().includes(true);
}

/** The first of a table's `times` that can be compared with the rows' own, or why some that are alike cannot. */
export async function findMoment(db: Database, times: Column[], own: Feature[], order?: string) {
  let cause: string | undefined;
  for (const theirs of times) {
    const alike = rowTimes(theirs, own, order);
    if (alike.length === 0) continue;
    const ours = await earliest(db, alike);
    if (!ours) cause ??= `${quoted(alike[0].name)} is blank in over 10% of the rows`;
    else if ((await wraps(db, theirs, times, "cells")) || (await wraps(db, ours, eventTimes(own, []), "asked"))) {
      cause ??= `${quoted(ours.name)} starts again as time goes on`;
    } else return { moment: { theirs, ours } };
  }
  return { cause };
}

/** Whether nearly every key's rows in the relation `later` follow its rows in `cells`, and do not repeat them. */
export async function follows(db: Database, keys: Pair[], time: Column): Promise<boolean> {
  const spans = (relation: string) =>
    `(SELECT ${keySql(keys, "theirs")} AS " key", min(${timeSql(time)}) AS " first", max(${timeSql(time)}) AS " last"
    FROM ${relation} GROUP BY 1)`;
  const [[share]] = await db.rows<[number | null]>(
    `SELECT avg((b." first" >= a." last" AND b." first" > a." first")::DOUBLE)
    FROM ${spans("cells")} AS a JOIN ${spans("later")} AS b USING (" key")`,
  );
  return (share ?? 1) >= 0.9;
}

/** The share of the rows' related rows that are earlier than the last row with their key. */
export async function shareKnown(db: Database, keys: Pair[], { theirs, ours }: Pair): Promise<number> {
  const [[share]] = await db.rows<[number | null]>(
    `SELECT avg((t < now)::DOUBLE)
    FROM (SELECT ${keySql(keys, "theirs")} AS " key", ${timeSql(theirs)} AS t FROM cells
      WHERE hash(" position") % (SELECT 1 + count(*) // 200000 FROM cells) = 0)
    JOIN (SELECT ${keySql(keys, "ours")} AS " key", max(${timeSql(ours)}) AS now FROM asked GROUP BY 1) USING (" key")`,
  );
  return share ?? 0;
}

interface Reach {
  /** What happened at the row's very time is known too. */
  inclusive: boolean;
  /** The relation `tested` has the test rows, and they are joined to this same table. */
  tested: boolean;
  horizon?: number;
}

/** Where the rows to predict run on past the table's end, every row looks back from as far off as the last of them. */
export async function findCutoff(db: Database, { theirs, ours }: Pair, reach: Reach): Promise<Link["cutoff"]> {
  const [t, own] = [timeSql(theirs), timeSql(ours)];
  const number = async (sql: string) => (await db.rows<[number | null]>(sql))[0][0] ?? 0;
  const [[first, last, daily]] = await db.rows<[number, number, boolean]>(
    `SELECT min(${t}), max(${t}), bool_and(${t} % ${DAY} = 0) FROM cells`,
  );
  const step = (time: string, relation: string) => `coalesce((SELECT quantile_disc(step, 0.9)
    FROM (SELECT t - lag(t) OVER (ORDER BY t) AS step FROM (SELECT DISTINCT ${time} AS t FROM ${relation}))), 0)`;
  // A day with no hour may be any time of that day.
  const start = daily && theirs.role === "date" ? `floor(${own} / ${DAY}) * ${DAY}` : own;
  const past = `avg((${own} > ${numberSql(last)})::DOUBLE)`;
  const lead = reach.tested
    ? await number(`SELECT CASE WHEN ${past} >= 0.5 AND (SELECT ${past} FROM asked) < 0.1
        THEN greatest(0, max(${start}) - ${numberSql(last)} - ${reach.inclusive ? 0 : step(t, "cells")}) END FROM tested`)
    : await number(`SELECT ${(reach.horizon ?? 1) - 1} * ${step(own, "asked")}`);
  const now = `${start} - ${numberSql(lead)}`;
  const sql = !reach.inclusive ? now : theirs.role === "date" ? `${now} + 1` : `nextafter(${now}, 'inf'::DOUBLE)`;
  const latest = await number(`SELECT max(${sql}) FROM (FROM asked${reach.tested ? " UNION ALL FROM tested" : ""})`);
  return { ours, sql, slack: Math.max(0, latest - last) + (last - first) / 50 };
}
