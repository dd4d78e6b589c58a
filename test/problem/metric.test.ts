import { expect, test } from "vitest";
import { metricInGoal } from "../../src/problem/metric.ts";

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
  ["Find the sauce that Mael likes", undefined, undefined],
])("the goal %j for the task %s names %s", (goal, kind, metric) => {
  expect(metricInGoal(goal, kind)).toBe(metric);
});
