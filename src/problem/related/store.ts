// The related tables as Parquet files, in the subfolder `related` of a run's table, of a host's data and of a model.
import { cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Database, identifier, inputPath, outputPath } from "../../data/table/database.ts";
import { linkNames, storedTable } from "./sql.ts";
import type { Joins, Related } from "./types.ts";

const pathOf = (folder: string, { name }: Related) => join(folder, "related", `${name}.parquet`);

async function write(db: Database, { related = [] }: Joins, folder: string, query: (table: Related) => string) {
  for (const table of related) {
    await mkdir(join(folder, "related"), { recursive: true });
    await db.rows(`COPY (${query(table)}) TO ${outputPath(pathOf(folder, table))} (FORMAT parquet, COMPRESSION zstd)`);
  }
}

export function saveTables(db: Database, schema: Joins, folder: string): Promise<void> {
  return write(db, schema, folder, ({ name }) => `FROM ${storedTable(name)}`);
}

export async function copyTables({ related }: Joins, from: string, to: string): Promise<void> {
  if (related) await cp(join(from, "related"), join(to, "related"), { recursive: true });
}

export async function openTables(db: Database, { related = [] }: Joins, folder: string): Promise<void> {
  for (const table of related) {
    const file = `read_parquet(${inputPath(pathOf(folder, table))}, hive_partitioning = false)`;
    await db.rows(`CREATE VIEW ${storedTable(table.name)} AS FROM ${file}`);
  }
}

/** What any of the rows of `rows` know of a table. */
export function knownSql({ features }: Joins, { name, time, asOf }: Related, rows: string): string {
  const { key, before } = linkNames(name);
  const feature = (wanted: string) => `f${features.findIndex(({ name }) => name === wanted)}`;
  return `FROM ${storedTable(name)} SEMI JOIN
    (SELECT ${feature(key)} AS " key"${asOf ? `, max(${feature(before)}) AS " before"` : ""} FROM ${rows} GROUP BY 1)
    ON ${identifier(key)} = " key"${asOf ? ` AND ${identifier(time ?? "")} < " before"` : ""}`;
}

/** For a host, which so has neither what happened after a key's last row nor the file's order. */
export function writeKnown(db: Database, schema: Joins, rows: "train" | "unseen", folder: string): Promise<void> {
  return write(db, schema, folder, (table) => `${knownSql(schema, table, rows)} ORDER BY 1, 2`);
}
