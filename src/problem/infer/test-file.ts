import { readHead } from "../../data/table/load.ts";
import { findName } from "../../data/table/names.ts";
import type { Value } from "../../data/table/sample.ts";
import type { Source } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { UserFault } from "../../faults.ts";
import { loadUnseen } from "../new-rows.ts";
import type { Schema } from "../types.ts";
import { type Column, type Table, valueSql } from "./evidence.ts";
import type { Key, Time } from "./split-columns.ts";

/** Fewer rows than this say nothing of how new rows differ. */
const FEWEST_ROWS = 5;

export interface OpenTest {
  source: Source;
  schema: Schema;
  options: ReadOptions;
}

/** What a test file shows of a few columns. An answer is undefined where it lacks the column, or rows enough. */
export interface TestFile {
  /** The features that it leaves blank, though by their share of blanks in training it should not. */
  empty: Column[];
  /** The share of its rows with a value other than the placeholder. */
  filled(column: Column, placeholder?: Value): Promise<number>;
  later(time: Time): Promise<boolean | undefined>;
  /** A column's value in the table `unseen`, however few its rows. */
  sql(column: Column): string | undefined;
  /** The share of its rows whose key is in training, and the same for a training row among the others. */
  seen(key: Key): Promise<{ share: number; expected: number } | undefined>;
}

/** Loads `wanted`, and the features that start blank, as the table `unseen`. It answers until that is loaded again. */
export async function examineTest(
  table: Table,
  { source, schema, options }: OpenTest,
  wanted: Column[],
): Promise<TestFile> {
  const { db, rows } = table;
  const head = await readHead(db, source);
  const exact = new Map(source.names.map((name, i) => [name, i]));
  const place = ({ feature: { name } }: Column) => exact.get(name) ?? findName(source.names, name);
  const joined = ({ feature }: Column) => feature.from !== undefined;
  const blank = table.columns.filter((one) => !one.spare && (joined(one) || head.cells[place(one)]?.length === 0));
  const present = [...new Set([...wanted, ...blank])].filter(
    (one) => (joined(one) || place(one) >= 0) && one.feature.role !== "file",
  );
  const load = async (columns: Column[]) => {
    const narrow = { ...schema, features: columns.map(({ feature }) => feature), layout: [], files: undefined };
    return { columns, count: columns.length > 0 ? (await loadUnseen(db, source, narrow, null, options)).count : 0 };
  };
  // A column that no model is given cannot be a reason to refuse the file.
  const { columns, count } = await load(present).catch((error) => {
    if (error instanceof UserFault) return load(present.filter(({ spare }) => !spare));
    throw error;
  });
  const has = (...some: Column[]) => count >= FEWEST_ROWS && some.every((column) => columns.includes(column));
  const sql = (column: Column) => valueSql(column.feature, `f${columns.indexOf(column)}`);
  const blanks = blank.filter((column) => has(column));
  const counts =
    blanks.length > 0
      ? await db.columns<number>(
          blanks.map((column) => `count(${sql(column)})`),
          "unseen",
        )
      : [];
  return {
    empty: blanks.filter(({ values }, i) => {
      const share = values.filter((value) => value === null).length / rows.length;
      return counts[i][0] === 0 && share ** count < 1e-4;
    }),
    sql: (column) => (columns.includes(column) ? sql(column) : undefined),
    async filled(column, placeholder = null) {
      if (!columns.includes(column)) return 0;
      const query = `SELECT avg((${sql(column)} IS NOT NULL AND ${sql(column)} IS DISTINCT FROM $1)::DOUBLE) FROM unseen`;
      const [[share]] = await db.rows<[number]>(query, [placeholder]);
      return share;
    },
    async later(time) {
      if (!has(...time.columns)) return undefined;
      const old = time.sql(time.columns.map((column) => column.sql));
      const [[later]] = await db.rows<[boolean | null]>(
        `SELECT early >= late AND middle > late FROM
          (SELECT quantile_disc(t, 0.1) AS early, quantile_disc(t, 0.5) AS middle FROM (SELECT ${time.sql(time.columns.map(sql))} AS t FROM unseen)),
          (SELECT quantile_disc(${old}, 0.95) AS late FROM train)`,
      );
      return later ?? undefined;
    },
    async seen({ column }) {
      if (!has(column)) return undefined;
      const [[share, expected]] = await db.rows<[number | null, number]>(
        `WITH known AS (SELECT ${column.sql} AS key, count(*) AS n FROM train WHERE key IS NOT NULL GROUP BY key)
        SELECT (SELECT avg((key IN (SELECT key FROM known))::DOUBLE) FROM (SELECT ${sql(column)} AS key FROM unseen)),
          (SELECT coalesce(sum(n) FILTER (n > 1), 0) / sum(n) FROM known)`,
      );
      return share === null ? undefined : { share, expected };
    },
  };
}
