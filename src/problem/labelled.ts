// A file of rows to predict that also holds their targets, and the score of a model's answers on it.
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { renumber, tabulate, where } from "../arrays.ts";
import { adaptNotation } from "../data/table/adapt.ts";
import { categoryParser } from "../data/table/categories.ts";
import { Database } from "../data/table/database.ts";
import { type ColumnToLoad, load, readHead } from "../data/table/load.ts";
import { findName } from "../data/table/names.ts";
import { isMissing } from "../data/table/numbers.ts";
import { numberReading } from "../data/table/reading.ts";
import type { Source } from "../data/table/source.ts";
import type { ReadOptions } from "../data/table/types.ts";
import { named } from "../data/table/words.ts";
import { runFiles } from "../run-folder.ts";
import { counted } from "../text.ts";
import type { Labels } from "./labels.ts";
import { builtIn, type Measure, readsAnswers } from "./metrics/catalog.ts";
import { MetricFile } from "./metrics/user-file.ts";
import { withNewSource } from "./new-rows.ts";
import { cutColumns, joinColumns } from "./outputs/columns.ts";
import { targetsOf } from "./outputs/several.ts";
import { type Evaluation, makeEvaluation, measureSample, selectRows } from "./scoring/evaluation.ts";
import type { NewRows, Predictions, Schema } from "./types.ts";

const FEWEST_UNITS = 10;

export interface Labelled {
  /** The file's rows, from 0, that have every target and some weight. */
  places: Int32Array;
  warnings: string[];
  /** The score of the answers for the whole file on some of `places`. Two on the same rows go into `paired`. */
  measure(answers: Predictions, rows?: Int32Array): Measure & { evaluation: Evaluation };
  close(): void;
}

export interface LabelledOptions {
  /** The run's folder, and its --group column. */
  folder: string;
  group?: string;
  reading?: ReadOptions;
  /** Runs the user's metric, where the run has one. */
  metricPython?(): Promise<string>;
}

/** `rows` are the file as `readRows` read it. Undefined where it has no targets. */
export async function readLabelled(
  file: string,
  rows: NewRows,
  schema: Schema,
  options: LabelledOptions,
): Promise<Labelled | undefined> {
  const read = await Database.holding(async (db) => {
    const found = await withNewSource(
      db,
      file,
      schema,
      (source) => readLabels(db, source, schema, options),
      options.reading,
    );
    db.close();
    return found;
  });
  if (!read || read.places.length + read.warnings.length === 0) return undefined;
  const { labels, places, warnings } = read;
  const scratch = schema.custom && mkdtempSync(join(tmpdir(), "nightfit-metric-"));
  let metricFile: MetricFile | undefined;
  if (scratch) {
    copyFileSync(runFiles(options.folder).metricSource, join(scratch, "metric.py"));
    metricFile = MetricFile.load(scratch, schema, rows.count, await options.metricPython?.());
    await rows.writeFeatures(metricFile.rowsFile);
  }
  const scorer = schema.custom && metricFile ? metricFile.scorer(schema.custom) : builtIn(schema.metric);
  const none = { fold: new Int8Array(), folds: 0, forward: false, rare: [], warnings: [] };
  const empty = makeEvaluation({ ...labels, y: new Float64Array() }, none, schema.metric, scorer);
  return {
    places,
    warnings,
    measure(answers, some = places) {
      const evaluation = { ...empty, labels, ...selectRows(labels, some) };
      const all = readsAnswers(scorer) ? answers.predicted : chances(schema, answers, rows.count);
      const width = all.length / rows.count;
      const given = tabulate(some.length * width, (i) => all[some[Math.floor(i / width)] * width + (i % width)]);
      const { score, influence } = measureSample(evaluation, evaluation, given);
      return { score, influence, evaluation };
    },
    close() {
      metricFile?.close();
      if (scratch) rmSync(scratch, { recursive: true, force: true });
    },
  };
}

/** The probabilities as a metric reads them: of two classes, only the second's. */
function chances(schema: Schema, { predicted, probabilities }: Predictions, count: number): Float64Array {
  if (!probabilities) return predicted;
  const sizes = targetsOf(schema).map(({ classes }) => classes.length);
  const each = sizes.map((size, j) => {
    const own = cutColumns(probabilities, sizes, j);
    return size === 2 ? cutColumns(own, [1, 1], 1) : own;
  });
  return joinColumns(each, count);
}

/** Labels for every row of the file, with NaN where it has none. */
async function readLabels(db: Database, source: Source, schema: Schema, { group, reading = {} }: LabelledOptions) {
  const { file } = source;
  const place = (name?: string) => (name === undefined ? -1 : findName(source.names, name));
  const indexes = (schema.targets ?? [schema.target]).map(place);
  if (indexes.includes(-1)) return undefined;
  const head = await readHead(db, source);
  const numbers = async (index: number): Promise<Float64Array> => {
    const wanted: ColumnToLoad[] = [{ index, as: "value", reading: numberReading(head.cells[index]) }];
    await load(db, source, "read", await adaptNotation(db, source, wanted, reading), []);
    return db.numbers("value", "read");
  };
  const cells = async (index: number): Promise<string[]> => {
    await load(db, source, "read", [], [`coalesce(c${index}, '') AS value`]);
    return (await db.columns<string>(["value"], "read"))[0];
  };

  const targets = targetsOf(schema);
  const strays = new Set<string>();
  const each: Float64Array[] = [];
  if (schema.targets && !schema.several) {
    const columns: string[][] = [];
    for (const name of schema.classes) columns.push(await cells(place(name)));
    each.push(tabulate(columns[0].length, (row) => onlyOne(columns.map((column) => column[row]))));
  } else {
    for (const [j, { classes }] of targets.entries()) {
      const isValue = classes.length === 0;
      each.push(isValue ? await numbers(indexes[j]) : classNumbers(await cells(indexes[j]), classes, strays));
    }
  }
  const count = each[0].length;
  const weights = place(schema.weight) < 0 ? undefined : await numbers(place(schema.weight));
  const keys = [group, ...(schema.forecast?.series ?? [])].map(place).filter((index) => index >= 0);
  const units = await unitsOf(count, keys, cells);
  const labelled = where(count, (row) => each.every((y) => !Number.isNaN(y[row])));
  const places = weights ? labelled.filter((row) => weights[row] > 0) : labelled;
  const several = schema.several?.map((target, j) => ({ ...target, y: each[j] }));
  const labels: Labels = {
    kind: schema.kind,
    classes: schema.classes,
    y: each[0],
    units,
    order: null,
    weights,
    several,
  };
  const lacking = strays.size > 0 ? `, or a class that training lacks (${named([...strays], 3)})` : "";
  const warnings = [
    places.length < count &&
      places.length + strays.size > 0 &&
      `The score leaves out ${counted(count - places.length, "row")} of ${file} with no ${weights ? "weight or no " : ""}target${lacking}.`,
    places.length > 0 &&
      schema.weight !== undefined &&
      !weights &&
      `${file} lacks the weights in ${named([schema.weight])}, so its rows count alike.`,
  ];
  return { labels, places, warnings: warnings.filter((text) => text !== false) };
}

/** Each cell's class, spelled in any way that training would take. `strays` gets the other classes. */
function classNumbers(cells: string[], classes: string[], strays: Set<string>): Float64Array {
  const parse = categoryParser({ categories: classes });
  const numbers = new Map(classes.map((name, index) => [name, index]));
  return Float64Array.from(cells, (cell) => {
    const found = numbers.get(parse(cell.trim()) ?? "");
    if (found === undefined && !isMissing(cell.trim())) strays.add(cell);
    return found ?? Number.NaN;
  });
}

/** Which of a row's flags is set, if just one is. */
function onlyOne(flags: string[]): number {
  const set = where(flags.length, (i) => /^\s*(1([.,]0*)?|true|yes)\s*$/i.test(flags[i]));
  return set.length === 1 ? set[0] : Number.NaN;
}

/** Rows of one group or series share their luck. Too few of those say nothing of the noise, so then each row counts. */
async function unitsOf(count: number, keys: number[], cells: (index: number) => Promise<string[]>) {
  const columns: string[][] = [];
  for (const index of keys) columns.push(await cells(index));
  const first = new Map<string, number>();
  const ids = tabulate(keys.length > 0 ? count : 0, (row) => {
    const key = JSON.stringify(columns.map((column) => column[row]));
    if (!first.has(key)) first.set(key, row);
    return first.get(key) ?? row;
  });
  return first.size >= FEWEST_UNITS ? renumber(ids).of : Int32Array.from({ length: count }, (_, row) => row);
}
