import { writeFile } from "node:fs/promises";
import type { DuckDBValue } from "@duckdb/node-api";
import { UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { counted } from "../../text.ts";
import { FileStore } from "../files/store.ts";
import { csvLine } from "./csv.ts";
import { Database, identifier, outputPath } from "./database.ts";
import { findBase, takeUnseen } from "./file-column.ts";
import { filesSource } from "./folder-source.ts";
import { hasIdName } from "./ids.ts";
import { load, readHead } from "./load.ts";
import { findName, isUnnamed } from "./names.ts";
import { rejudge } from "./reading.ts";
import { type Source, withSource } from "./source.ts";
import type { Feature, Layout, NewRows, Predictions, Schema } from "./types.ts";
import { named } from "./words.ts";

/** What goes with the table `unseen`. It holds the features, and as `kN` the cells that column N of the layout copies. */
export interface Unseen {
  count: number;
  layout: Layout;
  warnings: string[];
}

/** Reads a table or a folder to predict, by the rules that the training file was read by. */
export function readRows(file: string, schema: Schema, progress?: Progress): Promise<NewRows> {
  return Database.holding(async (db) => {
    const files = schema.files ? new FileStore(progress) : null;
    const unseen = await withNewSource(db, file, schema, (source) => loadUnseen(db, source, schema, files));
    return { ...newRows(db, schema, unseen, files), close: () => db.close() };
  });
}

export async function withNewSource<T>(
  db: Database,
  file: string,
  schema: Schema,
  use: (source: Source) => Promise<T>,
): Promise<T> {
  const listing = schema.files && (await filesSource(db, file, schema.files));
  if (listing) return use(listing);
  return withSource(
    db,
    file,
    schema.features.map(({ name }) => name),
    use,
  );
}

export async function loadUnseen(
  db: Database,
  source: Source,
  schema: Schema,
  files: FileStore | null,
): Promise<Unseen> {
  const { file, names } = source;
  const indexes = schema.features.map(({ name }) => findName(names, name));
  // A class folder gave its column no name that the user would know.
  if (files && indexes.length === 1 && indexes[0] < 0) {
    const { cells } = await readHead(db, source);
    indexes[0] = cells.findIndex(
      (column) =>
        findBase(
          source,
          column.map(([cell]) => cell),
        ).found > 0.5,
    );
  }
  // Columns with no name hold what spilled from a neighbour, which a new file need not have.
  const absent = schema.features.filter(({ name }, i) => indexes[i] < 0 && !isUnnamed(name)).map(({ name }) => name);
  if (absent.length > 0) {
    throw new UserFault(
      `${file} lacks ${named(absent)}, which the training file has. Add what is missing, or train with --drop.`,
    );
  }
  const head = await readHead(db, source);
  const wanted = schema.features.flatMap((feature, i) =>
    indexes[i] < 0
      ? []
      : [{ ...rejudge(head.cells[indexes[i]], head.habits, feature), index: indexes[i], as: `f${i}` }],
  );
  const types = { number: "DOUBLE", date: "TIMESTAMP", category: "VARCHAR", text: "VARCHAR", file: "VARCHAR" };
  const blanks = schema.features.flatMap(({ role }, i) => (indexes[i] < 0 ? [`NULL::${types[role]} AS f${i}`] : []));
  const paths = schema.features.findIndex(({ role }) => role === "file");
  const indexOf = (name: string) => (name === schema.files?.column ? indexes[paths] : findName(names, name));
  const layout = (schema.layout ?? plainLayout(names, indexes, schema, names[indexes[paths]])).filter(
    (column) => column.holds !== "copy" || indexOf(column.of) >= 0,
  );
  const copies = layout.flatMap((column, i) => {
    if (column.holds !== "copy") return [];
    const cell = `c${indexOf(column.of)}`;
    return [`${column.stem ? `parse_filename(${cell}, true)` : cell} AS k${i}`];
  });
  const others = names.slice(1).map((_, i) => `c${i + 1}`);
  const lone = `${others.length > 1 ? `trim(concat(${others})) = ''` : "false"} AS lone`;
  const { count, filled, warnings } = await load(db, source, "unseen", wanted, [...blanks, ...copies, lone]);
  const [[lastFull]] = await db.columns<number | null>(["max(rowid) FILTER (NOT lone)"], "unseen");
  if (lastFull !== null && lastFull < count - 1) {
    warnings.push(
      `${file} ends in ${counted(count - 1 - lastFull, "row")} with only the first cell filled. Every row gets a prediction, so remove any note there.`,
    );
  }
  const empty = wanted
    .filter((_, i) => filled[i] === 0)
    .map(({ index }) => names[index])
    .filter((name) => !isUnnamed(name));
  if (empty.length > 0 && count >= 20) warnings.push(`${file} has no values at all in ${named(empty)}.`);
  if (files && schema.files) warnings.push(...(await takeUnseen(db, source, `f${paths}`, schema.files, files)));
  return { count, layout, warnings };
}

function plainLayout(names: string[], features: number[], schema: Schema, paths: string | undefined): Layout {
  const id =
    (schema.id === null ? undefined : names[findName(names, schema.id)]) ??
    names.find((name, i) => hasIdName(name) && !features.includes(i) && i !== findName(names, schema.target)) ??
    paths;
  const prediction = { name: schema.target, holds: "prediction" } as const;
  return id === undefined ? [prediction] : [{ name: id, holds: "copy", of: id }, prediction];
}

export function newRows(db: Database, schema: Schema, unseen: Unseen, files: FileStore | null): NewRows {
  return {
    count: unseen.count,
    warnings: unseen.warnings,
    files,
    writeFeatures: (path) => copyFeatures(db, schema.features, "unseen", path),
    writeSubmission: (path, predictions) => writeSubmission(db, schema, unseen, path, predictions),
    close() {},
  };
}

export async function copyFeatures(
  db: Database,
  features: Feature[],
  from: string,
  path: string,
  values?: DuckDBValue[],
): Promise<void> {
  const columns = features.map(({ name }, i) => `f${i} AS ${identifier(name)}`);
  await db.rows(`COPY (SELECT ${columns} FROM ${from}) TO ${outputPath(path)} (FORMAT parquet)`, values);
}

async function writeSubmission(
  db: Database,
  { classes }: Schema,
  { count, layout }: Unseen,
  path: string,
  predictions: Predictions,
) {
  const { predicted, probabilities } = predictions;
  if (predicted.length !== count) throw new Error(`${predicted.length} predictions were given for ${count} rows`);
  const cellOf = await Promise.all(
    layout.map(async (column, i): Promise<(row: number) => string> => {
      if (column.holds === "position") return (row) => String(column.from + row);
      if (column.holds === "prediction")
        return (row) => (classes.length > 0 ? classes[predicted[row]] : String(predicted[row]));
      if (column.holds === "copy") {
        const cells = await db.rows<[string | null]>(`SELECT k${i} FROM unseen`);
        return (row) => cells[row][0] ?? "";
      }
      if (probabilities?.length !== count * classes.length)
        throw new Error("The layout needs a probability for each row and class");
      return (row) => String(probabilities[row * classes.length + column.of]);
    }),
  );
  function* blocks() {
    yield csvLine(layout.map(({ name }) => name));
    for (let start = 0; start < count; start += 10_000) {
      const length = Math.min(10_000, count - start);
      yield Array.from({ length }, (_, i) => csvLine(cellOf.map((cell) => cell(start + i)))).join("");
    }
  }
  await writeFile(path, blocks());
}
