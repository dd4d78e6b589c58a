// Several targets as one output. A row's predictions lie side by side, and each target is handled by its own kind.
import { argmax, sum, tabulate, where } from "../../arrays.ts";
import type { Labels, Target } from "../labels.ts";
import type { Measure, Predictions, Rows, Scorer } from "../metrics/catalog.ts";
import { cutColumns, joinColumns } from "./columns.ts";
import { OUTPUTS } from "./index.ts";
import { sharedRuleChooser, sharesRule, standIn } from "./many-targets.ts";
import type { Folds, Output } from "./output.ts";

type Several = NonNullable<Labels["several"]>;

const widthOf = ({ kind, classes }: Pick<Target, "kind" | "classes">) => OUTPUTS[kind].width(classes.length);

/** Those of a schema, be it one or several. */
export function targetsOf(schema: Omit<Target, "name"> & { target: string; several?: Target[] }): Target[] {
  const { several, target, kind, classes, stringLabels } = schema;
  return several ?? [{ name: target, kind, classes, stringLabels }];
}

/** The labels of each target alone. */
export function eachTarget(labels: Labels): Labels[] {
  const { several, ...shared } = labels;
  return several?.map(({ kind, classes, y }) => ({ ...shared, kind, classes, y })) ?? [labels];
}

export function outputOf({ kind, several }: Labels): Output {
  if (!several) return OUTPUTS[kind];
  const widths = several.map(widthOf);
  const { continuous, stratify } = OUTPUTS[kind];
  return {
    ...OUTPUTS[kind],
    width: () => sum(widths),
    stratify: continuous ? stratify : () => byRarestClass(several),
    ruleChooser(folds, oof) {
      const shared = sharedRuleChooser(folds, byTarget(folds), measureTargets, oof);
      const choosers = byTarget(folds).map(({ part, take }) => shared ?? part.output.ruleChooser(part, take(oof)));
      return (without) => ({ kind: "each", widths, rules: choosers.map((choose) => choose(without)) });
    },
    /** One target's after another's. */
    lossInput(folds, predictions) {
      const inputs = new Float64Array(several.length * folds.rows.length);
      for (const [j, { part, take }] of byTarget(folds).entries()) {
        inputs.set(part.output.lossInput(part, take(predictions)), j * folds.rows.length);
      }
      return inputs;
    },
    blendLoss(folds, base, added, share) {
      const losses = byTarget(folds).map(({ part, unit }, j) => {
        const own = (inputs: Float64Array) => inputs.subarray(j * folds.rows.length, (j + 1) * folds.rows.length);
        return part.output.blendLoss(part, own(base), own(added), share) / unit;
      });
      return sum(losses) / losses.length;
    },
  };
}

/** A row counts for the rarest of its labels, so that every fold gets its share of each target's small classes. */
function byRarestClass(several: Several): ReturnType<Output["stratify"]> {
  const stratum = new Int32Array(several[0].y.length);
  const fewest = new Float64Array(stratum.length).fill(Infinity);
  let strata = 0;
  for (const { y, classes } of several) {
    const counts = countClasses(y, classes);
    for (let row = 0; row < y.length; row++) {
      if (counts[y[row]] >= fewest[row]) continue;
      fewest[row] = counts[y[row]];
      stratum[row] = strata + y[row];
    }
    strata += classes.length;
  }
  return { stratum, strata };
}

function countClasses(y: Float64Array, classes: string[]): Float64Array {
  const counts = new Float64Array(classes.length);
  if (counts.length > 0) for (const label of y) counts[label]++;
  return counts;
}

/** The target that a split is checked on: the one whose commonest class is the smallest, or the first number. */
export function leadingTarget(several: Several): Several[number] {
  const commonest = several.map(({ y, classes }) => Math.max(0, ...countClasses(y, classes)));
  return several[argmax(commonest.map((rows) => -rows))];
}

/** The same predictions for any row: each target's mean, or its classes' shares. */
export function meanPredictions(labels: Labels): number[] {
  return eachTarget(labels).flatMap(({ y, ...target }) => {
    const totals = widthOf(target) === 1 ? [sum(y)] : [...countClasses(y, target.classes)];
    return totals.map((total) => total / y.length);
  });
}

export interface Part<F> {
  name: string;
  /** The same rows, as if this were the only target. */
  part: F & { output: Output };
  /** Its columns of any rows' predictions. */
  take(predictions: Predictions): Float64Array;
  /** How much of its loss counts as 1 in the targets' mean. */
  unit: number;
}

const known = new WeakMap<Folds, Part<Folds>[]>();

/** Empty where there is one target. */
export function byTarget<F extends Folds>(whole: F): Part<F>[] {
  const parts = known.get(whole) ?? cutByTarget(whole);
  known.set(whole, parts);
  return parts as Part<F>[];
}

function cutByTarget(whole: Folds): Part<Folds>[] {
  const { several = [] } = whole.labels;
  const [widths, each] = [several.map(widthOf), eachTarget(whole.labels)];
  return several.map(({ name, kind, classes, y: all }, j) => {
    const [output, y] = [OUTPUTS[kind], pick(all, whole.rows)];
    const own = whole.scorer.joint ? besideTheTruth(whole.scorer, several, j) : whole.scorer;
    const scorer = sharesRule(whole) ? standIn(own) : own;
    const part = { ...whole, labels: each[j], output, scorer, y, width: widths[j], counts: countClasses(y, classes) };
    const unit = scorer.loss === "log" ? 1 : lossUnit(part, output) || 1;
    return { name, part, take: (predictions) => cutColumns(predictions, widths, j), unit };
  });
}

function pick(values: Float64Array, rows: Int32Array): Float64Array {
  return tabulate(rows.length, (i) => values[rows[i]]);
}

/** A scorer of all targets as one of a single target, the others being predicted rightly. */
function besideTheTruth(scorer: Scorer, several: Several, target: number): Scorer {
  const measure: Scorer["measure"] = (_y, given, _width, rows) => {
    if (!rows) throw new Error("A scorer of several targets needs to know its rows");
    const columns = several.map((one, j) => {
      if (j === target) return given;
      const [y, width] = [pick(one.y, rows.index), widthOf(one)];
      if (scorer.reads !== "probabilities") return y;
      // Short of certain, which a logarithm would not survive.
      const isTrue = (i: number) => y[Math.floor(i / width)] === (width === 1 ? 1 : i % width);
      return tabulate(y.length * width, (i) => (isTrue(i) ? 1 - 1e-9 : 1e-9));
    });
    return measureTargets(scorer, several, joinColumns(columns, rows.index.length), rows);
  };
  return { ...scorer, measure };
}

/** The loss of always answering the mean, for each point that this costs in the metric. So a blend minds what the metric does. */
function lossUnit(folds: Folds, output: Output): number {
  const { labels, scorer, y, width } = folds;
  const mean = meanPredictions({ ...labels, y });
  const constant = tabulate(y.length * width, (i) => mean[i % width]);
  const input = output.lossInput(folds, constant);
  const loss = output.blendLoss(folds, input, input, 0);
  if (!output.continuous || scorer.joint) return loss;
  return loss / Math.abs(scorer.measure(y, constant, 1).score - scorer.measure(y, y, 1).score);
}

/** The metric's mean over the targets. The user's own scorer gets them all at once. */
export function measureTargets(scorer: Scorer, several: Several, given: Predictions, rows: Rows): Measure {
  const truths = several.map(({ y }) => pick(y, rows.index));
  const widths = several.map(widthOf);
  if (scorer.joint) return scorer.measure(joinColumns(truths, rows.index.length), given, sum(widths), rows);
  const strides = scorer.reads === "classes" ? widths.map(() => 1) : widths;
  // A target with one class in these rows has no AUC or F1 there.
  const varied = where(truths.length, (j) => truths[j].some((label) => label !== truths[j][0]));
  const scored = scorer.restsOn && varied.length > 0 ? [...varied] : [...truths.keys()];
  const mean = { score: 0, influence: new Float64Array(rows.index.length) };
  for (const j of scored) {
    const { score, influence } = scorer.measure(truths[j], cutColumns(given, strides, j), widths[j], rows);
    mean.score += score / scored.length;
    for (let i = 0; i < influence.length; i++) mean.influence[i] += influence[i] / scored.length;
  }
  return mean;
}
