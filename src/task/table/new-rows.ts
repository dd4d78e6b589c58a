import { writeFile } from "node:fs/promises";
import type { DuckDBValue } from "@duckdb/node-api";
import { UserFault } from "../../faults.ts";
import { csvLine } from "./csv.ts";
import { Database, identifier, outputPath } from "./database.ts";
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

/** Reads a file of rows to predict, by the rules that the training file was read by. */
export function readRows(file: string, schema: Schema): Promise<NewRows> {
  return Database.holding(async (db) => {
    const unseen = await withNewSource(db, file, schema, (source) => loadUnseen(db, source, schema));
    return { ...newRows(db, schema, unseen), close: () => db.close() };
  });
}

export function withNewSource<T>(
  db: Database,
  file: string,
  schema: Schema,
  use: (source: Source) => Promise<T>,
): Promise<T> {
  return withSource(
    db,
    file,
    schema.features.map(({ name }) => name),
    use,
  );
}

export async function loadUnseen(db: Database, source: Source, schema: Schema): Promise<Unseen> {
  const { file, names } = source;
  const indexes = schema.features.map(({ name }) => findName(names, name));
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
  const layout = (schema.layout ?? plainLayout(names, indexes, schema)).filter(
    (column) => column.holds !== "copy" || findName(names, column.of) >= 0,
  );
  const copies = layout.flatMap((column, i) =>
    column.holds === "copy" ? [`c${findName(names, column.of)} AS k${i}`] : [],
  );
  const { count, filled, warnings } = await load(db, source, "unseen", wanted, [...blanks, ...copies]);
  const empty = wanted
    .filter((_, i) => filled[i] === 0)
    .map(({ index }) => names[index])
    .filter((name) => !isUnnamed(name));
  if (empty.length > 0 && count >= 20) warnings.push(`${file} has no values at all in ${named(empty)}.`);
  return { count, layout, warnings };
}

function plainLayout(names: string[], features: number[], schema: Schema): Layout {
  const id =
    (schema.id === null ? undefined : names[findName(names, schema.id)]) ??
    names.find((name, i) => hasIdName(name) && !features.includes(i) && i !== findName(names, schema.target));
  const prediction = { name: schema.target, holds: "prediction" } as const;
  return id === undefined ? [prediction] : [{ name: id, holds: "copy", of: id }, prediction];
}

export function newRows(db: Database, schema: Schema, unseen: Unseen): NewRows {
  return {
    count: unseen.count,
    warnings: unseen.warnings,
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
