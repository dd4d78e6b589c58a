// The SQL of a join. Helper columns start with a space, which no column of a file does.
import { identifier, literal } from "../../data/table/database.ts";
import type { Feature } from "../../data/table/types.ts";
import type { Column, Link, Pair, Plan, Related } from "./types.ts";

/** Times are compared as numbers, and dates as microseconds. */
export const DAY = 86_400e6;

export const storedTable = (name: string) => identifier(`related.${name}`);
export const derivedTable = (name: string) => identifier(`derived.${name}`);

/** What joins a stored table to the features: its hashed key, its rows' order in a key, and a row's cutoff. */
export function linkNames(name: string) {
  return { key: `${name}.key`, position: `${name}.position`, before: `${name}.before` };
}

export function linkFeatures({ name, cutoff }: Link): Feature[] {
  const { key, before } = linkNames(name);
  const features = [madeFeature(name, key, "number"), ...(cutoff ? [madeFeature(name, before, cutoff.ours.role)] : [])];
  return features.map((feature) => ({ ...feature, link: true }));
}

export function madeFeature(from: string, name: string, role: Feature["role"]): Feature {
  if (role === "number") return { name, from, role, format: "point" };
  return role === "date" ? { name, from, role, format: "ymd" } : { name, from, role };
}

export function timeSql({ name, role }: Feature): string {
  return role === "date" ? `epoch_us(${identifier(name)})::DOUBLE` : identifier(name);
}

export const numberSql = (value: number) => `'${value}'::DOUBLE`;

/** One spelling for `7`, `007` and `7.0`, and null for what pandas reads as missing. */
function wordSql(cell: string, cased?: boolean): string {
  const clean = `nfc_normalize(trim(replace(${cell}::VARCHAR, chr(160), ' ')))`;
  const pattern = String.raw`^(?:0*(\d+?)(?:\.0*)?|(?i:#?n/?a|nan|null|none|<na>))$`;
  return `nullif(regexp_replace(${cased ? clean : `lower(${clean})`}, '${pattern}', '\\1'), '')`;
}

/** One side's keys as one text, which is null if any of them is. */
export function keySql(keys: Pair[], side: keyof Pair, salt = ""): string {
  const parts = keys.map((pair) => {
    const cell = identifier(pair[side].name);
    return pair[side].role === "date" ? `epoch_us(${cell})::VARCHAR` : wordSql(cell, pair.theirs.cased);
  });
  return [literal(salt), ...parts].join(" || chr(31) || ");
}

/** 52 bits, which a double holds. */
function hashSql({ keys, salt }: Pick<Plan, "keys" | "salt">, side: keyof Pair): string {
  return `('0x' || left(md5(${keySql(keys, side, salt)}), 13))::BIGINT::DOUBLE`;
}

/** The columns that the stored table has beside its key and position. */
export function valueColumns({ columns, keys }: Link, withheld: string[] = []): Column[] {
  return columns.filter((column) => !keys.some(({ theirs }) => theirs === column) && !withheld.includes(column.name));
}

/** Keys and categories are respelled once for each distinct cell, which is many times faster than for each row. */
export function prepareSql(plan: Plan): string {
  const { key, position } = linkNames(plan.name);
  const keys = plan.keys.map(({ theirs }) => identifier(theirs.name));
  const hashed = `${hashSql(plan, "theirs")} AS " key"`;
  const joins = [
    keys.length > 0
      ? `JOIN (SELECT *, ${hashed} FROM (SELECT DISTINCT ${keys} FROM cells)) USING (${keys})`
      : `CROSS JOIN (SELECT ${hashed})`,
  ];
  const values = valueColumns(plan, plan.withheld).map(({ name, role, cased }, i) => {
    const cell = identifier(name);
    if (role !== "category") return role === "text" ? `${cell}::VARCHAR AS ${cell}` : cell;
    joins.push(`LEFT JOIN (SELECT cell AS " cell${i}", ${wordSql("cell", cased)} AS " word${i}"
      FROM (SELECT DISTINCT ${cell} AS cell FROM cells)) ON ${cell} = " cell${i}"`);
    return `" word${i}" AS ${cell}`;
  });
  const order = [...(plan.time ? [`${identifier(plan.time.name)} NULLS LAST`] : []), '" position"'];
  const numbered = `row_number() OVER (PARTITION BY " key" ORDER BY ${order}) AS ${identifier(position)}`;
  return `SELECT ${[`" key" AS ${identifier(key)}`, numbered, ...values]}
    FROM cells ${joins.join(" ")} WHERE " key" IS NOT NULL`;
}

/** The stored table with short names: `key`, `n` and `t`, and `c0` to `cN` for its columns. */
export function eventsSql(plan: Plan): string {
  const { key, position } = linkNames(plan.name);
  const stored = valueColumns(plan, plan.withheld);
  const values = plan.columns.map((column, i) => {
    const cell = column.role === "date" ? timeSql(column) : identifier(column.name);
    return `${stored.includes(column) ? cell : "NULL::DOUBLE"} AS c${i}`;
  });
  const time = plan.time ? timeSql(plan.time) : "0::DOUBLE";
  return `SELECT ${identifier(key)} AS key, ${identifier(position)} AS n, ${time} AS t, ${values}
    FROM ${storedTable(plan.name)}`;
}

/** A few dates far in the future do not move a table's end. */
export const END = "quantile_disc(t, 0.999)";

/** Each row asked about, with its `key` and the time `now` that it looks back from. */
export function subjectsSql(plan: Plan): string {
  const end = plan.end === undefined ? "0::DOUBLE" : `(SELECT greatest(${END}, ${numberSql(plan.end)}) FROM events)`;
  return `SELECT " position", ${hashSql(plan, "ours")} AS key, ${plan.cutoff?.sql ?? end} AS now FROM asked`;
}

/** Each moment with each event that it knows of. */
function pairsSql({ cutoff, most }: Plan): string {
  if (most === undefined) return `FROM moments JOIN events USING (key)${cutoff ? " WHERE t < now" : ""}`;
  return `FROM (SELECT moments.key, now, unnest(range(greatest(1, latest - ${most - 1}), latest + 1)) AS n
      FROM moments ASOF JOIN (SELECT key, t, max(n) AS latest FROM events WHERE t IS NOT NULL GROUP BY key, t) AS times
      ON moments.key = times.key AND now > t)
    JOIN events USING (key, n)`;
}

export function deriveSql(plan: Plan): string {
  const { aggregates, cutoff } = plan;
  const joins = [...new Set(["pairs", ...aggregates.map(({ over }) => over)])].map((over, part) => {
    const own = aggregates.flatMap((one, i) => (one.over === over ? `${one.sql} AS a${i}` : []));
    return `LEFT JOIN (SELECT ${["key", "now", `true AS has${part}`, ...own]} FROM ${over} GROUP BY key, now) USING (key, now)`;
  });
  const typed = (sql: string, { name, role }: Feature) => {
    const value = role === "date" ? `make_timestamp(${sql}::BIGINT)` : role === "number" ? `${sql}::DOUBLE` : sql;
    return `${value} AS ${identifier(name)}`;
  };
  const late = cutoff ? `now > (SELECT max(t) FROM events) + ${numberSql(cutoff.slack)}` : "false";
  const columns = [
    ...aggregates.map(({ feature, zero }, i) => typed(zero ? `coalesce(a${i}, 0)` : `a${i}`, feature)),
    ...linkFeatures(plan).map((feature, i) => typed(["key", "now"][i], feature)),
    'has0 IS NOT NULL AS " matched"',
    `coalesce(${late}, false) AS " late"`,
  ];
  return `WITH events AS NOT MATERIALIZED (${eventsSql(plan)}),
    subjects AS MATERIALIZED (${subjectsSql(plan)}),
    moments AS MATERIALIZED (SELECT DISTINCT key, now FROM subjects),
    pairs AS NOT MATERIALIZED (${pairsSql(plan)})
    SELECT ${columns} FROM subjects ${joins.join(" ")} ORDER BY " position"`;
}

/** What is recorded of a plan. */
export function recordPlan(plan: Plan, matched: number): Related {
  const { name, keys, time, cutoff, many, withheld } = plan;
  return {
    name,
    columns: plan.columns.filter((column) => !withheld.includes(column.name)),
    keys: keys.map(({ theirs }) => theirs.name),
    time: time?.name,
    ours: [...keys, ...(cutoff ? [cutoff] : [])].map(({ ours }) => ours),
    asOf: cutoff !== undefined,
    many,
    matched,
    sql: { prepare: prepareSql(plan), derive: deriveSql(plan) },
  };
}
