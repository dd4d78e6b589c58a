// Which features are made of a related table. They are chosen without a look at the labels.
import { type Database, literal } from "../../data/table/database.ts";
import type { Feature, Share } from "../../data/table/types.ts";
import { DAY, END, eventsSql, madeFeature, numberSql, subjectsSql, valueColumns } from "./sql.ts";
import type { Aggregate, Column, Plan } from "./types.ts";

/** The pairs of a row and an earlier row of the table that are summed up, unless the table itself has more rows. */
const MOST_PAIRS = 30e6;
const PIVOTS = { most: 250, least: 20, rowsEach: 20, cells: 5e6 };
/** So many columns of numbers get every aggregate. The rest of a wide table get a mean, extremes and the latest. */
const MOST_DETAILED = 8;
const FEWEST_CODES = 8;
const CALENDAR = [1, 7, 30, 90, 180, 365, 730];
const AMOUNT = /amount|total|sales|spen[dt]|revenue|value|volume/i;
const [QUANTITY, PRICE] = [/quantity|qty|units/i, /price/i];

/** A number in each of a table's rows. */
interface Measure {
  name: string;
  sql: string;
  columns: string[];
  flag?: boolean;
}

/** An aggregate, still without its table's name. */
type Draft = Partial<Omit<Aggregate, "feature">> & { name: string; sql: string; role?: Feature["role"] };

/** Gives the plan its aggregates, and what bounds them. `rows` is the size of the relation `asked`. */
export async function planAggregates(db: Database, plan: Plan, rows: number, share?: Share): Promise<void> {
  const columns = valueColumns(plan, plan.withheld).filter((column) => !plan.many || column !== plan.time);
  const drafts = plan.many
    ? await summaries(db, plan, columns, rows, share)
    : columns.map((column): Draft => ({ ...column, ...latest(plan, column), name: column.name }));
  const taken = new Set(["key", "before"]);
  plan.aggregates = drafts.map(({ name, role = "number", sql, columns = [], over = "pairs", zero }) => {
    let free = name;
    for (let n = 2; taken.size === taken.add(free.toLowerCase()).size; n++) free = `${name} ${n}`;
    const list = plan.columns.find((column) => column.name === name && column.role === "text");
    const feature = { ...list, ...madeFeature(plan.name, `${plan.name}.${free}`, role) };
    return { feature: plan.many ? { ...feature, aggregate: true } : feature, sql, columns, over, zero };
  });
}

const cell = (plan: Plan, column: Column) => `c${plan.columns.indexOf(column)}`;

function latest(plan: Plan, column: Column): Draft {
  const { name, role } = column;
  return { name: `${name} latest`, role, sql: `arg_max(${cell(plan, column)}, n)`, columns: [name] };
}

async function summaries(db: Database, plan: Plan, columns: Column[], rows: number, share?: Share): Promise<Draft[]> {
  const events = `WITH events AS NOT MATERIALIZED (${eventsSql(plan)})`;
  const [[size, keys, start, end]] = await db.rows<number[]>(
    `${events} SELECT count(*)::DOUBLE, count(DISTINCT key)::DOUBLE, quantile_disc(t, 0.001), ${END} FROM events`,
  );
  if (plan.time && !plan.cutoff) plan.end = end;
  if (plan.cutoff) {
    const [[moments, pairs]] = await db.rows<number[]>(
      `${events} SELECT count(*)::DOUBLE, sum(size)::DOUBLE FROM (SELECT DISTINCT key, now FROM (${subjectsSql(plan)}))
      JOIN (SELECT key, count(*) AS size FROM events GROUP BY key) USING (key)`,
    );
    if (pairs > Math.max(MOST_PAIRS, size)) plan.most = Math.max(10, Math.floor(MOST_PAIRS / moments));
  }
  const clock = plan.time && clockOf(plan.time, end - start);
  const numbers = measures(plan, columns);
  const categories = columns.filter(({ role }) => role === "category");
  const levels = await commonLevels(db, plan, categories, { size, keys, rows });
  return [
    { name: "count", sql: "max(n)", zero: true },
    ...(clock ? ofTimes(clock) : []),
    ...numbers.flatMap((measure, i) => ofNumber(measure, i, clock)),
    ...categories.flatMap((column, i) => {
      const amount = numbers.find(({ flag }) => !flag && (numbers.length === 1 || AMOUNT.test(numbers[0].name)));
      const all = ofCategory(column, cell(plan, column), levels[i], { amount, shares: size > 10 * keys, share });
      return clock && levels[i].length > 0 ? [...all, latest(plan, column)] : all;
    }),
    ...columns.flatMap((column): Draft[] => {
      const [c, of] = [cell(plan, column), { columns: [column.name] }];
      if (column.role === "text") {
        const joined = `left(array_to_string(list_transform(max({n: n, text: ${c}}, 20), lambda one: one.text), ' '), 2000)`;
        return [{ ...of, name: `${column.name} joined`, role: "text", sql: joined }];
      }
      if (column.role !== "date") return [];
      // A second date, such as that of a return, may have been filled in later.
      const known = plan.cutoff && plan.time?.role === "date" ? ` FILTER (${c} < now)` : "";
      return ["min", "max"].map((how) => ({
        ...of,
        name: `${column.name} ${how}`,
        role: "date",
        sql: `${how}(${c})${known}`,
      }));
    }),
  ];
}

/** How time is measured: in days, or in the column's own unit. `windows` are how far recent sums look back. */
function clockOf(time: Column, length: number) {
  const dated = time.role === "date";
  const span = dated ? length / DAY : length;
  const windows =
    dated && span >= 50
      ? CALENDAR.filter((days) => days <= 0.6 * span).slice(-5)
      : [...new Set([32, 8, 2].map((part) => Number((span / part).toPrecision(1))))].filter(Boolean);
  return { unit: dated ? "days" : time.name, age: dated ? `(now - t) / ${DAY}` : "(now - t)", windows };
}
type Clock = ReturnType<typeof clockOf>;

function recent({ unit, age, windows }: Clock, name: string, sql: string, columns: string[] = []): Draft[] {
  return windows.map((window) => ({
    name: `${name} in last ${window} ${unit}`,
    sql: `${sql} FILTER (${age} <= ${numberSql(window)})`,
    columns,
    zero: true,
  }));
}

/** Rows of one time, such as the lines of a receipt, are one occasion. */
function ofTimes(clock: Clock): Draft[] {
  const { unit, age, windows } = clock;
  const over = `(SELECT *, ${age} - lead(${age}) OVER (PARTITION BY key, now ORDER BY t) AS gap
    FROM (SELECT DISTINCT key, now, t FROM pairs WHERE t IS NOT NULL))`;
  const fading = windows.slice(-3, -1).map((window) => ({
    name: `occasions fading over ${window} ${unit}`,
    sql: `sum(exp(-greatest(${age}, 0) / ${numberSql(window)}))`,
    zero: true,
  }));
  const drafts: Draft[] = [
    { name: `${unit} since last`, sql: `min(${age})` },
    { name: `${unit} since first`, sql: `max(${age})` },
    { name: `${unit} since, mean`, sql: `avg(${age})` },
    { name: "occasions", sql: "count(*)", zero: true },
    { name: "occasions rate", sql: `count(*) / (max(${age}) + ${numberSql(windows[0] ?? 1)})` },
    { name: "gap mean", sql: "avg(gap)" },
    { name: "gap max", sql: "max(gap)" },
    { name: "gap std", sql: "stddev_samp(gap)" },
    { name: "gaps since last", sql: `min(${age}) / avg(gap)` },
    ...recent(clock, "occasions", "count(*)"),
    ...fading,
  ];
  return [...drafts.map((draft) => ({ ...draft, over })), ...recent(clock, "count", "count(*)")];
}

/** Amounts first. Where there is none, a quantity times a price is one. */
function measures(plan: Plan, columns: Column[]): Measure[] {
  const all = columns.flatMap((column): Measure[] =>
    column.role === "number"
      ? [{ name: column.name, sql: cell(plan, column), columns: [column.name], flag: column.format === "flag" }]
      : [],
  );
  all.sort((a, b) => Number(AMOUNT.test(b.name)) - Number(AMOUNT.test(a.name)));
  const [quantity, price] = [QUANTITY, PRICE].map((pattern) => all.find(({ name }) => pattern.test(name)));
  if (!quantity || !price || quantity === price || AMOUNT.test(all[0].name)) return all;
  return [{ name: "amount", sql: `${quantity.sql} * ${price.sql}`, columns: [quantity.name, price.name] }, ...all];
}

function ofNumber({ name, sql, columns, flag }: Measure, rank: number, clock?: Clock): Draft[] {
  const detailed = rank < MOST_DETAILED;
  const hows = {
    mean: `avg(${sql})`,
    ...(detailed && { sum: `sum(${sql})` }),
    ...(!flag && { min: `min(${sql})`, max: `max(${sql})` }),
    ...(!flag && detailed && { std: `stddev_samp(${sql})` }),
    ...(clock && { latest: `arg_max(${sql}, n)` }),
  };
  return [
    ...Object.entries(hows).map(([how, sql]) => ({ name: `${name} ${how}`, sql, columns, zero: how === "sum" })),
    ...(clock && rank < 3 ? recent(clock, `${name} sum`, `sum(${sql})`, columns) : []),
  ];
}

/** For each column, the categories that get a column of their own: those that most keys have. */
async function commonLevels(db: Database, plan: Plan, columns: Column[], of: Record<"size" | "keys" | "rows", number>) {
  const most = Math.floor(
    Math.max(PIVOTS.least, Math.min(PIVOTS.most, of.rows / PIVOTS.rowsEach, PIVOTS.cells / of.rows)),
  );
  const step = Math.max(1, Math.floor(Math.min(of.size / 5e5, of.keys / 2000)));
  const keys = of.keys / step;
  const levels: { column: number; level: string; worth: number }[] = [];
  for (const [column, one] of columns.entries()) {
    const found = await db.rows<[string, number]>(
      `SELECT ${cell(plan, one)} AS level, count(DISTINCT key)::DOUBLE AS keys FROM (${eventsSql(plan)})
      WHERE key % ${step} = 0 AND level IS NOT NULL GROUP BY level
      HAVING keys >= ${Math.min(keys / 2, Math.max(5, keys / 1000))} AND count(*) > 1 ORDER BY keys DESC, level LIMIT ${most}`,
    );
    // Each column's commonest come before another's hundredth.
    levels.push(...found.map(([level, keys], rank) => ({ column, level, worth: keys / (rank + 1) })));
  }
  const chosen = levels.sort((a, b) => b.worth - a.worth).slice(0, most);
  return columns.map((_, i) => chosen.filter(({ column }) => column === i).map(({ level }) => level));
}

/** Where a key has many rows, a category's share tells more than its count, which mostly repeats the key's. */
function ofCategory(
  { name }: Column,
  c: string,
  levels: string[],
  { amount, shares, share }: { amount?: Measure; shares: boolean; share?: Share },
): Draft[] {
  const summed = shares ? undefined : amount;
  const over = `(SELECT key, now, ${c} AS level, count(*) AS size, sum(${summed?.sql ?? 1}) AS total
    FROM pairs WHERE ${c} IS NOT NULL GROUP BY key, now, ${c})`;
  const pivots = levels.map((level, i) => ({
    name: `${name}=${share === "schema" ? `#${i + 1}` : level.replace(/\s+/g, " ").slice(0, 40)} ${shares ? "share" : (summed?.name ?? "count")}`,
    sql: `sum(total) FILTER (level = ${literal(level)})${shares ? " / sum(total)" : ""}`,
    columns: [name, ...(summed?.columns ?? [])],
    zero: true,
  }));
  const commonest = "max({size: size, total: total, level: level}).level";
  const whole: Draft[] = [
    { name: `${name} commonest`, role: "category", sql: commonest, columns: [name, ...(summed?.columns ?? [])] },
    { name: `${name} commonest share`, sql: "max(size) / sum(size)" },
  ];
  if (!shares) {
    const sql = "left(array_to_string(list_sort(list(level)), ' + '), 200)";
    whole.push({ name: `${name} combination`, role: "category", sql });
  }
  // Codes such as E11 and E13 are often alike, and their numbers reach the rare ones too.
  if (levels.length >= FEWEST_CODES && levels.every((level) => /^\D+\d{1,9}$/.test(level))) {
    const number = String.raw`try_cast(regexp_extract(level, '\d{1,9}$') AS DOUBLE)`;
    const hows = { min: "min", max: "max", mean: "avg" };
    whole.push(...Object.entries(hows).map(([how, of]) => ({ name: `${name} code ${how}`, sql: `${of}(${number})` })));
  }
  const drafts = [
    { name: `${name} distinct`, sql: "count(*)", zero: true },
    ...(levels.length > 0 ? whole : []),
    ...pivots,
  ];
  return drafts.map((draft) => ({ columns: [name], ...draft, over }));
}
