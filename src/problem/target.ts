import { wordKey } from "../data/table/categories.ts";
import { type Database, literal } from "../data/table/database.ts";
import { LIMITS } from "../data/table/limits.ts";
import { defineParsers } from "../data/table/load.ts";
import { findName } from "../data/table/names.ts";
import { type Habits, refuseAmbiguous, settle, weigh } from "../data/table/notation.ts";
import { isMissing, parseNumber } from "../data/table/numbers.ts";
import { type Cells, type NumberReading, numberReading } from "../data/table/reading.ts";
import { listed, named, quoted } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import { counted } from "../text.ts";
import { DEFAULT_METRIC, METRICS, type Metric, metricInGoal, type TaskKind } from "./metric.ts";
import type { ProblemOptions } from "./types.ts";

export interface Target {
  kind: TaskKind;
  metric: Metric;
  classes: string[];
  /** For every row of the table; NaN where it has no label. */
  y: Float64Array;
  warnings: string[];
}

/** `folders`: the labels are the names of folders, and so classes even where they are numbers. */
type Options = ProblemOptions & { folders: boolean };

/** One class: its spellings, the commonest first. */
interface Class {
  spellings: string[];
  value: number | null;
  count: number;
}

const YES = /^(true|t|yes|y|positive|pos)$/i;
const NO = /^(false|f|no|n|negative|neg)$/i;
const MOST_GRADES = 20;
const RARE = 10;

/** Decides the task from the `label` column of the table `train`. */
export async function readTarget(db: Database, name: string, habits: Habits, options: Options): Promise<Target> {
  const target = `The target ${quoted(name)}`;
  const [spellings, counts] = await db.columns<string | number>(
    ["label", "n"],
    `(SELECT label, count(*) AS n FROM train WHERE label IS NOT NULL GROUP BY label
      ORDER BY n DESC, hash(label) LIMIT ${2 * LIMITS.classes})`,
  );
  const all = spellings.map((cell, i) => [cell, counts[i]]) as Cells;
  const present = all.filter(([cell]) => !isMissing(cell));
  if (all.length === 0) throw new UserFault(`${target} is blank in every row. Give the file that has the labels.`);

  const judged = settle(weigh(present, numberReading(present), habits.separator === null), habits);
  const reading = judged.reading as NumberReading;
  const words = present.map(([cell]) => cell).filter((cell) => Number.isNaN(parseNumber(cell, reading)));
  const numeric = present.length > 0 && words.length === 0;
  // NA is a missing label among numbers or beside yes and no, and a class among other words.
  const flags = present.length > 1 && present.every(([cell]) => YES.test(cell) || NO.test(cell));
  const cells = (numeric || flags) && !options.folders ? present : all;
  const classes = mergeSpellings(cells, reading, numeric);
  if (classes.length < 2) {
    throw new UserFault(
      `${target} has one class only, ${quoted(cells[0][0])}. Give rows of at least two, or another --target.`,
    );
  }

  const kind = chooseKind(target, classes, words, options);
  const metric = options.metric ?? metricInGoal(options.goal ?? "", kind) ?? DEFAULT_METRIC[kind];
  if (kind === "regression") {
    refuseAmbiguous(judged, name, options.data);
    const { sql, strays } = await defineParsers(db, [reading]);
    const y = (await db.numbers(sql(0, "label"), "train")).map((y) => (Number.isFinite(y) ? y : Number.NaN));
    if (strays[0].count > 0) throw notNumbers(target, [...strays[0].examples]);
    if (metric === "rmsle" && y.some((one) => one < 0)) {
      throw new UserFault(`${target} has negative values, which rmsle cannot score. Use --metric rmse or mae.`);
    }
    return { kind, metric, classes: [], y, warnings: [] };
  }

  if (kind === "binary" && positiveClass(classes, options.positive) === 0) classes.reverse();
  const known = classes.flatMap((one) => one.spellings.map(literal));
  const indexes = classes.flatMap((one, index) => one.spellings.map(() => index));
  const y = await db.numbers(`[${indexes}][list_position([${known}], label)]`, "train");
  return { kind, metric, classes: classes.map((one) => one.spellings[0]), y, warnings: classWarnings(classes) };
}

function notNumbers(target: string, words: string[]): UserFault {
  return new UserFault(
    `${target} holds ${named(words, 5)}, but regression needs numbers. Mend or blank those cells, or add --task multiclass to predict classes.`,
  );
}

/** 1 and 1.0 are one class, as are Yes and YES. */
function mergeSpellings(cells: Cells, reading: NumberReading, numeric: boolean): Class[] {
  const classes = new Map<string | number, Class>();
  const word = wordKey(cells.map(([cell]) => cell));
  // Codes such as 01 and 1, or 1.1 and 1.10, would be lost as numbers.
  const padded = cells.some(([cell]) => /^0\d/.test(cell));
  for (const [cell, count] of cells) {
    const value = parseNumber(cell, reading);
    const key = Number.isSafeInteger(value) && !padded ? value : word(cell);
    const one = classes.get(key) ?? { spellings: [], value: Number.isNaN(value) ? null : value, count: 0 };
    one.spellings.push(cell);
    one.count += count;
    classes.set(key, one);
  }
  return [...classes.values()].sort(
    (a, b) => (numeric ? Number(a.value) - Number(b.value) : 0) || (a.spellings[0] < b.spellings[0] ? -1 : 1),
  );
}

/** Whether these numbers measure something, where they might be grades or codes. */
function areMeasures(numbers: Class[]): boolean {
  if (numbers.length <= 2) return false;
  const values = numbers.map(({ value }) => Number(value));
  const rows = numbers.reduce((sum, one) => sum + one.count, 0);
  // Ten ages between 18 and 70 are no scale of grades.
  const scattered = values.length > 7 && Math.max(...values) - Math.min(...values) > 2 * values.length;
  return scattered || values.length > Math.min(MOST_GRADES, rows / 4) || !values.every(Number.isInteger);
}

/** `words` are the filled cells that are no numbers. */
function chooseKind(target: string, classes: Class[], words: string[], options: Options): TaskKind {
  const fitting: readonly TaskKind[] | undefined = options.metric && METRICS[options.metric].kinds;
  const rows = classes.reduce((sum, one) => sum + one.count, 0);
  const numbers = classes.filter(({ value }) => value !== null);
  const numeric = numbers.length === classes.length;
  const bounded = numbers.length > 5 && words.some((word) => /^[<>≤≥]/.test(word));
  const measures = numbers.length > words.length && (bounded || areMeasures(numbers));
  const goal = options.goal ?? "";
  const hinted = words.length === 0 && numeric && metricInGoal(goal, "regression") && !metricInGoal(goal, "multiclass");
  const measured = (measures || hinted) && options.positive === undefined && !options.folders;
  const regression = fitting ? fitting.includes("regression") : measured;
  const kind = options.kind ?? (regression ? "regression" : classes.length === 2 ? "binary" : "multiclass");

  const some = named(
    classes.map((one) => one.spellings[0]),
    5,
  );
  if (kind === "regression" && words.length > 0) throw notNumbers(target, words);
  if (
    kind !== "regression" &&
    (classes.length > LIMITS.classes || (classes.length > MOST_GRADES && classes.length > rows / 2))
  ) {
    const fix = numeric ? "Use --metric rmse to predict it as a number" : "Check --target, or merge the rare classes";
    throw new UserFault(
      `${target} has too many different values to be classes (${some}): at most ${LIMITS.classes}, with two rows each on average. ${fix}.`,
    );
  }
  if (kind === "binary" && classes.length > 2) {
    throw new UserFault(`${target} has ${classes.length} classes (${some}), not two. Use --task multiclass.`);
  }
  if (fitting && !fitting.includes(kind)) {
    const others = Object.entries(METRICS).filter(([, facts]) => facts.kinds.some((other) => other === kind));
    const task = kind === "regression" ? "regression" : `${classes.length} classes (${some})`;
    throw new UserFault(
      `--metric ${options.metric} does not fit ${task}. Use one of ${others.map(([metric]) => metric).join(", ")}.`,
    );
  }
  if (options.positive !== undefined && kind !== "binary") {
    throw new UserFault(`--positive needs a task with two classes, and this one is ${kind} (${some}). Leave it out.`);
  }
  return kind;
}

/** The one asked for; else the one that says yes, the larger number, or the rarer. */
function positiveClass(classes: Class[], asked: string | undefined): number {
  const names = classes.map((one) => one.spellings[0]);
  if (asked !== undefined) {
    const found = findName(names, asked);
    const index = found >= 0 ? found : classes.findIndex((one) => one.value === Number(asked));
    if (index < 0)
      throw new UserFault(`--positive ${quoted(asked)} is not a class of the target. Choose from ${named(names)}.`);
    return index;
  }
  if (names.some((name) => YES.test(name))) return names.findIndex((name) => YES.test(name));
  // Alone, F and N are as likely to be initials.
  const no = names.findIndex((name) => (name.length > 1 && NO.test(name)) || /^(no|not|non)[-_ ]/i.test(name));
  if (no >= 0) return 1 - no;
  return classes.some(({ value }) => value === null) && classes[0].count < classes[1].count ? 0 : 1;
}

function classWarnings(classes: Class[]): string[] {
  const names = classes.map((one) => one.spellings[0]);
  const rare = classes
    .filter((one) => one.count < RARE)
    .map((one) => `${quoted(one.spellings[0])} (${counted(one.count, "row")})`);
  const loose = names.map((name) => name.toLowerCase().replace(/\.$/, ""));
  const alike = names.filter((name, i) => name.length > 1 && loose.indexOf(loose[i]) !== loose.lastIndexOf(loose[i]));
  const blank = names.filter((name) => isMissing(name) && !/^(none|unknown|nil|-)$/i.test(name));
  return [
    rare.length > 0 && `Rare classes are kept, but their scores say little: ${listed(rare)}.`,
    alike.length > 0 && `${named(alike)} are taken as different classes. If they are the same, spell them alike.`,
    blank.length > 0 &&
      `${named(blank)} is taken as a class. If it means that the label is missing, leave those cells blank.`,
  ].filter((warning) => warning !== false);
}
