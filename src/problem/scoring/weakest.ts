import type { Slicing } from "../labels.ts";
import { gain, type Predictions } from "../metrics/catalog.ts";
import { sharesRule } from "../outputs/many-targets.ts";
import { byTarget } from "../outputs/several.ts";
import { classResults, weakSegments } from "./errors.ts";
import type { Evaluation } from "./evaluation.ts";
import { crossAnswers, measureAttempt } from "./score.ts";

type Share = "samples" | "schema";

/** How many targets, classes and segments are named. */
const MOST = 3;

/** Phrases for the model. Under "schema" they hold no class name and no cell value. Slicings cover all labelled rows. */
export function weakest(evaluation: Evaluation, oof: Predictions, slicings: Slicing[], share: Share): string[] {
  if (evaluation.labels.several) {
    return weakestTargets(evaluation, oof).map(({ name, part, take, score }) => {
      const [worst] = weakest(part, take(oof), slicings, share);
      const scores = sharesRule(evaluation) ? "" : `, which scores ${Number(score.toPrecision(4))}`;
      return `target ${oneLine(name)}${scores}${worst ? ` (${worst})` : ""}`;
    });
  }
  const answers = crossAnswers(evaluation, oof);
  const { name: what, show } = evaluation.output.rowError(evaluation.scorer);
  const segments = weakSegments(evaluation, evaluation.rows, answers, slicings)
    .slice(0, MOST)
    .map(({ column, part, rows, inside, outside }) => {
      const name = share === "samples" ? `${oneLine(column)} ${oneLine(part)}` : `one part of ${oneLine(column)}`;
      return `${name}: ${what} ${show(inside)} against ${show(outside)} elsewhere, ${rows} rows`;
    });
  return [...classPhrases(evaluation, answers, share).weak, ...segments];
}

/** Of several targets, those that score worst, the worst first. */
export function weakestTargets(evaluation: Evaluation, oof: Predictions) {
  return byTarget(evaluation)
    .map((target) => ({ ...target, score: measureAttempt(target.part, target.take(oof)).score }))
    .sort((a, b) => gain(a.part, a.score, b.score))
    .slice(0, MOST);
}

/** A phrase for each class, the worst first: the few that are weak, and the others. */
export function classPhrases(evaluation: Evaluation, answers: Float64Array, share: Share) {
  const results = classResults(evaluation, evaluation.rows, answers);
  const weak = Math.min(MOST, evaluation.labels.classes.length - 1, results.filter(({ f1 }) => f1 < 1).length);
  const phrases = results.map(({ index, rows, recall, precision }) => {
    const chosen = precision === null ? "never predicted" : `precision ${percent(precision)}`;
    return `${className(evaluation, index, share)}: recall ${percent(recall)}, ${chosen}, ${rows} rows`;
  });
  return { weak: phrases.slice(0, weak), others: phrases.slice(weak) };
}

function className({ labels }: Evaluation, index: number, share: Share): string {
  const name = labels.classes[index];
  return share === "samples" && name !== String(index) ? `class ${index} (${oneLine(name)})` : `class ${index}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

function oneLine(text: string): string {
  const letters = [...text.slice(0, 200).replace(/\s+/g, " ")];
  return letters.length > 60 ? `${letters.slice(0, 59).join("")}…` : letters.join("");
}
