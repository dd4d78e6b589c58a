import { sum } from "../../arrays.ts";
import { LIMITS } from "../../data/table/limits.ts";
import { findName } from "../../data/table/names.ts";
import { isMissing } from "../../data/table/numbers.ts";
import { listed, named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { chanceOfTruth, metricOf } from "../metrics/catalog.ts";
import { mixedLoss } from "../metrics/values.ts";
import type { Class, Encoded, Folds, Output, TargetColumn } from "./output.ts";
import { expectedGrades } from "./rule.ts";
import { cutsChooser, thresholdChooser, weightsChooser } from "./tune-rule.ts";

export const YES = /^(true|t|yes|y|positive|pos)$/i;
export const NO = /^(false|f|no|n|negative|neg)$/i;
export const MOST_GRADES = 20;
const RARE = 10;
/** One confident mistake costs no more than this probability does, so that it cannot decide a blend. */
const FLOOR = 1e-4;

/** The classes are in order, and a near miss costs less than a far one. */
const areGrades = ({ scorer, width }: Folds) => scorer.loss === "ordinal" && width > 1;

export const manyClasses: Output = {
  scoredAs: "multiclass",
  defaultMetric: "f1_macro",
  continuous: false,
  hasPositive: false,
  width: (classes) => classes,

  check({ subject, classes }) {
    const rows = classes.reduce((sum, one) => sum + one.count, 0);
    if (classes.length <= Math.min(LIMITS.classes, Math.max(MOST_GRADES, rows / 2))) return;
    const numeric = classes.every(({ value }) => value !== null);
    const fix = numeric ? "Use --metric rmse to predict it as a number" : "Check --target, or merge the rare classes";
    throw new UserFault(
      `${subject} has too many different values to be classes (${someClasses(classes)}): at most ${LIMITS.classes}, with two rows each on average. ${fix}.`,
    );
  },
  encode(column, judged) {
    const { subject, classes } = column;
    const ordered =
      classes.every(({ value }) => value !== null) || classNames(classes).every(({ length }) => length === 1);
    if (ordered || metricOf(judged).loss !== "ordinal") return encode(column, classes);
    throw new UserFault(
      `${subject} holds ${someClasses(classes)}, whose order ${judged.metric} cannot know. Write the grades as numbers or single letters.`,
    );
  },
  describe: (classes) => `${classes.length} classes (${named(classes)})`,
  profile: (y, classes, cells) => profile(y, classes, cells),
  stratify: (y, classes) => ({ stratum: new Int32Array(y), strata: classes }),

  ruleChooser: (folds, oof) => (areGrades(folds) ? cutsChooser : weightsChooser)(folds, oof),
  lossInput: (folds, predictions) =>
    areGrades(folds) ? expectedGrades(predictions, folds.width) : chanceOfTruth(folds.y, predictions, folds.width),
  blendLoss(folds, base, added, share) {
    if (areGrades(folds)) return mixedLoss("squared", folds, base, added, share);
    const { y, weights } = folds;
    const rest = 1 - share;
    let total = 0;
    if (weights) {
      for (let i = 0; i < y.length; i++) {
        total -= weights[i] * Math.log(FLOOR + (1 - FLOOR) * (rest * base[i] + share * added[i]));
      }
      return total / sum(weights);
    }
    // One logarithm for 64 rows; FLOOR keeps their product within a double.
    for (let from = 0; from < y.length; from += 64) {
      const to = Math.min(y.length, from + 64);
      let product = 1;
      for (let i = from; i < to; i++) product *= FLOOR + (1 - FLOOR) * (rest * base[i] + share * added[i]);
      total -= Math.log(product);
    }
    return total / y.length;
  },
  // The user's own metric has no cheap measure of each row's influence.
  guard: (metric, { source, reads }) => ({
    metric: source === undefined ? metric : reads === "classes" ? "accuracy" : "roc_auc",
    scale: (value) => value,
  }),
  rowError: () => ({
    name: "error rate",
    of: (answer, truth) => (answer === truth ? 0 : 1),
    show: (mean) => `${Math.round(100 * mean)}%`,
  }),

  probabilityColumns: (target, classes) =>
    classes.map((label, of) => ({ name: `${target}_${label}`, holds: "probability", of })),
};

/** The positive class is at index 1, and only its probability is kept. */
export const twoClasses: Output = {
  ...manyClasses,
  scoredAs: "binary",
  defaultMetric: "f1",
  hasPositive: true,
  width: () => 1,

  check(column) {
    manyClasses.check(column);
    const { subject, classes } = column;
    if (classes.length <= 2) return;
    throw new UserFault(
      `${subject} has ${classes.length} classes (${someClasses(classes)}), not two. Use --task multiclass.`,
    );
  },
  encode: (column) => encode(column, positiveClass(column) === 0 ? column.classes.toReversed() : column.classes),
  describe: (classes) => `two classes, positive class ${quoted(classes[1])} (against ${quoted(classes[0])})`,
  profile: (y, classes, cells) => profile(y, classes, cells, 1),

  ruleChooser: thresholdChooser,

  probabilityColumns: (name) => [{ name, holds: "probability", of: 1 }],
};

const classNames = (classes: Class[]) => classes.map((one) => one.spellings[0]);

export const someClasses = (classes: Class[]): string => named(classNames(classes), 5);

async function encode(column: TargetColumn, classes: Class[]): Promise<Encoded> {
  return { classes: classNames(classes), y: await column.indices(classes), warnings: classWarnings(classes) };
}

function profile(y: Float64Array, classes: string[], cells: boolean, positive?: number): string {
  const counts = new Int32Array(classes.length);
  for (const index of y) counts[index]++;
  const each = classes.map((name, i) => {
    const spelling = cells ? ` = ${quoted(name, 40)}` : "";
    return `${i}${spelling} (${counted(counts[i], "row")}${i === positive ? ", positive" : ""})`;
  });
  return `${classes.length} classes; y is ${listed(each, 30)}`;
}

/** The one asked for; else the one that says yes, the larger number, or the rarer. */
function positiveClass({ classes, positive: asked }: TargetColumn): number {
  const names = classNames(classes);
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
  const names = classNames(classes);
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
