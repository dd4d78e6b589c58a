import fc from "fast-check";
import { expect, test } from "vitest";
import { Doubt } from "../../../src/problem/contest/doubt.ts";
import { roleOf, stem } from "../../../src/problem/contest/file-roles.ts";
import { metricOfDescription } from "../../../src/problem/contest/metric.ts";

const ROLES = {
  train: ["train.csv", "Train_Data.parquet", "X_train.csv", "trainingSet.csv.zip", "application_train.csv"],
  labels: ["train_labels.csv", "trainLabels.csv", "y_train.csv", "labels.csv", "train_targets_scored.csv"],
  test: ["test.json", "TEST.CSV.gz", "X_test.csv", "test_stg2.tsv", "unlabeled.csv"],
  sample: ["sampleSubmission.csv", "sample_submission_v2.csv", "gender_submission.csv", "SubmissionFormat.csv"],
  answers: ["y_test.csv", "test_labels.csv", "answers.csv", "solution.csv", "submission.csv"],
  other: ["stores.csv", "constraints.csv", "latest.csv", "contest.csv", "train_and_test.csv"],
};

test.each(Object.entries(ROLES))("names that say %s", (role, names) => {
  expect(names.filter((name) => roleOf(stem(name)) !== role)).toEqual([]);
});

const metric = (text, weighted = false) => metricOfDescription(text, "description.md", weighted)?.metric;

test.each([
  ["Predict with accuracy. Entries are scored using the [multi-class log loss](https://example.org/auc).", "log_loss"],
  [
    "## Evaluation\n\nYour score is the share of right answers. This is known as accuracy.\n\n## Data\n\nMAE is a firm.",
    "accuracy",
  ],
  [
    "Submissions are evaluated on Root-Mean-Squared-Error (RMSE) between the logarithm of the prediction and that of the price.",
    "rmsle",
  ],
  ["Entries are scored based on the **quadratic weighted kappa**.", "qwk"],
  ["Submissions are evaluated according to the Mean Average Precision @ 3 (MAP@3).", "map@3"],
  ["The score is the normalized Gini coefficient.", "roc_auc"],
  ["Metric: SMAPE", "smape"],
  ["Name the bird in each recording.", undefined],
])("%j gives the metric %s", (text, name) => {
  expect(metric(text)).toBe(name);
});

test.each([
  ["The score is weighted mean absolute error.", /not plain mae.*\n.*--weight COL/],
  [
    "Entries are evaluated on the Dice coefficient.\n\n# Evaluation\n\nIt rewards accuracy.",
    /no metric that nightfit knows/,
  ],
  ["Entries are judged by their profit.", /no metric that nightfit knows/],
  ["Stage one is scored on AUC. Stage two is scored on log loss.", /several metrics/],
])("%j is not taken for a metric that it is not", (text, message) => {
  expect(() => metric(text)).toThrow(message);
});

test("weights settle a weighted metric", () => {
  expect(metric("The score is weighted mean absolute error (WMAE).", true)).toBe("mae");
});

test("any description gives a metric, none or a question, and other prose does not change it", () => {
  const words = ["# Evaluation\n", "scored on", "AUC", "weighted", "accuracy", "MAE", "[", "](", ".", "\n\n", "map@2"];
  const texts = fc.array(fc.oneof(fc.constantFrom(...words), fc.string())).map((parts) => parts.join(" "));
  const prose = fc.array(fc.constantFrom("Birds sing.", "## Data\n", "We need accuracy.", "See train.csv.", "\n"));
  const property = fc.property(texts, prose, (text, around) => {
    try {
      metric(text);
    } catch (error) {
      expect(error).toBeInstanceOf(Doubt);
    }
    expect(metric(`${around.join(" ")}\n\nThe score is RMSE.\n\n${around.join(" ")}`)).toBe("rmse");
  });
  fc.assert(property, { seed: 1 });
});
