import type { Comparison } from "../problem/comparison.ts";
import { builtIn } from "../problem/metrics/catalog.ts";
import { compare, type Evaluation, type Predictions } from "../problem/scoring/index.ts";

/** Compares by log loss where the metric is a coarser one of classes, in whose noise a small gain would be lost. */
export function compareByLoss(
  evaluation: Evaluation,
  attempt: number,
  oof: Predictions,
  other: Predictions,
): Comparison | undefined {
  if (evaluation.scorer.loss !== "log" || evaluation.metric === "log_loss") return undefined;
  return { attempt, ...compare({ ...evaluation, metric: "log_loss", scorer: builtIn("log_loss") }, oof, other) };
}
