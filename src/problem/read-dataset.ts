import { fileKind, isFolder } from "../data/files/folder.ts";
import { FileStore } from "../data/files/store.ts";
import { Database } from "../data/table/database.ts";
import { copyWarnings, takeTraining } from "../data/table/file-column.ts";
import { classSource } from "../data/table/folder-source.ts";
import { keepFeatures } from "../data/table/load.ts";
import { type Source, withSource } from "../data/table/source.ts";
import { loadTraining, type Training, trainingRequest } from "../data/table/training.ts";
import { findVectors } from "../data/table/vectors.ts";
import { quoted } from "../data/table/words.ts";
import { counted } from "../text.ts";
import { withLabels } from "./contest/labels.ts";
import { inSampleOrder, readJoinedId, rowsToPredict } from "./contest/test-rows.ts";
import { createDataset } from "./dataset.ts";
import { chooseInputsAndSplit } from "./infer/choose-inputs.ts";
import { withMetricFile } from "./metrics/probe.ts";
import { loadUnseen, withNewSource } from "./new-rows.ts";
import { readTargets } from "./outputs/read-targets.ts";
import { describeTargets } from "./outputs/several-words.ts";
import { relatedNames } from "./related/flag.ts";
import { joinTables } from "./related/join.ts";
import { settleJoins } from "./related/withhold.ts";
import { describeJoins } from "./related/words.ts";
import { describeSplit, type SplitChoice } from "./split-choice.ts";
import { readLayout } from "./submission.ts";
import type { Dataset, ProblemOptions, Schema, Unseen } from "./types.ts";

/** Reads the training file, and any test file and sample submission. Every fault in them is found here. */
export function readDataset(options: ProblemOptions): Promise<Dataset> {
  return Database.holding(async (db) => {
    const files = options.files === undefined ? null : new FileStore(options.progress);
    const { training, taken, folders, joined } = await readTraining(db, options, files);
    const { features, id, target } = training;
    const { y, places, ...read } = await readTargets(db, training, { ...options, folders });
    // By their content, since files are listed class by class.
    if (taken) places.sort((a, b) => (taken.copies[a] || 0) - (taken.copies[b] || 0));
    const labels = read.labelsOf(places);
    const rows = { training, labels, places, copies: taken?.copies };
    const schema: Schema = {
      features,
      id,
      target,
      ...read.schema,
      custom: options.custom,
      layout: null,
      joinedId: await readJoinedId(db, training.names, options),
      files: taken?.column,
      related: joined.map(({ record }) => record),
      ...training.shape,
    };

    const settle = async (source: Source | null) => {
      const chosen = await chooseInputsAndSplit(db, rows, options, source && { source, schema, options });
      const { used, related } = await settleJoins(db, joined, training, chosen.used);
      await keepFeatures(db, used);
      schema.related = related;
      schema.features = used.map((index) => features[index]);
      schema.forecast = chosen.labels.forecast;
      return { chosen, test: await readTest(db, schema, training, source, options, files) };
    };
    const { chosen, test } = await (options.test === undefined
      ? settle(null)
      : withNewSource(db, options.test, schema, async (all) => settle(await rowsToPredict(db, all, options)), options));

    const unlabelled = read.unlabelled - (taken?.lost ?? 0);
    const warnings = [
      ...chosen.warnings,
      ...(unlabelled > 0
        ? [`Left out ${counted(unlabelled, "row")} with a blank or unusable target ${quoted(target)}.`]
        : []),
      ...read.warnings,
      ...training.warnings,
      ...(taken ? [...taken.warnings, ...copyWarnings(taken.copies, places, y)] : []),
      ...(test?.warnings ?? []),
    ];
    const inferred = summary(schema, places.length, chosen.splitting.split, training.leftOut);
    const { splitting } = chosen;
    const contents = { schema, labels: chosen.labels, splitting, places, test, files, warnings, inferred };
    return createDataset(db, await withMetricFile(db, contents, options.metricFile));
  }, options.signal);
}

async function readTraining(db: Database, options: ProblemOptions, files: FileStore | null) {
  const read = async (rows: Source) => {
    const packed = options.labels ? await withLabels(db, rows, options.labels, trainingRequest(options)) : rows;
    const { source, items } = await findVectors(db, packed, trainingRequest(options).names);
    const training = await loadTraining(db, source, { ...options, ...relatedNames(options, source.names).own });
    for (const feature of training.features) if (items.has(feature.name)) feature.item = items.get(feature.name);
    const taken = files && (await takeTraining(db, source, training.features, files, options.files));
    const withTest = <T>(use: (test?: Source) => Promise<T>) => withTestRows(db, training, options, use);
    return { training, taken, joined: await joinTables(db, source, training, options, withTest) };
  };
  if (options.files === undefined || !isFolder(options.data)) {
    return { ...(await withSource(db, options.data, trainingRequest(options), read)), folders: false };
  }
  const { source, warnings } = await classSource(db, options, options.files);
  const { training, ...rest } = await read(source);
  training.warnings.push(...warnings);
  return { training, ...rest, folders: true };
}

/** Lends the test file, if it is a table, before the schema is settled. */
async function withTestRows<T>(
  db: Database,
  training: Training,
  options: ProblemOptions,
  use: (test?: Source) => Promise<T>,
) {
  if (options.test === undefined || isFolder(options.test)) return use();
  const targets = training.targets.map(({ name }) => name);
  const known = { ...training, ...training.shape, targets, joinedId: await readJoinedId(db, training.names, options) };
  return withNewSource(db, options.test, known, async (all) => use(await rowsToPredict(db, all, options)), options);
}

/** Sets the schema's layout too, which depends on the test file's columns. */
async function readTest(
  db: Database,
  schema: Schema,
  training: Training,
  source: Source | null,
  options: ProblemOptions,
  files: FileStore | null,
): Promise<Unseen | null> {
  const { test, sample } = options;
  const copyLayout = async (names: string[]) => {
    if (sample === undefined) return null;
    const { layout, count } = await readLayout(
      db,
      sample,
      schema,
      names.filter((name) => !(schema.targets ?? [schema.target]).includes(name)),
      options,
    );
    schema.layout = layout;
    return count;
  };
  const expected = await copyLayout((source ?? training).names);
  if (!source) return null;
  const unseen = await loadUnseen(db, await inSampleOrder(db, source, schema.layout, options), schema, files, options);
  if (expected !== null && expected !== unseen.count) {
    unseen.warnings.push(
      `${sample} has ${counted(expected, "row")} and ${test} has ${unseen.count}. The submission follows ${test}.`,
    );
  }
  return unseen;
}

function summary(schema: Schema, rows: number, split: SplitChoice, leftOut: string[]): string {
  const { files } = schema;
  const features = schema.features.filter(({ link }) => !link);
  const noun = { image: "image", sound: "sound", text: "file", other: "file" }[fileKind(files ? files.extension : "")];
  const table = `${counted(rows, "row")}, ${counted(features.length, "feature")}`;
  const size = !files
    ? table
    : features.length === 1
      ? counted(rows, noun)
      : `${table}, with ${noun}s in ${quoted(files.column)}`;
  const first = [`${size}. ${describeTargets(schema)}`, ...describeJoins(schema), describeSplit(split)].join("\n");
  return leftOut.length > 0 ? `${first}\nLeft out: ${leftOut.join("; ")}.` : first;
}
