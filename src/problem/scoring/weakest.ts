import { deviation, sum, where } from "../../arrays.ts";
import type { Slicing } from "../labels.ts";
import { classF1, gain, type Predictions, tally } from "../metrics/catalog.ts";
import { sharesRule } from "../outputs/many-targets.ts";
import { byTarget } from "../outputs/several.ts";
import type { Evaluation } from "./evaluation.ts";
import { crossAnswers, measureAttempt } from "./score.ts";

/** A slice is named only where its error is this many standard errors above the rest's. */
const CLEARLY = 3;
const FEWEST_ROWS = 10;

/** Phrases for the model. Under "schema" they hold no class name and no cell value. Slicings cover all labelled rows. */
export function weakest(
  evaluation: Evaluation,
  oof: Predictions,
  slicings: Slicing[],
  share: "samples" | "schema",
): string[] {
  if (evaluation.labels.several) {
    return byTarget(evaluation)
      .map((target) => ({ ...target, score: measureAttempt(target.part, target.take(oof)).score }))
      .sort((a, b) => gain(a.part, a.score, b.score))
      .slice(0, 3)
      .map(({ name, part, take, score }) => {
        const [worst] = weakest(part, take(oof), slicings, share);
        const scores = sharesRule(evaluation) ? "" : `, which scores ${Number(score.toPrecision(4))}`;
        return `target ${oneLine(name)}${scores}${worst ? ` (${worst})` : ""}`;
      });
  }
  const answers = crossAnswers(evaluation, oof);
  const named = share === "samples";
  return [...weakClasses(evaluation, answers, named), ...weakSlices(evaluation, answers, slicings, named)];
}

function weakClasses({ labels: { classes }, y }: Evaluation, answers: Float64Array, named: boolean): string[] {
  if (classes.length === 0) return [];
  const counts = tally(y, answers, classes.length);
  const { actual, chosen, right } = counts;
  const f1 = (c: number) => classF1(counts, c);
  return [...where(classes.length, (c) => actual[c] > 0 && f1(c) < 1)]
    .sort((a, b) => f1(a) - f1(b))
    .slice(0, Math.min(3, classes.length - 1))
    .map((c) => {
      const name = named ? `class ${c} (${oneLine(classes[c])})` : `class ${c}`;
      const precision = chosen[c] > 0 ? `precision ${percent(right[c] / chosen[c])}` : "never predicted";
      return `${name}: recall ${percent(right[c] / actual[c])}, ${precision}, ${actual[c]} rows`;
    });
}

function weakSlices(
  { output, scorer, y, rows }: Evaluation,
  answers: Float64Array,
  slicings: Slicing[],
  named: boolean,
): string[] {
  const { name: what, of: error, show } = output.rowError(scorer);
  const errors = answers.map((answer, i) => error(answer, y[i]));
  const total = sum(errors);
  const spread = deviation(errors);

  const found = slicings.flatMap(({ column, parts, of }) => {
    const sizes = new Float64Array(parts.length);
    const sums = new Float64Array(parts.length);
    for (let i = 0; i < rows.length; i++) {
      sizes[of[rows[i]]]++;
      sums[of[rows[i]]] += errors[i];
    }
    return parts
      .map((part, p) => {
        const others = rows.length - sizes[p];
        const [inside, outside] = [sums[p] / sizes[p], (total - sums[p]) / others];
        const excess = (inside - outside) / (spread * Math.sqrt(1 / sizes[p] + 1 / others));
        return { column, part, size: sizes[p], inside, outside, excess };
      })
      .filter(({ size, excess }) => size >= FEWEST_ROWS && excess > CLEARLY)
      .sort((a, b) => b.excess - a.excess)
      .slice(0, 1);
  });

  return found
    .sort((a, b) => b.excess - a.excess)
    .slice(0, 3)
    .map(({ column, part, size, inside, outside }) => {
      const name = named ? `${oneLine(column)} ${oneLine(part)}` : `one part of ${oneLine(column)}`;
      return `${name}: ${what} ${show(inside)} against ${show(outside)} elsewhere, ${size} rows`;
    });
}

function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

function oneLine(text: string): string {
  const letters = [...text.slice(0, 200).replace(/\s+/g, " ")];
  return letters.length > 60 ? `${letters.slice(0, 59).join("")}…` : letters.join("");
}
