import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DuckDBBitValue } from "@duckdb/node-api";
import { FileStore } from "../data/files/store.ts";
import { Database, inputPath, outputPath } from "../data/table/database.ts";
import { drawSample, PICKED, rowCells } from "../data/table/sample.ts";
import type { Feature } from "../data/table/types.ts";
import { errorMessage, UserFault } from "../faults.ts";
import { aligned } from "../files.ts";
import { backtestSplit } from "./forecast/backtests.ts";
import type { Labels } from "./labels.ts";
import { builtIn } from "./metrics/catalog.ts";
import { MetricFile } from "./metrics/user-file.ts";
import { copyFeatures, newRows } from "./new-rows.ts";
import { leadingTarget, outputOf } from "./outputs/several.ts";
import { writeProfile } from "./profile.ts";
import { openTables, saveTables, writeKnown } from "./related/store.ts";
import { profileTables } from "./related/words.ts";
import { makeSplit } from "./scoring/split.ts";
import { findSlicings } from "./slicings.ts";
import type { Contents, Dataset } from "./types.ts";

export function createDataset(db: Database, contents: Contents): Dataset {
  const { schema, labels, splitting, places, test, files, metricFile, inferred, warnings } = contents;
  const { features, target, metric } = schema;
  const draw = (rows: Int32Array) => drawSample(db, features, places, rows);
  return {
    inputs: features,
    output: outputOf(labels),
    scorer: schema.custom && metricFile ? metricFile.scorer(schema.custom) : builtIn(metric),
    splitter: (options) =>
      labels.forecast && labels.order
        ? backtestSplit(labels.y, labels.order, labels.forecast, options.sealed > 0)
        : makeSplit(labels, options),
    labels,
    target,
    metric,
    splitting,
    inferred,
    warnings,
    schema,
    test: test && newRows(db, schema, test, files),
    files,
    profile: async (rows, share) =>
      [writeProfile(contents, rows, await draw(rows), share), ...(await profileTables(db, schema, share))].join("\n\n"),
    slicings: async () => findSlicings(db, features, await draw(places.map((_, row) => row)), places),
    cells: (rows) => rowCells(db, features, places, Array.from(rows)),
    writeFeatures: (path, rows) =>
      writeFeatures(
        db,
        features,
        rows.map((row) => places[row]),
        path,
      ),
    writeTables: (folder) => writeKnown(db, schema, "train", folder),
    save: (folder) => save(db, contents, folder),
    close() {
      metricFile?.close();
      db.close();
    },
  };
}

export function writeFeatures(db: Database, features: Feature[], places: Int32Array, path: string): Promise<void> {
  if (places.length === 0 || places.some((place, i) => place <= places[i - 1])) {
    return copyFeatures(db, features, `${PICKED} ORDER BY position`, path, [places.join()]);
  }
  // Rows in the table's own order need no sort, which would hold a second copy of it in memory.
  const last = places[places.length - 1];
  const chosen = new Uint8Array(last + 2);
  for (const place of places) chosen[place] = 1;
  const mask = DuckDBBitValue.fromLengthAndPredicate(chosen.length, (place) => chosen[place] === 1);
  return copyFeatures(db, features, `train WHERE get_bit($1, least(rowid, ${last + 1})::INTEGER) = 1`, path, [mask]);
}

const VERSION = 1;

async function save(
  db: Database,
  { labels, places, files, metricFile, ...plain }: Contents,
  folder: string,
): Promise<void> {
  await mkdir(folder, { recursive: true });
  const features = plain.schema.features.map((_, i) => `f${i}`);
  await db.rows(`COPY (SELECT ${features} FROM train) TO ${outputPath(join(folder, "train.parquet"))}`);
  if (plain.test) await db.rows(`COPY unseen TO ${outputPath(join(folder, "test.parquet"))}`);
  await saveTables(db, plain.schema, folder);
  await files?.keepIn(folder);
  metricFile?.keepIn(folder);
  await writeFile(join(folder, "labels.bin"), [
    labels.y,
    places,
    labels.units,
    ...(labels.order ? [labels.order] : []),
  ]);
  if (labels.weights) await writeFile(join(folder, "weights.bin"), labels.weights);
  if (labels.several)
    await writeFile(
      join(folder, "targets.bin"),
      labels.several.map(({ y }) => y),
    );
  // Last, and by rename: a folder with this file is whole.
  const path = join(folder, "dataset.json");
  await writeFile(`${path}.part`, JSON.stringify({ version: VERSION, rows: places.length, ...plain }));
  await rename(`${path}.part`, path);
}

/** Opens what `Dataset.save` wrote. `python` runs the user's metric, in place of the one that the run began with. */
export function loadDataset(folder: string, python?: string): Promise<Dataset> {
  return Database.holding(async (db) => {
    const saved: Omit<Contents, "labels" | "places" | "files"> & { version: number; rows: number } = JSON.parse(
      await readFile(join(folder, "dataset.json"), "utf8"),
    );
    const { version, rows, ...plain } = saved;
    if (version !== VERSION) throw new Error("another version of nightfit wrote it");
    const table = (name: string, file: string) =>
      db.rows(`CREATE TABLE ${name} AS FROM read_parquet(${inputPath(join(folder, file))}, hive_partitioning = false)`);
    await table("train", "train.parquet");
    if (plain.test) await table("unseen", "test.parquet");
    await openTables(db, plain.schema, folder);
    const { buffer } = new Uint8Array(await readFile(join(folder, "labels.bin")));
    const integers = (index: number) => new Int32Array(buffer, (8 + 4 * index) * rows, rows).slice();
    const { kind, classes, forecast } = plain.schema;
    const order = buffer.byteLength > 16 * rows ? integers(2) : null;
    const labels: Labels = { kind, classes, y: new Float64Array(buffer, 0, rows).slice(), units: integers(1), order };
    const floats = async (name: string) => new Float64Array(aligned(await readFile(join(folder, name))));
    if (plain.schema.weight !== undefined || plain.schema.custom?.weighs) labels.weights = await floats("weights.bin");
    if (plain.schema.several) {
      const all = await floats("targets.bin");
      const several = plain.schema.several.map((one, j) => ({ ...one, y: all.slice(j * rows, (j + 1) * rows) }));
      const { kind, classes } = leadingTarget(several);
      Object.assign(labels, { kind, classes, several });
    }
    const files = plain.schema.files ? FileStore.load(folder) : null;
    const metricFile = plain.schema.custom && MetricFile.load(folder, plain.schema, rows, python);
    return createDataset(db, { ...plain, labels: { ...labels, forecast }, files, metricFile, places: integers(0) });
  }).catch((error) => {
    throw new UserFault(
      `The run's copy of the data in ${folder} cannot be read: ${errorMessage(error).split("\n")[0]}.\nStart a new run.`,
    );
  });
}
