// Applies the recorded joins to rows to predict. src/python/deliver/joins.py does the same for a model.
import { type Database, identifier } from "../../data/table/database.ts";
import { findName } from "../../data/table/names.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { loadCells, tableRequest } from "./cells.ts";
import { tableName } from "./flag.ts";
import { derivedTable, storedTable } from "./sql.ts";
import type { Joins, Related } from "./types.ts";

/** Below these shares of the matches that training would have, new rows are refused or warned of. */
const MATCHES = { refused: 0.2, warned: 0.6, expected: 10 };

/** Each file takes the place of the table whose columns it has. Of several such, its name says which. */
export async function replaceTables(db: Database, tables: Related[], files: string[], options: ReadOptions) {
  const warnings: string[] = [];
  const replaced = new Set<Related>();
  for (const file of files) {
    if (tables.length === 0)
      throw new UserFault(`This run has no related table, so ${file} has no use. Leave out --join.`);
    await withSource(db, file, tableRequest(options, []), async (source) => {
      const fitting = tables.filter(({ columns }) => columns.every(({ name }) => findName(source.names, name) >= 0));
      const choices = fitting.length > 0 ? fitting : tables;
      const table = choices.find(({ name }) => name.toLowerCase() === tableName(file).toLowerCase()) ?? choices[0];
      if (replaced.has(table) || (choices.length > 1 && table.name.toLowerCase() !== tableName(file).toLowerCase())) {
        throw new UserFault(
          `${file} is no single one of the tables ${named(tables.map(({ name }) => name))}. Give one file for each, named after it.`,
        );
      }
      replaced.add(table);
      warnings.push(...(await loadCells(db, source, "cells", table.columns, options)));
      const stored = storedTable(table.name);
      await db.rows(
        `DROP VIEW IF EXISTS ${stored}; CREATE TABLE ${stored} AS ${table.sql.prepare}; DROP TABLE cells_read`,
      );
    });
  }
  return warnings;
}

/** Makes a table's features for these rows. Gives the warnings. */
export async function deriveNew(db: Database, source: Source, table: Related, options: ReadOptions): Promise<string[]> {
  const { name, ours, sql } = table;
  await loadCells(db, source, "asked", ours, options);
  await db.rows(`CREATE OR REPLACE TABLE ${derivedTable(name)} AS ${sql.derive}`);
  const [[rows], [matched], [late]] = await db.columns<number>(
    ["count(*)", 'count(*) FILTER (" matched")', 'count(*) FILTER (" late")'],
    derivedTable(name),
  );
  const expected = table.matched * rows;
  const few = `The table ${name} has rows for ${matched} of the ${counted(rows, "row")} of ${source.file}, and for ${Math.round(100 * table.matched)}% in training. Give one that has theirs with --join.`;
  if (expected >= MATCHES.expected && matched < MATCHES.refused * expected) throw new UserFault(few);
  const stale = `The table ${name} ends well before ${counted(late, "row")} of ${source.file}. Give a newer one with --join.`;
  const warned = matched < MATCHES.warned * expected && (expected >= MATCHES.expected || table.matched > 0.95);
  return [...(warned ? [few] : []), ...(late > 0 ? [stale] : [])];
}

/** Fills the columns of the table `unseen` that are made from related tables. Gives the warnings. */
export async function addDerived(
  db: Database,
  source: Source,
  { features, related = [] }: Joins,
  options: ReadOptions,
) {
  const tables = related.filter(({ name }) => features.some(({ from }) => from === name));
  if (tables.length === 0) return [];
  const warnings: string[] = [];
  for (const table of tables) warnings.push(...(await deriveNew(db, source, table, options)));
  const columns = (await db.types("unseen")).map(([column]) => {
    const feature = column.startsWith("f") ? features[Number(column.slice(1))] : undefined;
    if (feature?.from === undefined) return `unseen.${column}`;
    return `${derivedTable(feature.from)}.${identifier(feature.name)} AS ${column}`;
  });
  const derived = tables.map(({ name }) => derivedTable(name));
  await db.rows(
    `CREATE OR REPLACE TABLE unseen AS SELECT ${columns} FROM ${["unseen", ...derived].join(" POSITIONAL JOIN ")}`,
  );
  for (const table of derived) await db.rows(`DROP TABLE ${table}`);
  return warnings;
}
