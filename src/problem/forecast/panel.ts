import { extent, renumber, sum } from "../../arrays.ts";
import { findName } from "../../data/table/names.ts";
import { named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import type { Column, Table } from "../infer/evidence.ts";
import { isNumberedKey, type Time } from "../infer/split-columns.ts";
import type { ProblemOptions } from "../types.ts";
import type { Spacing } from "./forecast.ts";
import { findSpacing, stepsAfter } from "./spacing.ts";

const MOST_KEYS = 20;
/** The share of rows that must be alone at their series and time. The hour that daylight saving repeats is not. */
const ALONE = 0.99;
/** Unless a flag says so, rows are series only with so many rows each, which fill this share of their steps. */
const LEAST = { rows: 8, filled: 0.25 };
const MOST_STEPS = 5_000_000;

/** Labelled rows that form series: evenly spaced times, and one row for each series and time. */
export interface Panel {
  time: Column;
  keys: Column[];
  spacing: Spacing;
  /** The last labelled time. */
  end: number;
  /** Each labelled row's step and series, both from 0. */
  order: Int32Array;
  series: Int32Array;
  count: number;
}

export function asksForecast({ series, horizon }: Pick<ProblemOptions, "series" | "horizon">): boolean {
  return series !== undefined || horizon !== undefined;
}

/** The series that the flags name, or that a test file might continue. */
export async function findPanel(table: Table, times: Time[], options: ProblemOptions): Promise<Panel | undefined> {
  const asked = asksForecast(options);
  const ruledOut = options.split ? "--split random" : options.group !== undefined ? "--group" : undefined;
  if (asked && ruledOut) throw new UserFault(`${ruledOut} rules out --series and --horizon. Give only one.`);
  if (!asked && (ruledOut || options.test === undefined || table.labels.classes.length > 0)) return undefined;

  const events = times.filter(
    ({ kind, columns }) => kind === "event" && columns.length === 1 && !columns[0].feature.from,
  );
  const possible = options.order === undefined ? events.map(({ columns }) => columns[0]) : byName(table, options.order);
  const faults: string[] = [];
  for (const time of possible.filter(({ spare }) => !spare)) {
    const found = await readPanel(table, time, options.series && byName(table, ...options.series), asked);
    if (typeof found !== "string") return found;
    faults.push(found);
  }
  if (asked) throw new UserFault(faults[0] ?? "A forecast needs a column of dates or steps. Name it with --order.");
  return undefined;
}

function byName({ columns }: Table, ...texts: string[]): Column[] {
  const names = columns.map(({ feature }) => feature.name);
  const wanted = texts.flatMap((text) => (names.includes(text) ? text : text.split(",")));
  return [...new Set(wanted.flatMap((name) => columns[findName(names, name)] ?? []))];
}

/** Or why the rows are no series in that time. */
async function readPanel(table: Table, time: Column, given: Column[] | undefined, asked: boolean) {
  const { db, places } = table;
  const { role, name } = time.feature;
  const uneven = `A forecast needs evenly spaced dates or numbers in every row, and ${quoted(name)} has none such. Round them to one step, or leave out --series and --horizon for a split by time.`;
  if (role !== "date" && role !== "number") return uneven;
  const all = await db.numbers(time.sql, "train");
  const times = Float64Array.from(places, (place) => all[place]);
  const distinct = [...times.toSorted().filter((value, i, sorted) => value !== sorted[i - 1])];
  const spacing = distinct.some(Number.isNaN) ? undefined : findSpacing(distinct, role === "date");
  const end = distinct[distinct.length - 1];
  const first = spacing ? stepsAfter(spacing, end, distinct[0]) : 0;
  if (!spacing || -first >= MOST_STEPS) return uneven;
  const stepOf = new Map(distinct.map((value) => [value, stepsAfter(spacing, end, value) - first]));
  const order = new Int32Array(times.map((value) => stepOf.get(value) ?? 0));

  const rows = all.length;
  const keys = given ?? (await findSeriesKeys(table, time, rows));
  const repeats = rows - (await countDistinct(table, [time, ...keys]));
  if (repeats > (1 - ALONE) * rows) {
    const by = named([time, ...(given ?? [])].map(({ feature }) => feature.name));
    return `${counted(repeats, "row")} repeat another's ${by}, and a forecast needs one row for each series and time. Name the columns that tell the series apart with --series, or add such rows up.`;
  }
  const ranks = await db.numbers(`dense_rank() OVER (ORDER BY ${hash(keys)})`, "train ORDER BY rowid");
  const { of: series, count } = renumber(places.map((place) => ranks[place]));
  const panel: Panel = { time, keys, spacing, end, order, series, count };
  if (given || (keys.length === 0 && asked) || isFilled(panel)) return panel;
  return `No columns part the rows into series along ${quoted(name)}. Name them with --series.`;
}

/** The fewest columns that leave each row alone at its time. Those least like a key are the first to go. */
async function findSeriesKeys(table: Table, time: Column, rows: number): Promise<Column[]> {
  const whole = ({ values }: Column) => values.every((value) => typeof value !== "number" || Number.isInteger(value));
  const doubt = (column: Column) =>
    column.feature.role === "category" || isNumberedKey(column) ? 0 : new Set(column.values).size;
  let keys = table.columns
    .filter(
      (column) =>
        column !== time && !column.spare && !column.feature.from && !["date", "file"].includes(column.feature.role),
    )
    .filter(whole)
    .map((column) => ({ column, doubt: doubt(column) }))
    .sort((a, b) => a.doubt - b.doubt)
    .slice(0, MOST_KEYS)
    .map(({ column }) => column);
  // An id such as 7_2024-01 parts the rows too, but into series of one row.
  const counts = await table.db.columns<number>(["0", ...keys.map(({ sql }) => `count(DISTINCT ${sql})`)], "train");
  keys = keys.filter((_, i) => counts[i + 1][0] <= rows / 2);
  const enough = Math.min(await countDistinct(table, [time, ...keys]), ALONE * rows);
  for (const key of keys.toReversed()) {
    const others = keys.filter((other) => other !== key);
    if ((await countDistinct(table, [time, ...others])) >= enough) keys = others;
  }
  return table.columns.filter((column) => keys.includes(column));
}

function isFilled({ order, series, count }: Panel): boolean {
  const [first, last] = [new Int32Array(count).fill(extent(order).max), new Int32Array(count)];
  for (let row = 0; row < order.length; row++) {
    first[series[row]] = Math.min(first[series[row]], order[row]);
    last[series[row]] = Math.max(last[series[row]], order[row]);
  }
  return order.length >= Math.max(LEAST.rows * count, LEAST.filled * (sum(last) - sum(first) + count));
}

export function hash(columns: { sql: string }[]): string {
  return `hash(${["0", ...columns.map(({ sql }) => sql)]})`;
}

async function countDistinct({ db }: Table, columns: Column[]): Promise<number> {
  const [[count]] = await db.columns<number>([`count(DISTINCT ${hash(columns)})`], "train");
  return count;
}
