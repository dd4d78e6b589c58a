import fc from "fast-check";
import { expect, test } from "vitest";
import { METRIC_NAMES, metricInGoal, metricNamed } from "../../src/problem/metrics/catalog.ts";

test.each([
  ["predict the price", undefined, undefined],
  ["Predict the price with good accuracy", undefined, undefined],
  ["Predict the price with good accuracy", "regression", undefined],
  ["Maximise accuracy", undefined, "accuracy"],
  ["predict the price; lowest RMSE wins", undefined, "rmse"],
  ["Scored by root-mean-squared logarithmic error", undefined, "rmsle"],
  ["best R²", undefined, "r2"],
  ["best F1-score", undefined, "f1"],
  ["best F1", "multiclass", "f1_macro"],
  ["macro-F1 counts", undefined, "f1_macro"],
  ["F1 (macro) counts", "binary", "f1_macro"],
  ["Not accuracy but ROC-AUC", undefined, "roc_auc"],
  ["Minimise log loss, and print the accuracy too", "binary", "log_loss"],
  ["Minimise log loss, and print the accuracy too", undefined, undefined],
  ["The score is quadratic weighted kappa.", undefined, "qwk"],
  ["Scored by SMAPE", undefined, "smape"],
  ["Mean Average Precision @ 3", undefined, "map@3"],
  ["Use map 3 of the atlas", undefined, undefined],
  ["Find the sauce that Mael likes", undefined, undefined],
])("the goal %j for the task %s names %s", (goal, kind, metric) => {
  expect(metricInGoal(goal, kind)).toBe(metric);
});

test.each([
  ["AUC", "roc_auc"],
  ["roc_auc_score", "roc_auc"],
  ["pr-auc", "average_precision"],
  ["logloss", "log_loss"],
  ["multiclass_log_loss", "log_loss"],
  ["mean_absolute_error", "mae"],
  ["mean_columnwise_rmse", "rmse"],
  ["quadratic_weighted_kappa", "qwk"],
  ["matthews_corrcoef", "mcc"],
  ["MAP@5", "map@5"],
  ["map@0", undefined],
  ["weighted_mae", undefined],
  ["constructor", undefined],
])("--metric %s means %s", (spelling, metric) => {
  expect(metricNamed(spelling)).toBe(metric);
});

test("each metric's own name means it, in any case and with any separator", () => {
  const respelt = (name, upper, separator) =>
    metricNamed((upper ? name.toUpperCase() : name).replaceAll("_", separator)) === name;
  const parts = [fc.constantFrom(...METRIC_NAMES), fc.boolean(), fc.constantFrom("_", "-", " ")];
  fc.assert(fc.property(...parts, respelt), { seed: 1, numRuns: 300 });
});
