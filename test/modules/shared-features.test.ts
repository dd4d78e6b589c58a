import fc from "fast-check";
import { expect, test } from "vitest";
import { candidateScript } from "../../src/candidates/families.ts";
import { featuresInWords, featuresOf, sharedFeatures } from "../../src/candidates/feature-trials.ts";
import { carriedCode } from "../../src/candidates/imports.ts";
import { awaitsLearner, plainLearner } from "../../src/candidates/learners.ts";
import * as shared from "../../src/candidates/shared-features.ts";
import { nextTuning } from "../../src/candidates/tuning.ts";
import { apply } from "../../src/journal/fold.ts";
import { extended, libraryFiles, missingModules, modulesOf, withoutModules } from "../../src/validate/library.ts";
import { folded, PLACE } from "../support/events.ts";

const DRAFT = { move: { kind: "draft" }, idea: "an idea" };
const FEATURES = { ...DRAFT, source: "chat", script: "def features(X):\n    return X.assign(a=1)\n" };

/** A journal with these built-in families scored, each worse than the one before. */
function night(...families) {
  const state = folded([], { task: { mode: "verified", metric: "rmse", builtin: true } });
  /** `gain` is over the parent, in standard errors. */
  const run = (work, score, { gain = 0, seconds = 1, given } = {}) => {
    const attempt = state.attempts.length + 1;
    const versusParent = work.move.parent && { attempt: work.move.parent, difference: gain, noise: 1 };
    const outcome = {
      status: "scored",
      score,
      seconds,
      output: "",
      validation: { versusParent, given, tunable: true },
    };
    apply(state, { type: "started", attempt, place: PLACE, at: 0, ...work });
    apply(state, { type: "ended", attempt, outcome, at: 0 });
    return state.attempts.at(-1);
  };
  for (const [at, family] of families.entries()) {
    run({ ...DRAFT, source: "builtin", script: candidateScript(family) }, 10 + at, { given: `{"c": ${at}.0}` });
  }
  return { state, run };
}

test.each([
  [[2.1], true],
  [[-1.2], false],
  [[1.2, 0.9], true],
  [[1.8, -0.1], false],
  [[0.5, 0.6], false],
  [[-0.4, 3], true],
])("gains of %j standard errors join the shared set: %s", (gains, joins) => {
  const { state, run } = night("seasonal_naive", "lightgbm_trees", "linear");
  const first = run(shared.linked(state, FEATURES), 11, { gain: gains[0] });
  expect(first.move).toEqual({ kind: "improve", parent: 2 });
  if (gains.length > 1) {
    expect(featuresInWords(state, first)).toContain("another learner");
    expect(run(shared.featureWork(state, 60), 12, { gain: gains[1] }).move.parent).toBe(3);
  }
  expect(sharedFeatures(state).map(({ code }) => code)).toEqual(joins ? [FEATURES.script] : []);
  expect(shared.owedWork(state)).toBe(joins && gains.length === 1);
});

test("when the set grows the leaders run once more with their params, and tuning leaves the old ones", () => {
  const { state, run } = night("lightgbm_trees", "linear", "seasonal_naive");
  run(shared.linked(state, FEATURES), 9, { gain: 3 });
  expect(shared.featureWork(state, 1)).toBeUndefined();
  const again = run(shared.featureWork(state, 60), 10.5);
  expect(again).toMatchObject({ move: { parent: 2 }, given: '{"c": 1.0}' });
  expect(shared.featureWork(state, 60)).toBeUndefined();
  expect(state.attempts.map(shared.superseded(state))).toEqual([true, true, false, false, false]);

  const own = { ...DRAFT, source: "chat", script: "SHARED_FEATURES = True\ndef fit(X, y): ...\n" };
  expect([...modulesOf(shared.linked(state, own).script).values()]).toEqual([FEATURES.script]);
});

test.each([
  ["", undefined],
  ["SHARED_FEATURES = True\n", 2],
])("a chat's own module runs again on the grown set only if it asks for it: %j", (top, parent) => {
  const { state, run } = night("lightgbm_trees");
  run(shared.linked(state, { ...DRAFT, source: "chat", script: `${top}def fit(X, y): return X.a\n` }), 5);
  run(shared.linked(state, FEATURES), 9, { gain: 3 });
  expect(shared.featureWork(state, 60)?.move.parent).toBe(parent);
});

test("features wait for a learner that is not the floor, and pass over a slow one", () => {
  const { state, run } = night();
  run({ ...DRAFT, source: "builtin", idea: "LightGBM, quickly", script: candidateScript("lightgbm_trees") }, 1);
  expect(awaitsLearner(state, FEATURES)).toBe(true);
  run(plainLearner(state), 6);
  run({ ...DRAFT, source: "builtin", script: candidateScript("catboost_trees") }, 4, { seconds: 18 });
  expect(awaitsLearner(state, FEATURES)).toBe(false);
  expect(shared.linked(state, FEATURES).move).toEqual({ kind: "improve", parent: 2 });
});

test("an edit keeps the params whose lines it left alone, and another script keeps none", () => {
  const { state, run } = night();
  const script = "import a\nimport b\ndef fit(X, y,\n  share=0.5,\n  depth=3):\n  return 1\n";
  run({ ...DRAFT, source: "chat", script }, 1, { given: '{"share": 1.0, "depth": 7, "name": "2.0"}' });
  const sent = (script) => shared.linked(state, { source: "chat", move: { kind: "improve", parent: 1 }, script });
  expect(sent(script.replace("depth=3", "depth=4")).given).toBe('{"share":1.0,"name":"2.0"}');
  expect(sent("def fit(X, y): ...\n").given).toBeUndefined();
});

test("a carried module comes back line for line, and cannot take the name of one of the library's", () => {
  const line = fc.oneof(fc.string(), fc.constantFrom("", "#| x", "#: Imported as nightfit_lib.attempt_2"));
  const property = fc.property(fc.array(line), (lines) => {
    const source = `${[...lines, "end"].join("\n")}\n`;
    const script = extended("own\n", "", new Map([["attempt_1", source]]));
    expect([withoutModules(script), [...modulesOf(script)]]).toEqual(["own\n", [["attempt_1", source]]]);
  });
  fc.assert(property, { seed: 1 });
  expect(libraryFiles([extended("", "", new Map([["features", "x"]]))])).toEqual({});
});

test("the choice of work goes through the attempts as often in a long night as in a short one", () => {
  const passes = (ideas) => {
    const { state, run } = night("lightgbm_trees");
    run(shared.linked(state, FEATURES), 9, { gain: 3 });
    for (let idea = 0; idea < ideas; idea++) {
      run(shared.linked(state, { ...FEATURES, script: FEATURES.script.replace("a=1", `b=${idea}`) }), 9, { gain: 0.5 });
      run({ ...DRAFT, source: "chat", script: `def fit(X, y): return ${idea}\n` }, 20 + idea);
    }
    let count = 0;
    const last = `${state.attempts.length - 1}`;
    const get = (attempts, key) => {
      if (key === last) count++;
      return attempts[key];
    };
    const watched = { ...state, attempts: new Proxy(state.attempts, { get }) };
    expect(shared.featureWork(watched, 1)).toBeUndefined();
    expect(nextTuning(watched, 60, true).source).toBe("tuned");
    return count;
  };
  expect(passes(12)).toBe(passes(2));
});

test.each([
  ["from nightfit_lib.attempt_2 import features\ndef fit(X, y): ...", false],
  ["from nightfit_lib.attempt_2 import *\ndef fit(X, y): ...", false],
  ["from nightfit_lib.attempt_2 import *", true],
  ["from nightfit_lib.attempt_2 import predict, fit", true],
  ["from nightfit_lib import attempt_2 as base\ndef fit(X, y, context): return base.fit(X, y, context)", true],
])("a module has an attempt's features with its fit or on request, and not with a helper: %j", (code, has) => {
  const { state, run } = night("lightgbm_trees");
  run(shared.linked(state, FEATURES), 9, { gain: 3 });
  const sent = (script) => run(shared.linked(state, { ...DRAFT, source: "chat", script }), 8);
  expect(featuresOf(state, sent(`${code}\n`))).toHaveLength(Number(has));
  const asking = sent(`SHARED_FEATURES = True\n${code}\n`);
  expect(withoutModules(asking.script)).toMatch(/^with_features\(globals\(\), features_\w+\.features\)$/m);
  expect(featuresOf(state, asking)).toHaveLength(1);
});

test("features that import an attempt take it into another run, and are tried there under each learner", () => {
  const old = night("lightgbm_trees");
  old.run({ ...DRAFT, source: "chat", script: "def helper(X): return X\ndef fit(X, y): ...\n" }, 20);
  const features = { ...FEATURES, script: `from nightfit_lib.attempt_2 import helper\n${FEATURES.script}` };
  const script = carriedCode(old.state, old.run(shared.linked(old.state, features), 9, { gain: 3 }));
  const { state, run } = night("lightgbm_trees", "linear");
  const first = run(shared.linked(state, { ...DRAFT, source: "given", script }), 9, { gain: 1.5 });
  const second = run(shared.featureWork(state, 60), 9, { gain: 1.5 });
  expect([first.move.parent, second.move.parent, sharedFeatures(state).length]).toEqual([1, 2, 1]);
  for (const { script } of [first, second]) {
    expect(missingModules(script, state)).toBeUndefined();
    expect(modulesOf(script).get(script.match(/(\w+) import helper/)[1])).toContain("def helper");
  }
});
