import type { Database } from "../../data/table/database.ts";
import { sampleSize } from "../../data/table/limits.ts";
import { drawValues, spreadRows } from "../../data/table/sample.ts";
import type { Training } from "../../data/table/training.ts";
import { named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { findPanel } from "../forecast/panel.ts";
import { keysAsCategories, knownAhead, settleForecast } from "../forecast/settle.ts";
import type { Labels } from "../labels.ts";
import { eachTarget } from "../outputs/several.ts";
import { makeSplit } from "../scoring/split.ts";
import { runSplit, type SplitChoice } from "../split-choice.ts";
import type { Dataset, ProblemOptions } from "../types.ts";
import { inferSplit, isMeasure, type Plan } from "./choose-split.ts";
import { type Column, type Table, valueSql } from "./evidence.ts";
import { findLeaks, type Leak } from "./leaks.ts";
import { findKeys, findTimes } from "./split-columns.ts";
import { timeSql } from "./split-gap.ts";
import { examineTest, type OpenTest, type TestFile } from "./test-file.ts";
import { findUnits } from "./units.ts";

/** The labelled rows of the table `train`, as they were read. */
export interface Rows {
  training: Training;
  labels: Omit<Labels, "units" | "order">;
  places: Int32Array;
  /** For each place, a number that copies of one file share. */
  copies?: Float64Array;
}

/** What is learnt from, and how the rows are split. */
export interface Choices {
  /** Indexes into the training file's features. */
  used: number[];
  labels: Labels;
  splitting: NonNullable<Dataset["splitting"]>;
  warnings: string[];
}

/** Leaves out the columns that new rows will not have, and chooses the split that new rows resemble. */
export async function chooseInputsAndSplit(
  db: Database,
  rows: Rows,
  options: ProblemOptions,
  testFile: OpenTest | null,
): Promise<Choices> {
  const { training, places, copies } = rows;
  const declared = options.order !== undefined || options.group !== undefined;
  if (declared && options.split) throw new UserFault("--split random rules out --order and --group. Give only one.");
  const sample = await sampleColumns(db, rows);
  const arrange = async (columns: Column[], group: string | undefined, order: Int32Array | null) => {
    const features = columns.filter(({ spare }) => !spare);
    const { units, warnings } = await findUnits(db, features, places, { group, copies });
    return { columns: features, labels: { ...rows.labels, units, order }, warnings };
  };
  const group = options.group === undefined ? undefined : "grouped";
  const order = options.order === undefined ? null : await declaredOrder(db, places, options.order);
  const plain = await arrange(sample.columns, group, order);
  if (options.group !== undefined && !plain.labels.units.includes(1)) {
    throw new UserFault(
      `--group ${quoted(options.group)} has one value only, so the rows cannot be split. Name another column.`,
    );
  }

  const whole: Table = { db, places, labels: plain.labels, ...sample };
  const free = !declared && !options.split;
  // Rows are split by their own columns, and not by what related tables add.
  const own = { ...whole, columns: whole.columns.filter(({ feature }) => !feature.from) };
  const times = await findTimes(own);
  const leaks = eachTarget(whole.labels)
    .flatMap((labels) => findLeaks({ ...whole, labels }, times))
    .filter(({ column }) => !training.keep.includes(column.feature.name));
  const keys = free ? await findKeys(own) : [];
  const wanted = [...leaks, ...keys]
    .map(({ column }) => column)
    .concat(free ? times.flatMap(({ columns }) => columns) : []);
  const panel = await findPanel(own, times, options);
  const test = testFile && (await examineTest(whole, testFile, panel ? [...wanted, ...plain.columns] : wanted));
  const forecast = panel && (await settleForecast(whole, panel, test, options));
  const keep = [...training.keep, options.order ?? "", ...(forecast?.split.columns ?? [])];
  const { gone, warnings: told } = await leaveOut(whole, leaks, test, keep, forecast?.unknown);
  const table = { ...whole, columns: whole.columns.filter((column) => !gone.includes(column)) };
  const settle = (found: typeof plain, splitting: Choices["splitting"]): Choices => {
    const used = new Set(found.columns);
    return {
      used: [...training.features.keys()].filter((i) => used.has(whole.columns[i])),
      labels: found.labels,
      splitting,
      warnings: [...told, ...found.warnings],
    };
  };
  if (forecast) {
    const { labels, split } = forecast;
    await keysAsCategories(whole, panel, training.features);
    const warnings = test ? [] : knownAhead(table.columns, panel);
    return settle({ columns: table.columns, labels, warnings }, { split, order: split.columns[0] });
  }
  const unchanged = async () => (gone.length > 0 ? arrange(table.columns, group, order) : plain);
  if (!free) {
    const split = runSplit({ order: options.order, group: options.group });
    return settle(await unchanged(), { split: declared ? split : { ...split, why: "--split random asks for it" } });
  }

  const { plans, why } = await inferSplit(
    table,
    times.filter(({ columns }) => !columns.some((column) => gone.includes(column))),
    keys.filter(({ column }) => !gone.includes(column)),
    test,
  );
  for (const plan of plans) {
    const { time, key } = plan;
    // New rows have new keys, so a key teaches nothing. It stays where it is all that there is.
    const others = table.columns.filter((column) => column !== key?.column);
    const stays =
      !key || isMeasure(key) || training.keep.includes(key.column.feature.name) || others.every(({ spare }) => spare);
    // A row with no time counts as the earliest, so it is always trained on.
    const ranks = time && (await readRanks(db, places, timeSql(time))).map((rank) => rank + 1 || 0);
    const found = await arrange(stays ? table.columns : others, key?.column.sql, ranks ? new Int32Array(ranks) : null);
    if (canSplit(found.labels)) return settle(found, splittingFor(plan));
  }
  if (plans.length === 0) return settle(await unchanged(), { split: { kind: "random", columns: [], why } });
  const { split } = splittingFor(plans[0]);
  const few = `${named(split.columns)} has too few ${split.kind}s with a varied target to split by`;
  throw new UserFault(
    `No score would hold for new rows: ${split.why}, but ${few}.\nAdd --split random for a score on rows like these.`,
  );
}

async function sampleColumns(db: Database, { training, places }: Rows): Promise<Pick<Table, "columns" | "rows">> {
  const { features, spare } = training;
  const all = [
    ...features.map((feature, i) => ({ feature, spare: false, sql: valueSql(feature, `f${i}`) })),
    ...spare.map((feature, i) => ({
      feature,
      spare: true,
      sql: valueSql(feature, feature.role === "category" ? `trim(s${i})` : `s${i}`),
    })),
  ];
  const chosen = spreadRows(
    places.map((_, row) => row),
    sampleSize(features.length),
  );
  const { rows, columns } = await drawValues(
    db,
    all.map(({ sql }) => sql),
    places,
    chosen,
  );
  return { rows, columns: all.map((column, i) => ({ ...column, values: columns[i] })) };
}

const SETTLES = "gives the target away";

/** A leak stays where the test file has it filled in too, since it is then known when predicting. */
async function leaveOut(
  table: Table,
  leaks: Leak[],
  test: TestFile | null,
  keep: string[],
  unknown?: Map<Column, string>,
) {
  const reasons = new Map(unknown);
  const warnings: string[] = [];
  for (const { column, how, placeholder = null } of leaks) {
    const name = quoted(column.feature.name);
    const filled = column.values.filter((value) => value !== null && value !== placeholder).length / table.rows.length;
    if (reasons.has(column) || (test && (await test.filled(column, placeholder)) >= filled / 5)) continue;
    if (how === "nearly") {
      warnings.push(
        `Column ${name} alone nearly settles the target. If new rows will not have it, add --drop ${name}.`,
      );
    } else {
      reasons.set(column, how === "blanks" ? "filled in only after the outcome" : SETTLES);
    }
  }
  for (const column of test?.empty ?? []) if (!reasons.has(column)) reasons.set(column, "empty in the test file");
  const gone = [...reasons.keys()].filter(({ feature }) => !keep.includes(feature.name));
  const names = (columns: Column[]) =>
    named(
      columns.map(({ feature }) => feature.name),
      5,
    );
  if (gone.length === table.columns.filter(({ spare }) => !spare).length) {
    const only = `There is nothing to learn from but ${names(gone)} (${reasons.get(gone[0])})`;
    // A table's only column may settle the target honestly, but one that new rows lack cannot.
    if (gone.some((column) => reasons.get(column) === SETTLES))
      return { gone: [], warnings: [`${only}, so the score may not hold for new rows.`] };
    throw new UserFault(`${only}. If new rows will have such a column, name it with --keep.`);
  }
  const leftOut = [...new Set(gone.map((column) => reasons.get(column)))].map(
    (reason) => `${names(gone.filter((column) => reasons.get(column) === reason))} (${reason})`,
  );
  const told = leftOut.map((one) => `Left out ${one}. If new rows will have such a column, --keep restores it.`);
  return { gone, warnings: [...told, ...[...new Set(warnings)].slice(0, 5)] };
}

function splittingFor({ time, key, why }: Plan): Choices["splitting"] {
  const columns = [...(time?.columns ?? []), ...(key ? [key.column] : [])].map(({ feature }) => feature.name);
  const split: SplitChoice = { kind: time ? "time" : "group", columns, why };
  return { split, ...(time && { order: columns[0] }), ...(key && { group: key.column.feature.name }) };
}

/** Whether every `--sealed` and `--seed` will give folds, and they will score most classes' rows. */
function canSplit(labels: Labels): boolean {
  try {
    const { folds, rare } = makeSplit(labels, { sealed: 0, seed: 0 });
    const unscored = new Set(rare);
    const lost = labels.y.reduce((count, label) => count + Number(unscored.has(label)), 0);
    return folds >= (labels.order ? 2 : 4) && lost <= labels.y.length / 4;
  } catch (error) {
    if (error instanceof UserFault) return false;
    throw error;
  }
}

/** Equal values have equal ranks. NaN for a blank. */
async function readRanks(db: Database, places: Int32Array, sql: string): Promise<Float64Array> {
  const ranks = await db.numbers(
    `CASE WHEN ${sql} IS NOT NULL THEN dense_rank() OVER (ORDER BY ${sql}) - 1 END`,
    "train ORDER BY rowid",
  );
  return new Float64Array(places.length).map((_, row) => ranks[places[row]]);
}

async function declaredOrder(db: Database, places: Int32Array, name: string): Promise<Int32Array> {
  const ranks = await readRanks(db, places, "ordered");
  const blanks = ranks.filter(Number.isNaN).length;
  if (blanks > 0) {
    throw new UserFault(
      `The --order column ${quoted(name)} is blank or unreadable in ${counted(blanks, "row")}. Fill or remove them.`,
    );
  }
  if (ranks.every((rank) => rank === ranks[0])) {
    throw new UserFault(
      `--order ${quoted(name)} has one value only, so it puts the rows in no order. Name another column.`,
    );
  }
  return new Int32Array(ranks);
}
