// Which rows a run has seen: all of its own, since its model is refitted on them, and those of the runs before it.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { copyFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { tabulate } from "../../arrays.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { runFiles } from "../../run-folder.ts";
import { loadDataset } from "../dataset.ts";
import type { Labels } from "../labels.ts";
import { readRows } from "../new-rows.ts";
import { eachTarget } from "../outputs/several.ts";
import type { Dataset, Schema } from "../types.ts";
import { matchRows, type RowFile } from "./match.ts";
import { splitAround } from "./split.ts";

/** In a run's table/: a byte for each of its rows, and the earlier runs' rows that it lacks. */
const SEEN = "seen.bin";
const EARLIER = "earlier";

/** A stored run, with its table open. */
export interface StoredRun {
  folder: string;
  dataset: Dataset;
}

/** Lends a folder that is removed afterwards. */
export async function withScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-rows-"));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A number for each row's targets, which does not depend on how the classes are numbered. */
export function labelKeys(labels: Labels, rows: Int32Array): Float64Array {
  const targets = eachTarget(labels);
  const spelled = (row: number) => targets.map(({ classes, y }) => classes[y[row]] ?? y[row].toPrecision(6));
  return tabulate(rows.length, (i) => crc32(spelled(rows[i]).join("\n").toLowerCase()));
}

export async function rowFile(dataset: Dataset, path: string, some?: Int32Array): Promise<RowFile> {
  const rows = some ?? Int32Array.from(dataset.labels.y.keys());
  await dataset.writeFeatures(path, rows);
  return { path, labels: labelKeys(dataset.labels, rows) };
}

/** What related tables add to a row changes as they grow. */
export function joinedColumns(...schemas: Schema[]): string[] {
  return schemas.flatMap(({ features }) => features.filter(({ from }) => from).map(({ name }) => name));
}

function earlierFiles(folder: string): string[] {
  const kept = join(runFiles(folder).table, EARLIER);
  return existsSync(kept)
    ? readdirSync(kept)
        .sort()
        .map((name) => join(kept, name))
    : [];
}

/**
 * Marks those of `count` rows that a run has seen, and gives its own rows that are not among them. Rows that cannot
 * be told from its own count as seen.
 */
function seenBy({ folder, dataset }: StoredRun, rows: RowFile, count: number, schema: Schema) {
  return withScratch(async (scratch) => {
    const own = await rowFile(dataset, join(scratch, "own.parquet"));
    const ignored = joinedColumns(dataset.schema, schema);
    const matches = await matchRows(own, rows, ignored);
    const seen = matches ? Uint8Array.from(matches.earlier, (row) => Number(row >= 0)) : new Uint8Array(count).fill(1);
    for (const path of earlierFiles(folder)) {
      const further = await matchRows({ path }, rows, ignored);
      for (let row = 0; further && row < count; row++) if (further.earlier[row] >= 0) seen[row] = 1;
    }
    return { seen, missing: matches?.missing };
  });
}

/**
 * The data set of a run that follows `earlier`. It seals only new rows where it can, and stores what a resume and a
 * further run need of the earlier one, whose table it closes with its own. `found` is how many of that run's rows it
 * has, where that can be told.
 */
export async function following(earlier: StoredRun, dataset: Dataset) {
  const { seen, missing } = await withScratch(async (scratch) =>
    seenBy(earlier, await rowFile(dataset, join(scratch, "rows.parquet")), dataset.labels.y.length, dataset.schema),
  );
  const lacking = missing ?? Int32Array.from(earlier.dataset.labels.y.keys());
  const save = async (table: string): Promise<void> => {
    await dataset.save(table);
    await writeFile(join(table, SEEN), seen);
    const kept = join(table, EARLIER);
    await rm(kept, { recursive: true, force: true });
    mkdirSync(kept);
    const older = earlierFiles(earlier.folder);
    for (const [i, path] of older.entries()) await copyFile(path, join(kept, `${i}.parquet`));
    if (lacking.length > 0) await earlier.dataset.writeFeatures(join(kept, `${older.length}.parquet`), lacking);
    // A night is long to hold a table that is done with.
    earlier.dataset.close();
  };
  const close = (): void => {
    earlier.dataset.close();
    dataset.close();
  };
  const found = missing && earlier.dataset.labels.y.length - missing.length;
  return { dataset: { ...sealingNew(dataset, seen), save, close }, seen, found };
}

/** Which of its `count` rows the run before a stored one had seen. A run in script mode may have seen them all. */
export function readSeen(folder: string, count: number): Uint8Array {
  const path = join(runFiles(folder).table, SEEN);
  return existsSync(path) ? readFileSync(path) : new Uint8Array(count).fill(1);
}

/** Which rows of a file, as its model reads it, a run has seen. */
export async function seenInFile(
  folder: string,
  file: string,
  reading: ReadOptions = {},
  joins?: string[],
): Promise<Uint8Array> {
  const { table } = runFiles(folder);
  const dataset = await loadDataset(table);
  try {
    const rows = await readRows(file, dataset.schema, undefined, reading, { folder: table, joins });
    return await withScratch(async (scratch) => {
      const path = join(scratch, "rows.parquet");
      await rows.writeFeatures(path).finally(rows.close);
      return (await seenBy({ folder, dataset }, { path }, rows.count, dataset.schema)).seen;
    });
  } finally {
    dataset.close();
  }
}

export function sealingNew(dataset: Dataset, seen: Uint8Array): Dataset {
  return { ...dataset, splitter: (options) => splitAround(dataset, seen, options) };
}
