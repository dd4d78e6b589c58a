import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import type { Labels } from "../dataset.ts";
import { isFolder } from "../files/folder.ts";
import { FileStore } from "../files/store.ts";
import { Database } from "./database.ts";
import { type Contents, datasetOf } from "./dataset.ts";
import { copyWarnings, takeTraining } from "./file-column.ts";
import { classSource } from "./folder-source.ts";
import { readLayout } from "./layout.ts";
import { findLeaks } from "./leaks.ts";
import { loadUnseen, type Unseen, withNewSource } from "./new-rows.ts";
import { drawSample } from "./sample.ts";
import { type Source, withSource } from "./source.ts";
import { readTarget } from "./target.ts";
import { loadTraining, type Training } from "./training.ts";
import type { Dataset, DatasetOptions, Schema } from "./types.ts";
import { findUnits } from "./units.ts";
import { named, quoted } from "./words.ts";

/** Reads the training file, and any test file and sample submission. Every fault in them is found here. */
export function readDataset(options: DatasetOptions): Promise<Dataset> {
  return Database.holding(async (db) => {
    const files = options.files === undefined ? null : new FileStore(options.progress);
    const { training, taken, folders } = await readTraining(db, options, files);
    const { features, id, target } = training;
    const { kind, metric, classes, y, ...read } = await readTarget(db, target, training.habits, {
      ...options,
      folders,
    });
    const schema: Schema = { features, id, target, kind, metric, classes, layout: null, files: taken?.column };
    const test = await readTest(db, schema, training, options, files);

    const places = new Int32Array(y.length).map((_, place) => place).filter((place) => !Number.isNaN(y[place]));
    // By their content, since files are listed class by class.
    if (taken) places.sort((a, b) => (taken.copies[a] || 0) - (taken.copies[b] || 0));
    const sample = await drawSample(
      db,
      features,
      places,
      places.map((_, row) => row),
    );
    const { units, ...repeats } = await findUnits(db, features, sample, places, {
      grouped: options.group !== undefined,
      copies: taken?.copies,
    });
    if (options.group !== undefined && !units.includes(1)) {
      throw new UserFault(
        `--group ${quoted(options.group)} has one value only, so the rows cannot be split. Name another column.`,
      );
    }
    const order = options.order === undefined ? null : await readOrder(db, places, options.order);
    const labels: Labels = {
      kind,
      classes,
      y: new Float64Array(places.length).map((_, row) => y[places[row]]),
      units,
      order,
    };

    const unlabelled = y.length - places.length - (taken?.lost ?? 0);
    const warnings = [
      ...findLeaks(features, sample, labels),
      ...(unlabelled > 0
        ? [`Left out ${counted(unlabelled, "row")} with a blank or unusable target ${quoted(target)}.`]
        : []),
      ...read.warnings,
      ...training.warnings,
      ...(taken ? [...taken.warnings, ...copyWarnings(taken.copies, places, y)] : []),
      ...repeats.warnings,
      ...(test?.warnings ?? []),
    ];
    const contents: Contents = {
      schema,
      labels,
      places,
      test,
      files,
      warnings,
      inferred: summary(schema, places.length, training),
    };
    return datasetOf(db, contents, sample);
  });
}

async function readTraining(db: Database, options: DatasetOptions, files: FileStore | null) {
  const read = async (source: Source) => {
    const training = await loadTraining(db, source, options);
    return { training, taken: files && (await takeTraining(db, source, training.features, files)) };
  };
  if (options.files === undefined || !isFolder(options.data)) {
    return { ...(await withSource(db, options.data, [options.target], read)), folders: false };
  }
  const { source, warnings } = await classSource(db, options, options.files);
  const { training, taken } = await read(source);
  training.warnings.push(...warnings);
  return { training, taken, folders: true };
}

/** Sets the schema's layout too, which depends on the test file's columns. */
async function readTest(
  db: Database,
  schema: Schema,
  training: Training,
  { test, sample }: DatasetOptions,
  files: FileStore | null,
): Promise<Unseen | null> {
  const copyLayout = async (names: string[]) => {
    if (sample === undefined) return null;
    const { layout, count } = await readLayout(
      db,
      sample,
      schema,
      names.filter((name) => name !== schema.target),
    );
    schema.layout = layout;
    return count;
  };
  if (test === undefined) return copyLayout(training.names).then(() => null);
  return withNewSource(db, test, schema, async (source) => {
    const expected = await copyLayout(source.names);
    const unseen = await loadUnseen(db, source, schema, files);
    if (expected !== null && expected !== unseen.count) {
      unseen.warnings.push(
        `${sample} has ${counted(expected, "row")} and ${test} has ${unseen.count}. The submission follows ${test}.`,
      );
    }
    return unseen;
  });
}

async function readOrder(db: Database, places: Int32Array, name: string): Promise<Int32Array> {
  const ranks = await db.numbers(
    "CASE WHEN ordered IS NOT NULL THEN dense_rank() OVER (ORDER BY ordered) - 1 END",
    "train ORDER BY rowid",
  );
  const blanks = places.filter((place) => Number.isNaN(ranks[place])).length;
  if (blanks > 0) {
    throw new UserFault(
      `The --order column ${quoted(name)} is blank or unreadable in ${counted(blanks, "row")}. Fill or remove them.`,
    );
  }
  const order = places.map((place) => ranks[place]);
  if (order.every((rank) => rank === order[0])) {
    throw new UserFault(
      `--order ${quoted(name)} has one value only, so it puts the rows in no order. Name another column.`,
    );
  }
  return order;
}

function summary(
  { features, target, kind, metric, classes, files }: Schema,
  rows: number,
  { leftOut }: Training,
): string {
  const task = {
    binary: () => `two classes, positive class ${quoted(classes[1])} (against ${quoted(classes[0])})`,
    multiclass: () => `${classes.length} classes (${named(classes)})`,
    regression: () => "regression",
  }[kind]();
  const noun = files?.extension === null ? "image" : "file";
  const table = `${counted(rows, "row")}, ${counted(features.length, "feature")}`;
  const size = !files
    ? table
    : features.length === 1
      ? counted(rows, noun)
      : `${table}, with ${noun}s in ${quoted(files.column)}`;
  const first = `${size}. Target ${quoted(target)}: ${task}, scored by ${metric}.`;
  return leftOut.length > 0 ? `${first}\nLeft out: ${leftOut.join("; ")}.` : first;
}
