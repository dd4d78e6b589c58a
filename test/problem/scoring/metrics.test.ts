import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { deviation, tabulate } from "../../../src/arrays.ts";
import { builtIn, METRIC_NAMES, METRICS } from "../../../src/problem/metrics/catalog.ts";
import { applyRule } from "../../../src/problem/outputs/rule.ts";
import { selectRows, standardError } from "../../../src/problem/scoring/evaluation.ts";
import { PYTHON } from "../../support/plain.ts";
import { chance, world } from "./synthetic.ts";

const CLASSES = { binary: 2, multiclass: 4, regression: 0 };
const EVERY = [...METRIC_NAMES, "map@2"].flatMap((name) => builtIn(name).kinds.map((kind) => [name, CLASSES[kind]]));

/** It runs the Python that each metric gives for the notebook. */
const REFERENCE = `
import json, sys, warnings
import numpy as np
from sklearn.metrics import *
warnings.simplefilter("ignore")
def score(python, y, given, classes, weights=None, **_):
    given = np.reshape(given, (len(y), -1)) if len(given) > len(y) else np.array(given)
    names = {"truth": np.array(y), "predictions": given, "answers": given, "CLASSES": range(classes)}
    value = eval(python, globals() | names | {"weights": weights and np.array(weights)})
    return None if np.isnan(value) else float(value)
print(json.dumps([score(**case) for case in json.load(sys.stdin)]))
`;

test("every metric agrees with scikit-learn, with ties, weights and absent classes", () => {
  const { uniform } = chance(1);
  const upTo = (count) => Math.floor(uniform() * count);
  const cases = EVERY.flatMap(([metric, classes]) =>
    Array.from({ length: 12 }, (_, round) => {
      const { reads, sklearn, sklearnPerClass = sklearn } = builtIn(metric);
      const width = classes > 2 ? classes : 1;
      const occurring = 2 + upTo((classes || 20) - 1);
      const y = [0, 1, ...Array.from({ length: upTo(round % 2 ? 6 : 200) }, () => upTo(occurring))];
      const coarse = () => (round % 3 ? upTo(5) / 4 : uniform());
      const given = y.flatMap(() => {
        if (reads === "classes") return upTo(round % 4 ? classes : 1);
        if (width === 1) return classes ? coarse() : 20 * coarse();
        const row = [1, ...Array.from({ length: width - 1 }, coarse)];
        return row.map((value) => value / row.reduce((a, b) => a + b));
      });
      const weights = round < 6 ? undefined : y.map(() => 0.1 + 3 * uniform());
      return { metric, python: width > 1 ? sklearnPerClass : sklearn, y, given, width, classes, weights };
    }),
  );
  const expected = JSON.parse(execFileSync(PYTHON, ["-c", REFERENCE], { input: JSON.stringify(cases) }).toString());
  cases.forEach(({ metric, y, given, width, weights }, i) => {
    const rows = { weights: weights && Float64Array.from(weights) };
    const { score } = builtIn(metric).measure(Float64Array.from(y), Float64Array.from(given), width, rows);
    expect(score, `${metric}, case ${i}`).toBeCloseTo(expected[i], 9);
  });
});

test.each(EVERY)("%s with %i classes has a score where all rows have one label", (metric, classes) => {
  const { reads, measure } = builtIn(metric);
  const width = classes > 2 ? classes : 1;
  const given = reads === "classes" ? Float64Array.of(1, 1) : new Float64Array(2 * width).fill(0.25);
  const { score, influence } = measure(Float64Array.of(1, 1), given, width);
  expect([score, ...influence].every(Number.isFinite)).toBe(true);
});

test.each(EVERY)("the noise of %s with %i classes is its spread over fresh samples", (metric, classes) => {
  const { reads, measure } = builtIn(metric);
  const rows = Int32Array.from({ length: 400 }, (_, row) => row);
  const weights = tabulate(rows.length, (row) => (row % 8 < 2 ? 3 : 1));
  const width = classes > 2 ? classes : 1;
  const rule = width > 1 ? { kind: "weights", weights: [1, 1, 1, 1] } : { kind: "threshold", threshold: 0.4 };
  const runs = Array.from({ length: 100 }, (_, seed) => {
    const { labels, model } = world({ rows: rows.length, classes, seed, group: 2 });
    const given = reads === "classes" ? applyRule(rule, model(rows)) : model(rows);
    const { score, influence } = measure(labels.y, given, width, { weights });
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

test("the metrics that scikit-learn lacks have their known values", () => {
  const of = (...values) => Float64Array.from(values);
  expect(METRICS.smape.measure(of(100, 0, 10), of(110, 0, 0), 1).score).toBeCloseTo((2000 / 210 + 0 + 200) / 3);
  const chances = of(0.5, 0.3, 0.2, 0.5, 0.3, 0.2, 0.5, 0.3, 0.2);
  expect(builtIn("map@2").measure(of(0, 1, 2), chances, 3).score).toBeCloseTo((1 + 1 / 2 + 0) / 3);
});
