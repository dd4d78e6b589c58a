import { wordKey } from "../../data/table/categories.ts";
import { type Database, literal } from "../../data/table/database.ts";
import { LIMITS } from "../../data/table/limits.ts";
import { defineParsers } from "../../data/table/load.ts";
import { gatherEvidence, type NotationHints, refuseAmbiguous, settle } from "../../data/table/notation.ts";
import { isMissing, parseNumber } from "../../data/table/numbers.ts";
import { type Cells, type NumberReading, numberReading } from "../../data/table/reading.ts";
import { quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { METRIC_NAMES, METRICS, type Metric, metricInGoal, metricOf } from "../metrics/catalog.ts";
import type { ProblemOptions } from "../types.ts";

import { MOST_GRADES, NO, someClasses, YES } from "./classes.ts";
import { OUTPUTS } from "./index.ts";
import type { TaskKind } from "./kinds.ts";
import type { Class, Encoded, TargetColumn } from "./output.ts";

/** `folders`: the labels are the names of folders, and so classes even where they are numbers. */
type Options = ProblemOptions & { folders: boolean };

/** Decides the task from one target, which `sql` gives as text in the table `train`. */
export async function readTarget(
  db: Database,
  name: string,
  hints: NotationHints,
  options: Options,
  sql = "label",
): Promise<Encoded & { kind: TaskKind; metric: Metric }> {
  const subject = `The target ${quoted(name)}`;
  const labels = `(SELECT ${sql} AS label FROM train)`;
  const [spellings, counts] = await db.columns<string | number>(
    ["label", "n"],
    `(SELECT label, count(*) AS n FROM ${labels} WHERE label IS NOT NULL GROUP BY label
      ORDER BY n DESC, hash(label) LIMIT ${2 * LIMITS.classes})`,
  );
  const all = spellings.map((cell, i) => [cell, counts[i]]) as Cells;
  const present = all.filter(([cell]) => !isMissing(cell));
  if (all.length === 0) throw new UserFault(`${subject} is blank in every row. Give the file that has the labels.`);

  const judged = settle(gatherEvidence(present, numberReading(present), hints.separator === null), hints);
  const reading = judged.reading as NumberReading;
  const words = present.map(([cell]) => cell).filter((cell) => Number.isNaN(parseNumber(cell, reading)));
  const numeric = present.length > 0 && words.length === 0;
  // NA is a missing label among numbers or beside yes and no, and a class among other words.
  const flags = present.length > 1 && present.every(([cell]) => YES.test(cell) || NO.test(cell));
  const cells = (numeric || flags) && !options.folders ? present : all;
  const classes = mergeSpellings(cells, reading, numeric);
  if (classes.length < 2) {
    throw new UserFault(
      `${subject} has one class only, ${quoted(cells[0][0])}. Give rows of at least two, or another --target.`,
    );
  }

  const column: TargetColumn = {
    subject,
    classes,
    words,
    positive: options.positive,
    async numbers() {
      refuseAmbiguous(judged, name, options.data);
      const { sql, strays } = await defineParsers(db, [reading]);
      const y = (await db.numbers(sql(0, "label"), labels)).map((y) => (Number.isFinite(y) ? y : Number.NaN));
      return { y, strays: [...strays[0].examples] };
    },
    indices(ordered) {
      const known = ordered.flatMap((one) => one.spellings.map(literal));
      const indexes = ordered.flatMap((one, index) => one.spellings.map(() => index));
      return db.numbers(`[${indexes}][list_position([${known}], label)]`, labels);
    },
  };
  const asked = options.kind ?? guessKind(column, options);
  const output = OUTPUTS[asked];
  output.check(column);
  checkFlags(asked, classes, options);
  const metric = options.metric ?? metricInGoal(options.goal ?? "", output.scoredAs) ?? output.defaultMetric;
  // The host gives one probability for two classes, whatever the task is called.
  const kind = asked === "multiclass" && classes.length === 2 ? "binary" : asked;
  return { kind, metric, ...(await OUTPUTS[kind].encode(column, { metric, custom: options.custom })) };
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

function guessKind({ classes, words }: TargetColumn, options: Options): TaskKind {
  const { metric, custom, goal = "", positive, folders } = options;
  const numbers = classes.filter(({ value }) => value !== null);
  const numeric = numbers.length === classes.length;
  const bounded = numbers.length > 5 && words.some((word) => /^[<>≤≥]/.test(word));
  const measures = numbers.length > words.length && (bounded || areMeasures(numbers));
  const hinted = words.length === 0 && numeric && metricInGoal(goal, "regression") && !metricInGoal(goal, "multiclass");
  const measured = (measures || hinted) && positive === undefined && !folders;
  const kinds = metric && metricOf({ metric, custom }).kinds;
  const regression = kinds ? kinds.includes("regression") && (kinds.length === 1 || measured) : measured;
  return regression ? "regression" : classes.length === 2 ? "binary" : "multiclass";
}

function checkFlags(kind: TaskKind, classes: Class[], { metric, custom, positive }: Options): void {
  const { scoredAs, continuous, hasPositive } = OUTPUTS[kind];
  const some = someClasses(classes);
  const fitting = METRIC_NAMES.filter((name) => METRICS[name].kinds.includes(scoredAs));
  if (metric && !metricOf({ metric, custom }).kinds.includes(scoredAs)) {
    const task = continuous ? kind : `${classes.length} classes (${some})`;
    throw new UserFault(`--metric ${metric} does not fit ${task}. Use one of ${fitting.join(", ")}.`);
  }
  if (positive !== undefined && !hasPositive) {
    throw new UserFault(`--positive needs a task with two classes, and this one is ${kind} (${some}). Leave it out.`);
  }
}
