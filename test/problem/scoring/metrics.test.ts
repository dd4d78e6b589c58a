import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { deviation } from "../../../src/arrays.ts";
import { METRICS } from "../../../src/problem/metric.ts";
import { applyRule } from "../../../src/problem/outputs/rule.ts";
import { selectRows, standardError } from "../../../src/problem/scoring/evaluation.ts";
import { PYTHON } from "../../support/plain.ts";
import { CASES, chance, world } from "./synthetic.ts";

const REFERENCE = `
import json, sys, warnings
import numpy as np
from sklearn import metrics as m
warnings.simplefilter("ignore")
def score(metric, y, given, width):
    y, given = np.array(y), np.array(given)
    if metric in ("roc_auc", "log_loss"):
        p = given.reshape(len(y), -1) if width > 1 else np.column_stack([1 - given, given])
        if metric == "log_loss":
            return m.log_loss(y, p, labels=range(p.shape[1]))
        if len(set(y)) == 1:
            return 0.5
        return np.mean([m.roc_auc_score(y == c, p[:, c]) for c in set(y)])
    return {
        "f1": m.f1_score, "f1_macro": lambda *a: m.f1_score(*a, average="macro"), "accuracy": m.accuracy_score,
        "rmse": m.root_mean_squared_error, "mae": m.mean_absolute_error, "r2": m.r2_score,
        "rmsle": lambda y, v: m.root_mean_squared_log_error(y, v.clip(0)),
    }[metric](y, given)
print(json.dumps([float(score(**case)) for case in json.load(sys.stdin)]))
`;

test("every metric agrees with scikit-learn, with ties and absent classes", () => {
  const { uniform } = chance(1);
  const upTo = (count) => Math.floor(uniform() * count);
  const cases = CASES.flatMap(([metric, classes]) =>
    Array.from({ length: 30 }, (_, round) => {
      const rows = 2 + upTo(round % 2 ? 6 : 200);
      const width = classes > 2 ? classes : 1;
      const occurring = 1 + upTo(classes || 20);
      const y = Array.from({ length: rows }, () => upTo(occurring));
      const coarse = () => (round % 3 ? upTo(5) / 4 : uniform());
      const given = y.flatMap(() => {
        if (METRICS[metric].reads === "classes") return upTo(round % 4 ? classes : 1);
        if (width === 1) return classes ? coarse() : 20 * coarse() - 2;
        const row = [1, ...Array.from({ length: width - 1 }, coarse)];
        return row.map((value) => value / row.reduce((a, b) => a + b));
      });
      return { metric, y, given, width };
    }),
  );
  const expected = JSON.parse(execFileSync(PYTHON, ["-c", REFERENCE], { input: JSON.stringify(cases) }).toString());
  cases.forEach(({ metric, y, given, width }, i) => {
    const { score } = METRICS[metric].measure(Float64Array.from(y), Float64Array.from(given), width);
    expect(score, `${metric}, case ${i}`).toBeCloseTo(expected[i], 9);
  });
});

test.each(CASES)("the noise of %s with %i classes is its spread over fresh samples", (metric, classes) => {
  const rows = Int32Array.from({ length: 400 }, (_, row) => row);
  const width = classes > 2 ? classes : 1;
  const rule = width > 1 ? { kind: "weights", weights: [1, 1, 1, 1] } : { kind: "threshold", threshold: 0.4 };
  const runs = Array.from({ length: 100 }, (_, seed) => {
    const { labels, model } = world({ rows: rows.length, classes, seed, group: 2 });
    const given = METRICS[metric].reads === "classes" ? applyRule(rule, model(rows)) : model(rows);
    const { score, influence } = METRICS[metric].measure(labels.y, given, width);
    return { score, noise: standardError(selectRows(labels, rows), influence) };
  });
  const claimed = Math.hypot(...runs.map(({ noise }) => noise)) / Math.sqrt(runs.length);
  expect(Math.abs(Math.log(claimed / deviation(runs.map(({ score }) => score))))).toBeLessThan(0.25);
});

test("inflating every probability gains no log loss", () => {
  expect(METRICS.log_loss.measure(Float64Array.of(0, 2), new Float64Array(6).fill(1), 3).score).toBeCloseTo(
    Math.log(3),
  );
});
