import { countBelow, sum, tabulate } from "../../arrays.ts";
import type { Predictions } from "../metrics/catalog.ts";
import { cutColumns, joinColumns } from "./columns.ts";

/** How predictions become answers. Python's model applies the same rule. */
export type Rule =
  /** Several targets: each one's rule, for as many of a row's predictions. The answers lie side by side too. */
  | { kind: "each"; rules: Rule[]; widths: number[] }
  /** Regression: value * scale + shift, and no less than a floor that is not null. */
  | { kind: "value"; floor: number | null; scale?: number; shift?: number }
  /** Two classes: 1 where p >= threshold. */
  | { kind: "threshold"; threshold: number }
  /** More: the first argmax of p * weights. With `top`, the model also names that many classes, the likeliest first. */
  | { kind: "weights"; weights: number[]; top?: number }
  /** Grades: how many of the cut points the expected grade reaches. */
  | { kind: "cuts"; cuts: number[] };

/** A class index or a value for each row. */
export function applyRule(rule: Rule, predictions: Predictions): Float64Array {
  if (rule.kind === "each") {
    const each = rule.rules.map((one, j) => applyRule(one, cutColumns(predictions, rule.widths, j)));
    return joinColumns(each, predictions.length / sum(rule.widths));
  }
  if (rule.kind === "value") {
    const { floor, scale = 1, shift = 0 } = rule;
    return tabulate(predictions.length, (i) => Math.max(predictions[i] * scale + shift, floor ?? -Infinity));
  }
  if (rule.kind === "cuts") {
    const cuts = Float64Array.from(rule.cuts);
    return expectedGrades(predictions, cuts.length + 1).map((grade) => countBelow(cuts, grade, true));
  }
  if (rule.kind === "threshold") return tabulate(predictions.length, (i) => (predictions[i] >= rule.threshold ? 1 : 0));
  const { weights } = rule;
  const answers = new Float64Array(predictions.length / weights.length);
  for (let row = 0, at = 0; row < answers.length; row++) {
    let most = -Infinity;
    for (let c = 0; c < weights.length; c++, at++) {
      const value = predictions[at] * weights[c];
      if (value > most) {
        most = value;
        answers[row] = c;
      }
    }
  }
  return answers;
}

/** Each row's mean class index, by its probabilities. */
export function expectedGrades(predictions: Predictions, width: number): Float64Array {
  return tabulate(predictions.length / width, (row) => {
    let grade = 0;
    for (let c = 1; c < width; c++) grade += c * predictions[row * width + c];
    return grade;
  });
}

/** The `top` likeliest classes of one row's probabilities. Of equals, the earlier class comes first. */
export function likeliest(probabilities: Float64Array, top: number): number[] {
  return [...probabilities.keys()].sort((a, b) => probabilities[b] - probabilities[a]).slice(0, top);
}
