// Each call of the user's metric is sent all targets, so trying it on each of many alone would take hours.
import { sum, tabulate } from "../../arrays.ts";
import type { Labels } from "../labels.ts";
import { builtIn, type Measure, type Predictions, type Rows, type Scorer } from "../metrics/catalog.ts";
import { joinColumns } from "./columns.ts";
import type { Folds, Output } from "./output.ts";
import type { Rule } from "./rule.ts";

const MOST_OWN_RULES = 4;

export function sharesRule({ scorer, labels }: Folds): boolean {
  return Boolean(scorer.joint) && (labels.several?.length ?? 0) > MOST_OWN_RULES;
}

/** A built-in measure of the same form, by which to judge one of many targets. */
export function standIn(scorer: Scorer): Scorer {
  const ofClasses = scorer.loss === "ordinal" ? "qwk" : "accuracy";
  const { measure, better } = builtIn(
    { values: "mae", probabilities: "log_loss" }[scorer.reads as string] ?? ofClasses,
  );
  return { ...scorer, measure, better, tuneRule: undefined };
}

const pooled = new WeakMap<Folds, Folds>();

/** Chooses one rule for the predictions of all targets, where they are many and of one shape. */
export function sharedRuleChooser(
  whole: Folds,
  targets: { part: Folds & { output: Output } }[],
  measureTargets: (scorer: Scorer, several: NonNullable<Labels["several"]>, given: Predictions, rows: Rows) => Measure,
  oof: Predictions,
): ((without: number) => Rule) | undefined {
  const parts = targets.map(({ part }) => part);
  const [first] = parts;
  if (!sharesRule(whole) || parts.some(({ counts }) => counts.length !== first.counts.length)) return undefined;
  const measure: Scorer["measure"] = (_y, given, _width, rows) =>
    measureTargets(whole.scorer, whole.labels.several ?? [], given, rows as Rows);
  const folds = pooled.get(whole) ?? {
    ...first,
    scorer: { ...whole.scorer, measure },
    y: joinColumns(
      parts.map(({ y }) => y),
      whole.rows.length,
    ),
    counts: tabulate(first.counts.length, (c) => sum(parts.map(({ counts }) => counts[c]))),
  };
  pooled.set(whole, folds);
  return first.output.ruleChooser(folds, oof);
}
