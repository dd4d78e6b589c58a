import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { DEFAULT_METRIC, METRICS, type Metric, metricInGoal, type TaskKind } from "../metric.ts";
import { type Database, literal } from "./database.ts";
import { LIMITS } from "./limits.ts";
import { doubt } from "./load.ts";
import { findName } from "./names.ts";
import { isMissing, numberSql, weighNumbers } from "./numbers.ts";
import { asNumber, type Cells, type Habits, READABLE } from "./reading.ts";
import type { DatasetOptions } from "./types.ts";
import { listed, named, quoted } from "./words.ts";

export interface Target {
  kind: TaskKind;
  metric: Metric;
  classes: string[];
  /** For every row of the table; NaN where it has no label. */
  y: Float64Array;
  warnings: string[];
}

/** `folders`: the labels are the names of folders, and so classes even where they are numbers. */
type Options = DatasetOptions & { folders: boolean };

/** One class: its spellings, the commonest first. */
interface Class {
  spellings: string[];
  value: number | null;
  count: number;
}

const YES = /^(true|t|yes|y|positive|pos)$/i;
const NO = /^(false|f|no|n|negative|neg)$/i;
const WORD = /^(true|false|yes|no)$/i;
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

  const { share } = weighNumbers(present);
  const numeric = share === 1 || (share >= READABLE && present.length > MOST_GRADES);
  const judged = asNumber(present, habits);
  const value = numberSql("label", judged.reading.format, judged.reading.unit);
  // NA is a missing label among numbers or beside yes and no, and a class among other words.
  const flags = present.length > 1 && present.every(([cell]) => YES.test(cell) || NO.test(cell));
  const cells = (numeric || flags) && !options.folders ? present : all;
  const values = numeric
    ? await db.numbers(value, `unnest([${cells.map(([cell]) => literal(cell))}]) AS u(label)`)
    : null;
  const classes = mergeSpellings(cells, values);
  if (classes.length < 2) {
    throw new UserFault(
      `${target} has one class only, ${quoted(cells[0][0])}. Give rows of at least two, or another --target.`,
    );
  }

  const kind = chooseKind(target, classes, numeric, options);
  const metric = options.metric ?? metricInGoal(options.goal ?? "", kind) ?? DEFAULT_METRIC[kind];
  if (kind === "regression") {
    const y = await db.numbers(value, "train").then((ys) => ys.map((y) => (Number.isFinite(y) ? y : Number.NaN)));
    if (metric === "rmsle" && y.some((one) => one < 0)) {
      throw new UserFault(`${target} has negative values, which rmsle cannot score. Use --metric rmse or mae.`);
    }
    return { kind, metric, classes: [], y, warnings: judged.unsure ? [doubt(quoted(name), options.data, judged)] : [] };
  }

  if (kind === "binary" && positiveOf(classes, options.positive) === 0) classes.reverse();
  const known = classes.flatMap((one) => one.spellings.map(literal));
  const indexes = classes.flatMap((one, index) => one.spellings.map(() => index));
  const y = await db.numbers(`[${indexes}][list_position([${known}], label)]`, "train");
  return { kind, metric, classes: classes.map((one) => one.spellings[0]), y, warnings: classWarnings(classes) };
}

/** 1 and 1.0 are one class, as are Yes and yes. Other words keep their case: a and A may be two letters. */
function mergeSpellings(cells: Cells, values: Float64Array | null): Class[] {
  const classes = new Map<string | number, Class>();
  // Codes such as 01 and 1, or 1.1 and 1.10, would be lost as numbers.
  const padded = cells.some(([cell]) => /^0\d/.test(cell));
  for (const [i, [cell, count]] of cells.entries()) {
    const value = values && Number.isFinite(values[i]) ? values[i] : null;
    const key =
      value !== null && Number.isSafeInteger(value) && !padded ? value : WORD.test(cell) ? cell.toLowerCase() : cell;
    const one = classes.get(key) ?? { spellings: [], value, count: 0 };
    one.spellings.push(cell);
    one.count += count;
    classes.set(key, one);
  }
  return [...classes.values()].sort(
    (a, b) => (a.value ?? 0) - (b.value ?? 0) || (a.spellings[0] < b.spellings[0] ? -1 : 1),
  );
}

function chooseKind(target: string, classes: Class[], numeric: boolean, options: Options): TaskKind {
  const fitting: readonly TaskKind[] | undefined = options.metric && METRICS[options.metric].kinds;
  const rows = classes.reduce((sum, one) => sum + one.count, 0);
  const grades =
    classes.length <= Math.min(MOST_GRADES, rows / 4) && classes.every((one) => Number.isInteger(one.value));
  const measured = numeric && classes.length > 2 && !grades && options.positive === undefined && !options.folders;
  const regression = fitting ? fitting.includes("regression") : measured;
  const kind = options.kind ?? (regression ? "regression" : classes.length === 2 ? "binary" : "multiclass");

  const some = named(
    classes.map((one) => one.spellings[0]),
    5,
  );
  if (kind === "regression" && !numeric) {
    const word = classes.map((one) => one.spellings[0]).find((cell) => weighNumbers([[cell, 1]]).share === 0);
    throw new UserFault(
      `${target} holds ${word ? quoted(word) : some}, but regression needs numbers. Mend those cells, or use a --task and --metric for classes.`,
    );
  }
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
function positiveOf(classes: Class[], asked: string | undefined): number {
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
  return classes[0].value === null && classes[0].count < classes[1].count ? 0 : 1;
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
