import { sum, tabulate } from "../../arrays.ts";
import type { Predictions } from "../metric.ts";
import { cutColumns, joinColumns } from "./columns.ts";

/** How predictions become answers. Python's model applies the same rule. */
export type Rule =
  /** Several targets: each one's rule, for as many of a row's predictions. The answers lie side by side too. */
  | { kind: "each"; rules: Rule[]; widths: number[] }
  /** Regression: max(value, floor) where floor is not null. */
  | { kind: "value"; floor: number | null }
  /** Two classes: 1 where p >= threshold. */
  | { kind: "threshold"; threshold: number }
  /** More: the first argmax of p * weights. */
  | { kind: "weights"; weights: number[] };

/** A class index or a value for each row. */
export function applyRule(rule: Rule, predictions: Predictions): Float64Array {
  if (rule.kind === "each") {
    const each = rule.rules.map((one, j) => applyRule(one, cutColumns(predictions, rule.widths, j)));
    return joinColumns(each, predictions.length / sum(rule.widths));
  }
  if (rule.kind === "value")
    return tabulate(predictions.length, (i) => Math.max(predictions[i], rule.floor ?? -Infinity));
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
