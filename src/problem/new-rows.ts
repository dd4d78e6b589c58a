import { writeFile } from "node:fs/promises";
import type { DuckDBValue } from "@duckdb/node-api";
import { findBase } from "../data/files/locate.ts";
import { FileStore } from "../data/files/store.ts";
import { adaptNotation, checkCells } from "../data/table/adapt.ts";
import { Database, identifier, outputPath } from "../data/table/database.ts";
import { takeUnseen } from "../data/table/file-column.ts";
import { filesSource } from "../data/table/folder-source.ts";
import { load, readHead } from "../data/table/load.ts";
import { findName, hasIdName, isUnnamed } from "../data/table/names.ts";
import { csvLine } from "../data/table/rows.ts";
import { type Source, withSource } from "../data/table/source.ts";
import type { Feature, ReadOptions } from "../data/table/types.ts";
import { spreadVectors } from "../data/table/vectors.ts";
import { named } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import { withJoinedId } from "./contest/joined-id.ts";
import { reachWarnings } from "./forecast/reach.ts";
import { metricOf } from "./metrics/catalog.ts";
import { cutColumns } from "./outputs/columns.ts";
import type { SubmissionColumn } from "./outputs/output.ts";
import { likeliest } from "./outputs/rule.ts";
import { targetsOf } from "./outputs/several.ts";
import { addDerived, replaceTables } from "./related/new-rows.ts";
import { openTables, writeKnown } from "./related/store.ts";
import { layoutWarnings, plainAnswers } from "./submission.ts";
import type { NewRows, Predictions, Schema, Unseen } from "./types.ts";

/** From this many rows, a column with no value at all is no chance. */
const MANY_ROWS = 20;

/** Reads rows to predict, by the training file's rules. Related tables are those stored in `folder`, or else `joins`. */
export function readRows(
  file: string,
  schema: Schema,
  progress?: Progress,
  options: ReadOptions = {},
  tables: { folder: string; joins?: string[] } = { folder: "." },
): Promise<NewRows> {
  return Database.holding(async (db) => {
    const files = schema.files ? new FileStore(progress) : null;
    await openTables(db, schema, tables.folder);
    const warnings = await replaceTables(db, schema.related ?? [], tables.joins ?? [], options);
    const read = (source: Source) => loadUnseen(db, source, schema, files, options, true);
    const unseen = await withNewSource(db, file, schema, read, options);
    unseen.warnings.push(...warnings);
    return { ...newRows(db, schema, unseen, files), close: () => db.close() };
  });
}

export async function withNewSource<T>(
  db: Database,
  file: string,
  schema: Pick<Schema, "features" | "target" | "targets" | "weight" | "width" | "files" | "joinedId" | "related">,
  use: (source: Source) => Promise<T>,
  options: ReadOptions = {},
): Promise<T> {
  const listing = schema.files && (await filesSource(db, file, schema.files));
  if (listing) return use(listing);
  const { features, target, targets = [], weight, width } = schema;
  const others = [...targets.slice(1), ...(weight === undefined ? [] : [weight])];
  const own = [...features.filter(({ from }) => !from), ...(schema.related ?? []).flatMap(({ ours }) => ours)];
  const names = [...new Set(own.flatMap(({ name, item }) => (item ? [item.of, name] : name)))];
  const spread = async (source: Source) =>
    use(spreadVectors(await withJoinedId(db, source, schema.joinedId, options), features));
  return withSource(db, file, { ...options, names, rows: "new", target, others, width }, spread);
}

/** `trained`: it is too late to leave out a column that these rows lack. */
export async function loadUnseen(
  db: Database,
  source: Source,
  schema: Schema,
  files: FileStore | null,
  options: ReadOptions = {},
  trained = false,
): Promise<Unseen> {
  const { file, names } = source;
  const indexes = schema.features.map(({ name, from }) => (from ? -1 : findName(names, name)));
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
  const absent = schema.features
    .filter(({ name, from }, i) => indexes[i] < 0 && !from && !isUnnamed(name))
    .map(({ name }) => name);
  if (absent.length > 0) {
    throw new UserFault(
      `${file} lacks ${named(absent)}, which the training file has. Add what is missing, or train with --drop.`,
    );
  }
  const present = schema.features.flatMap((reading, i) =>
    indexes[i] < 0 ? [] : { reading, index: indexes[i], as: `f${i}` },
  );
  const wanted = await adaptNotation(db, source, present, options);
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
  const loaded = await load(db, source, "unseen", wanted, [...blanks, ...copies]);
  const warnings = [...source.warnings, ...checkCells(source, wanted, loaded), ...layoutWarnings(layout, schema)];
  const empty = present.filter(({ index }, i) => loaded.filled[i] === 0 && !isUnnamed(names[index]));
  const features = empty.map(({ index }) => ({
    name: names[index],
    dense: schema.features[indexes.indexOf(index)].dense,
  }));
  warnings.push(...checkEmpty(file, features, loaded.count, trained));
  if (files && schema.files)
    warnings.push(...(await takeUnseen(db, source, `f${paths}`, schema.files, files, trained)));
  warnings.push(...(await addDerived(db, source, schema, options)));
  if (schema.forecast) warnings.push(...(await reachWarnings(db, file, schema.features, schema.forecast)));
  return { count: loaded.count, layout, warnings };
}

/** Refuses many rows that all lack what training nearly always had, and warns of other `empty` columns. */
function checkEmpty(file: string, empty: Pick<Feature, "name" | "dense">[], rows: number, trained: boolean): string[] {
  const dense = empty.filter(({ dense }) => dense);
  const lack = (columns: typeof empty) => `${file} has no values at all in ${named(columns.map(({ name }) => name))}`;
  if (trained && dense.length > 0 && rows >= MANY_ROWS) {
    throw new UserFault(
      `${lack(dense)}, which the training file nearly always has. Fill in what is missing, or train with --drop.`,
    );
  }
  const told = rows >= MANY_ROWS ? empty : dense;
  return told.length > 0 ? [`${lack(told)}.`] : [];
}

function plainLayout(
  names: string[],
  features: number[],
  schema: Schema,
  paths: string | undefined,
): SubmissionColumn[] {
  const id =
    (schema.id === null ? undefined : names[findName(names, schema.id)]) ??
    names.find(
      (name, i) => hasIdName(name) && !features.includes(i) && findName(schema.targets ?? [schema.target], name) < 0,
    ) ??
    paths;
  return id === undefined ? plainAnswers(schema) : [{ name: id, holds: "copy", of: id }, ...plainAnswers(schema)];
}

export function newRows(db: Database, schema: Schema, unseen: Unseen, files: FileStore | null): NewRows {
  return {
    count: unseen.count,
    warnings: unseen.warnings,
    files,
    writeFeatures: (path) => copyFeatures(db, schema.features, "unseen", path),
    writeTables: (folder) => writeKnown(db, schema, "unseen", folder),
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
  schema: Schema,
  { count, layout }: Unseen,
  path: string,
  predictions: Predictions,
) {
  const targets = targetsOf(schema);
  const { top } = metricOf(schema);
  const given = predictions.predicted.length / targets.length;
  if (given !== count) throw new Error(`${given} predictions were given for ${count} rows`);
  const [ones, sizes] = [targets.map(() => 1), targets.map(({ classes }) => classes.length)];
  const each = targets.map(({ classes }, j) => ({
    classes,
    predicted: cutColumns(predictions.predicted, ones, j),
    probabilities: predictions.probabilities && cutColumns(predictions.probabilities, sizes, j),
  }));
  const cellWriters = await Promise.all(
    layout.map(async (column, i): Promise<(row: number) => string> => {
      const { classes, predicted, probabilities } = each[("target" in column && column.target) || 0];
      if (column.holds === "position") return (row) => String(column.from + row);
      if (column.holds === "prediction" && top && probabilities) {
        const own = (row: number) => probabilities.subarray(row * classes.length, (row + 1) * classes.length);
        return (row) => Array.from(likeliest(own(row), top), (c) => (column.labels ?? classes)[c]).join(" ");
      }
      if (column.holds === "prediction")
        return (row) => (classes.length > 0 ? (column.labels ?? classes)[predicted[row]] : String(predicted[row]));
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
      yield Array.from({ length }, (_, i) => csvLine(cellWriters.map((cell) => cell(start + i)))).join("");
    }
  }
  await writeFile(path, blocks());
}
