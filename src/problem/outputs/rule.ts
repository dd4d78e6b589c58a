import { tabulate } from "../../arrays.ts";
import type { Predictions } from "../metric.ts";

/** How predictions become answers. Python's model applies the same rule. */
export type Rule =
  /** Regression: max(value, floor) where floor is not null. */
  | { kind: "value"; floor: number | null }
  /** Two classes: 1 where p >= threshold. */
  | { kind: "threshold"; threshold: number }
  /** More: the first argmax of p * weights. */
  | { kind: "weights"; weights: number[] };

/** A class index or a value for each row. */
export function applyRule(rule: Rule, predictions: Predictions): Float64Array {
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

export function ruleInWords(rule: Rule): string {
  if (rule.kind === "value")
    return `The answer is the value itself${rule.floor === null ? "" : `, and at least ${rule.floor}`}.`;
  const usual = rule.kind === "threshold" ? rule.threshold === 0.5 : rule.weights.every((weight) => weight === 1);
  const chosen = rule.kind === "threshold" ? "this threshold" : "these weights for the classes";
  return usual ? "The answer is the likeliest class." : `The run chose ${chosen} on the out-of-fold predictions.`;
}

/** The notebook's `decide`. */
export function ruleInPython(rule: Rule): string {
  const head = "def decide(predictions):\n    return";
  if (rule.kind === "value") return `${head} predictions${rule.floor === null ? "" : `.clip(${rule.floor})`}`;
  if (rule.kind === "threshold")
    return `THRESHOLD = ${rule.threshold}\n\n\n${head} (predictions >= THRESHOLD).astype(int)`;
  return `CLASS_WEIGHTS = [${rule.weights.join(", ")}]\n\n\n${head} (predictions * CLASS_WEIGHTS).argmax(axis=1)`;
}
