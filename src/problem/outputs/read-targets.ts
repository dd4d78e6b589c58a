import { type Database, literal } from "../../data/table/database.ts";
import type { Training } from "../../data/table/training.ts";
import { named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import type { Labels } from "../labels.ts";
import { metricInGoal, metricOf } from "../metrics/catalog.ts";
import type { ProblemOptions, Schema } from "../types.ts";
import { OUTPUTS } from "./index.ts";
import { readTarget } from "./read-target.ts";
import { leadingTarget } from "./several.ts";

type Options = ProblemOptions & { folders: boolean };
type Read = Awaited<ReturnType<typeof readTarget>> & Training["targets"][number];

/** What is to be predicted, and how much each row counts. */
export interface Outcomes {
  schema: Pick<Schema, "kind" | "metric" | "classes" | "targets" | "several" | "weight">;
  /** The places in `train` of the rows that have every label and some weight. */
  places: Int32Array;
  /** The first target's label in every row of the table. */
  y: Float64Array;
  /** How many rows have no label at all. */
  unlabelled: number;
  labelsOf(places: Int32Array): Omit<Labels, "units" | "order">;
  warnings: string[];
}

/** Decides the task from the label columns of the table `train`. */
export async function readTargets(db: Database, training: Training, options: Options): Promise<Outcomes> {
  const spread = training.targets.length > 1 ? await readOneClass(db, training, options) : undefined;
  const each = spread ? [spread] : await readAlike(db, training, options);
  const [{ kind, metric, classes, y }] = each;
  const { places: labelled, unlabelled, warnings } = completeRows(each);
  const weights = training.weight === undefined ? undefined : await readWeights(db, training.weight, labelled);
  const places = weights ? labelled.filter((place) => weights[place] > 0) : labelled;
  const weightless = labelled.length - places.length;
  const several = each.length > 1 ? each : undefined;
  if (several && metricOf({ ...options, metric }).top) {
    throw new UserFault(`${metric} ranks the classes of one target. Give one --target, or another --metric.`);
  }
  return {
    schema: {
      ...{ kind, metric, classes, weight: training.weight },
      targets: training.targets.length > 1 ? training.targets.map(({ name }) => name) : undefined,
      several: several?.map(({ name, kind, classes, stringLabels }) => ({ name, kind, classes, stringLabels })),
    },
    places,
    y,
    unlabelled,
    labelsOf(places) {
      const pick = (values: Float64Array) => new Float64Array(places.length).map((_, row) => values[places[row]]);
      const all = each.map(({ name, kind, classes, y }) => ({ name, kind, classes, y: pick(y) }));
      const { name, ...lead } = several ? leadingTarget(all) : all[0];
      return { ...lead, ...(several && { several: all }), ...(weights && { weights: pick(weights) }) };
    },
    warnings: [
      ...warnings,
      ...(weightless > 0 ? [`Left out ${counted(weightless, "row")} of weight 0.`] : []),
      ...each
        .flatMap(({ name, warnings }) => warnings.map((text) => (several ? `${quoted(name)}: ${text}` : text)))
        .slice(0, 5),
    ],
  };
}

/** Reads every target so that one metric scores them all. */
async function readAlike(db: Database, training: Training, options: Options): Promise<Read[]> {
  const { targets, hints } = training;
  const each: Read[] = [];
  for (const target of targets) {
    const read = await readTarget(db, target.name, hints, options, target.sql).catch((error) => {
      const nameless = error instanceof UserFault && targets.length > 1 && error.message.startsWith("--");
      throw nameless ? new UserFault(`For the target ${quoted(target.name)}, ${error.message}`) : error;
    });
    each.push({ ...target, ...read });
  }
  const again = (settled: Partial<Options>) => readAlike(db, training, { ...options, ...settled });
  const [numbers, labels] = [true, false].map((is) => each.filter(({ kind }) => OUTPUTS[kind].continuous === is));
  if (numbers.length > 0 && labels.length > 0) {
    // Beside a measure, a few whole numbers are one too.
    const counts = labels.every(({ classes }) => classes.length > 2 && !classes.some((one) => Number.isNaN(+one)));
    if (counts && !options.kind) return again({ kind: "regression" });
    const [some, others] = [numbers, labels].map((part) => named(part.map(({ name }) => name)));
    throw new UserFault(
      `No one metric can score both numbers (${some}) and classes (${others}). Make a run for each kind, or add --task regression where the classes are numbers.`,
    );
  }
  // What scores many classes scores two as well.
  const { metric } = each.reduce((most, one) => (one.classes.length > most.classes.length ? one : most));
  return each.every((one) => one.metric === metric) ? each : again({ metric });
}

/** A metric of many classes means that class. Any other is the mean over the columns. */
function asksForOneClass({ kind, metric, custom, goal = "", positive }: Options): boolean {
  if (kind || positive !== undefined) return kind === "multiclass";
  if (custom) return false;
  const asked = metric ?? metricInGoal(goal, "binary") ?? metricInGoal(goal);
  return !asked || metricOf({ metric: asked }).kinds.includes("multiclass");
}

/** Columns of 0 and 1 with exactly one 1 in each row, as one target whose classes are their names. */
async function readOneClass(db: Database, { targets, hints }: Training, options: Options): Promise<Read | undefined> {
  if (!asksForOneClass(options)) return undefined;
  const is = (sql: string, spellings: string) => `regexp_full_match(${sql}, '${spellings}', 'i')`;
  const flags = targets.map(
    ({ sql }) =>
      `CASE WHEN ${is(sql, "1([.,]0*)?|true|yes")} THEN 1 WHEN ${is(sql, "0([.,]0*)?|false|no")} THEN 0
        WHEN NOT ${is(sql, "na|nan|null")} THEN 2 END`,
  );
  const ones = flags.join(" + ");
  const [[always]] = await db.rows<[boolean | null]>(`SELECT bool_and(${ones} = 1) FROM train`);
  if (!always) return undefined;
  const chosen = targets.map(({ name }, j) => `WHEN ${flags[j]} = 1 THEN ${literal(name)}`);
  const sql = `CASE WHEN ${ones} IS NULL THEN NULL ${chosen.join(" ")} END`;
  const [{ name }] = targets;
  const read = await readTarget(db, name, hints, { ...options, kind: "multiclass", folders: true }, sql);
  return read.classes.length === targets.length ? { name, sql, ...read } : undefined;
}

/** A row is used only with all its labels, since the score of a row is over all of them. */
function completeRows(each: Read[]): Pick<Outcomes, "places" | "unlabelled" | "warnings"> {
  const filled = new Int32Array(each[0].y.length);
  for (const { y } of each) for (let place = 0; place < y.length; place++) if (!Number.isNaN(y[place])) filled[place]++;
  const places = filled.map((_, place) => place).filter((place) => filled[place] === each.length);
  const unlabelled = filled.filter((count) => count === 0).length;
  const partial = filled.length - unlabelled - places.length;
  if (partial === 0) return { places, unlabelled, warnings: [] };
  const sparse = each.filter(({ y }) => y.some((label, place) => filled[place] > 0 && Number.isNaN(label)));
  const lacking = `${counted(partial, "row")} with only some of the targets (blanks in ${named(sparse.map(({ name }) => name))})`;
  if (partial > places.length) {
    throw new UserFault(
      `A row needs every target, which would leave out ${lacking} and keep ${places.length}. Make a run for each target, or fill the blanks.`,
    );
  }
  return { places, unlabelled, warnings: [`Left out ${lacking}.`] };
}

/** For every row of the table. Only those at `labelled` need one. */
async function readWeights(db: Database, name: string, labelled: Int32Array): Promise<Float64Array> {
  const weights = await db.numbers("weighed", "train");
  const rowsWhere = (test: (weight: number) => boolean) => labelled.filter((place) => test(weights[place])).length;
  const [blank, negative] = [rowsWhere(Number.isNaN), rowsWhere((weight) => weight < 0)];
  const fault = [
    blank > 0 && `is blank or no number in ${counted(blank, "row")}. Fill them, with 0 for a row to leave out.`,
    negative > 0 && `is negative in ${counted(negative, "row")}. Give weights of 0 or more.`,
    rowsWhere((weight) => weight > 0) === 0 && "is 0 in every row. Name another column.",
  ].find(Boolean);
  if (fault) throw new UserFault(`The --weight column ${quoted(name)} ${fault}`);
  return weights;
}
