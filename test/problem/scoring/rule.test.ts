import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tabulate } from "../../../src/arrays.ts";
import {
  applyRule,
  blend,
  chooseRule,
  makeEvaluation,
  makeSplit,
  scoreAttempt,
  scoreRows,
} from "../../../src/problem/scoring/index.ts";
import { PYTHON, ROOT } from "../../support/plain.ts";
import { chance, contest, labelsOf } from "./synthetic.ts";

const evaluate = (labels, metric) => makeEvaluation(labels, makeSplit(labels, { sealed: 0, seed: 1 }), metric);

/** Values that are e to a signal plus a standard normal. Their mean is e^0.5 times their median. */
function skewed(metric) {
  const { normal } = chance(1);
  const signal = tabulate(6000, () => 0.1 * normal());
  const evaluation = evaluate(
    labelsOf(
      signal.map((level) => Math.exp(level + normal())),
      0,
    ),
    metric,
  );
  return { evaluation, means: tabulate(6000, (i) => Math.exp(signal[evaluation.rows[i]] + 0.5)) };
}

test.each([
  ["rmse", Math.exp(0.5)],
  ["mae", 1],
  ["mape", Math.exp(-1)],
])("under %s a predicted mean becomes %f times the median", (metric, best) => {
  const { evaluation, means } = skewed(metric);
  const [answer] = applyRule(chooseRule(evaluation, means), Float64Array.of(Math.exp(0.5)));
  expect(Math.abs(Math.log(answer / best))).toBeLessThan(0.2);
});

test("medians are left as they are under mae", () => {
  const { evaluation, means } = skewed("mae");
  const medians = means.map((mean) => mean / Math.exp(0.5));
  expect(applyRule(chooseRule(evaluation, medians), Float64Array.of(1))[0]).toBeCloseTo(1, 1);
});

test("cut points beat the likeliest and the nearest grade on kappa, and a blend goes by the expected grade", () => {
  const { normal } = chance(2);
  const signal = tabulate(4000, () => 0.6 * normal());
  const grades = signal.map((level) => Math.min(4, Math.max(0, Math.round(2 + level + 0.7 * normal()))));
  const evaluation = evaluate(labelsOf(grades, 5), "qwk");
  const model = (blur, spread) =>
    Float64Array.from(
      Array.from(evaluation.rows).flatMap((row) => {
        const centre = 2 + signal[row] + blur * normal();
        const odds = [0, 1, 2, 3, 4].map((grade) => Math.exp(-0.5 * ((grade - centre) / spread) ** 2));
        return odds.map((one) => one / odds.reduce((a, b) => a + b));
      }),
    );
  const oof = model(0, 0.75);
  const under = (rule) => scoreRows(evaluation, evaluation.rows, oof, rule);
  const { score } = scoreAttempt(evaluation, oof);
  expect(score).toBeGreaterThan(under({ kind: "weights", weights: [1, 1, 1, 1, 1] }) + 0.02);
  expect(score).toBeGreaterThan(under({ kind: "cuts", cuts: [0.5, 1.5, 2.5, 3.5] }) + 0.02);
  const entrants = [model(0.4, 0.75), model(0, 0.3)].map((predictions, i) => ({ attempt: i + 1, predictions }));
  expect(blend(evaluation, entrants).members[0].attempt).toBe(2);
});

test("balanced accuracy puts the threshold at the positive share, by weight where rows have one", () => {
  const { evaluation, attempt } = contest("balanced_accuracy", { rows: 20_000, classes: 2, seed: 3, signal: 1 });
  const { oof } = attempt({ blur: 0 });
  const share = evaluation.y.reduce((a, b) => a + b) / oof.length;
  expect(Math.abs(chooseRule(evaluation, oof).threshold - share)).toBeLessThan(0.04);
  const f1 = contest("f1", { rows: 20_000, classes: 2, seed: 3, signal: 1 }).evaluation;
  const weighted = { ...f1, weights: f1.y.map((label) => (label ? 5 : 1)) };
  expect(chooseRule(weighted, oof).threshold).toBeLessThan(chooseRule(f1, oof).threshold - 0.1);
});

test("the delivered model applies each rule alike", () => {
  const { uniform } = chance(4);
  const cases = [
    [{ kind: "value", floor: 0, shift: -0.4 }, 1],
    [{ kind: "value", floor: null, scale: 0.8 }, 1],
    [{ kind: "threshold", threshold: 0.3 }, 1],
    [{ kind: "weights", weights: [1, 2, 3] }, 3],
    [{ kind: "cuts", cuts: [1, 1.8] }, 3],
  ].map(([rule, width]) => ({ rule, rows: Array.from({ length: 30 }, () => Array.from({ length: width }, uniform)) }));
  const python = `import json, sys, numpy as np
from predict import decide, flattened
print(json.dumps([decide(one["rule"], flattened(np.array(one["rows"])))[:, 0].tolist() for one in json.load(sys.stdin)]))`;
  const PYTHONPATH = ["deliver", "validate"].map((name) => join(ROOT, "src/python", name)).join(":");
  const theirs = execFileSync(PYTHON, ["-Bc", python], { input: JSON.stringify(cases), env: { PYTHONPATH } });
  expect(JSON.parse(theirs.toString())).toEqual(
    cases.map(({ rule, rows }) => [...applyRule(rule, Float64Array.from(rows.flat()))]),
  );
});
