import { writeFile } from "node:fs/promises";
import type { DuckDBValue } from "@duckdb/node-api";
import { findBase } from "../data/files/locate.ts";
import { FileStore } from "../data/files/store.ts";
import { Database, identifier, outputPath } from "../data/table/database.ts";
import { takeUnseen } from "../data/table/file-column.ts";
import { filesSource } from "../data/table/folder-source.ts";
import { sampleSize } from "../data/table/limits.ts";
import { type ColumnToLoad, type Loaded, load, readHead, sampleCells, strayWarnings } from "../data/table/load.ts";
import { findName, hasIdName, isUnnamed } from "../data/table/names.ts";
import { adapt, gatherEvidence, isTyped, refuseAmbiguous } from "../data/table/notation.ts";
import { type DateReading, isParsed, type NumberReading } from "../data/table/reading.ts";
import { csvLine } from "../data/table/rows.ts";
import { type Source, withSource } from "../data/table/source.ts";
import type { Feature, ReadOptions } from "../data/table/types.ts";
import { spreadVectors } from "../data/table/vectors.ts";
import { listed, named, quoted } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import { counted } from "../text.ts";
import { withJoinedId } from "./folder/joined-id.ts";
import { metricOf } from "./metric.ts";
import { cutColumns } from "./outputs/columns.ts";
import { reachWarnings } from "./forecast/reach.ts";
import type { SubmissionColumn } from "./outputs/output.ts";
import { likeliest } from "./outputs/rule.ts";
import { targetsOf } from "./outputs/several.ts";
import { layoutWarnings, plainAnswers } from "./submission.ts";
import type { NewRows, Predictions, Schema, Unseen } from "./types.ts";

/** From this many rows, a column with no value at all is no chance. */
const MANY_ROWS = 20;

/** Reads a table or a folder to predict, by the rules that the training file was read by. */
export function readRows(
  file: string,
  schema: Schema,
  progress?: Progress,
  options: ReadOptions = {},
): Promise<NewRows> {
  return Database.holding(async (db) => {
    const files = schema.files ? new FileStore(progress) : null;
    const read = (source: Source) => loadUnseen(db, source, schema, files, options, true);
    const unseen = await withNewSource(db, file, schema, read, options);
    return { ...newRows(db, schema, unseen, files), close: () => db.close() };
  });
}

export async function withNewSource<T>(
  db: Database,
  file: string,
  schema: Schema,
  use: (source: Source) => Promise<T>,
  options: ReadOptions = {},
): Promise<T> {
  const listing = schema.files && (await filesSource(db, file, schema.files));
  if (listing) return use(listing);
  const { features, target, targets = [], weight, width } = schema;
  const others = [...targets.slice(1), ...(weight === undefined ? [] : [weight])];
  const names = [...new Set(features.flatMap(({ name, item }) => (item ? [item.of, name] : name)))];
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
  if (files && schema.files) warnings.push(...(await takeUnseen(db, source, `f${paths}`, schema.files, files, trained)));
  if (schema.forecast) warnings.push(...(await reachWarnings(db, file, schema.features, schema.forecast)));
  return { count: loaded.count, layout, warnings };
}

async function adaptNotation(
  db: Database,
  source: Source,
  wanted: ColumnToLoad[],
  options: ReadOptions,
): Promise<ColumnToLoad[]> {
  const head = await readHead(db, source);
  const parsed = wanted.filter(({ reading }) => isParsed(reading));
  const indexes = parsed.map(({ index }) => index);
  const whole = head.columns[0].length < sampleSize(source.names.length);
  const samples = whole ? indexes.map((index) => head.cells[index]) : await sampleCells(db, source, indexes);
  const columns = parsed.map(({ reading, index }, i) => gatherEvidence(samples[i], reading, isTyped(source, index)));
  for (const [i, column] of parsed.entries()) {
    const judged = adapt(columns[i], { ...options, separator: source.separator, columns });
    refuseAmbiguous(judged, source.names[column.index], source.file);
    column.reading = judged.reading;
  }
  return wanted;
}

/** Refuses a column that mostly cannot be read, and gives warnings for the rest. */
function checkCells(source: Source, wanted: ColumnToLoad[], loaded: Loaded): string[] {
  const { file, names } = source;
  const novel: string[] = [];
  for (const [i, { index, reading }] of wanted.entries()) {
    const { count, examples } = loaded.strays[i];
    const [name, some] = [quoted(names[index]), named([...examples], 3)];
    if (isParsed(reading) && count > loaded.filled[i]) {
      throw new UserFault(
        `Column ${name} of ${file} holds ${some}, where the training file has ${expected(reading)}. Write it as there, or leave it blank.`,
      );
    }
    const usual = reading.role === "category" ? (reading.unseen ?? 1) : 1;
    if (count >= 3 && count / loaded.count > 0.1 + 2 * usual) novel.push(`${count} in ${name} (${some})`);
  }
  const rows = counted(loaded.count, "row");
  return [
    ...strayWarnings(source, wanted, loaded),
    ...(novel.length > 0
      ? [
          `Of the ${rows} of ${file}, unusually many have a category that training lacks, and may be predicted worse than the score says: ${listed(novel)}.`,
        ]
      : []),
  ];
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

function expected(reading: NumberReading | DateReading): string {
  if (reading.role === "date") return "dates";
  if (reading.format === "duration") return "durations, such as 01:30:00";
  if (reading.format === "flag") return "true and false";
  return reading.largest ? "percentages, such as 45% or 0.45" : `numbers${reading.unit ? ` of ${reading.unit}` : ""}`;
}

function plainLayout(
  names: string[],
  features: number[],
  schema: Schema,
  paths: string | undefined,
): SubmissionColumn[] {
  const id =
    (schema.id === null ? undefined : names[findName(names, schema.id)]) ??
    names.find((name, i) => hasIdName(name) && !features.includes(i) && findName(schema.targets ?? [schema.target], name) < 0) ??
    paths;
  return id === undefined ? plainAnswers(schema) : [{ name: id, holds: "copy", of: id }, ...plainAnswers(schema)];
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
