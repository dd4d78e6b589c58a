import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { candidateScript } from "../../src/candidates/families.ts";
import { sharedFeatures } from "../../src/candidates/feature-trials.ts";
import { carried } from "../../src/candidates/imports.ts";
import { featureWork, linked, withSharedFeatures } from "../../src/candidates/shared-features.ts";
import { isBuiltIn, readRecord } from "../../src/validate/records.ts";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";
import { makeRows, openNight } from "../validate/night.ts";

process.env.NIGHTFIT_HOME = scratch();

const rows = makeRows(200).map((row) => ({ ...row, y: (row.signal * row.other).toFixed(5) }));
const DRAFT = { source: "chat", move: { kind: "draft" }, idea: "" };

async function open() {
  const night = await openNight(scratch(), { rows });
  onTestFinished(() => night.close());
  const run = ({ script, ...work }) => night.run(script, work);
  return { night, run, send: (script) => run(linked(night.state, { ...DRAFT, script })) };
}

test("features get labels only out of fold, keep their names apart, and the encoders use added columns", () => {
  const PYTHONPATH = ["validate", "candidates"].map((name) => join(ROOT, "src/python", name)).join(delimiter);
  const check = [join(ROOT, "test/modules/added_columns.py")];
  const options = { cwd: scratch(), env: { ...process.env, PYTHONPATH } };
  expect(() => execFileSync(PYTHON, ["-B", ...check], options)).not.toThrow();
});

test("an import has its exact params and settles on its caller's rows, also when carried on", async () => {
  const { night, run, send } = await open();
  const parent = `import numpy as np
PARALLEL = True
class Model: pass
def settle(X, y, **params): return {"rows": len(X)}
def fit(X, y, scale=0, rows=0):
    assert repr(scale) == "1.0" and rows == len(X) and X.index[0] == 0
    return Model()
def predict(model, X): return X.get("product", X["signal"])`;
  await run({ ...DRAFT, script: parent, given: '{"scale": 1.0}' });
  const child = await send(`import attempt_1 as base
def fit(X, y, context): return base.fit(X[5:], y[5:], context)
def predict(model, X, context): return base.predict(model, X.assign(product=X.signal * X.other), context=context)`);
  expect(child).toMatchObject({ status: "scored", score: expect.closeTo(0, 3) });
  expect((await send("from nightfit_lib.attempt_9 import *")).reason).toMatch(/attempt_9, but there is no such module/);
  expect((await send("from nightfit_lib.attempt_3 import *")).reason).toMatch(/attempt 3 had no score.*attempt_2/);

  const moved = carried(night.state, night.state.attempts[1]);
  expect(moved.script).not.toMatch(/\battempt_1\b/);
  expect(await run({ ...DRAFT, ...moved })).toMatchObject({ score: child.score });
});

test("a built-in learner's trial and rerun keep what it settled, which an importer settles anew", async () => {
  const { night, run, send } = await open();
  const script = `PARALLEL = True
def settle(X, y, **params): return {"width": X.shape[1]}
def fit(X, y, width, power): return width
def predict(width, X): return X.get("product", X["signal"]) + width - 5  # as a TableEncoder() would`;
  await run({ ...DRAFT, source: "builtin", script, given: '{"power": 1.0}' });
  await run({
    ...DRAFT,
    source: "builtin",
    script: `# Another\n${script} `.replace("- 5", "- 5.5"),
    params: { power: 2 },
  });
  expect((await send("def features(X): return X.assign(product=X.signal * X.other)")).score).toBeCloseTo(0, 3);
  expect(await run(featureWork(night.state, 600))).toMatchObject({ params: { power: 2, width: 5 } });
  expect((await send("from attempt_3 import *")).score).toBeCloseTo(1, 3);
  const second = await send("def features(X): return X.assign(sum=X.signal + X.other)");
  expect([second.score.toFixed(3), second.params]).toEqual(["0.000", { width: 5 }]);
});

test("features that help reach later candidates, which are then confined, and the model predicts alone", async () => {
  const { night, run, send } = await open();
  const builtin = (family) => ({ ...DRAFT, source: "builtin", idea: family, script: candidateScript(family) });
  const plain = await run(builtin("linear"));
  const tried = await send(`def features(X, train):
    return X.assign(product=X.signal * X.other, count=X.colour.map(train.colour.value_counts()))`);
  expect(tried).toMatchObject({ validation: { versusParent: { attempt: 1, verdict: "gain" }, tunable: true } });
  expect(sharedFeatures(night.state)).toMatchObject([{ attempt: 2 }]);

  const later = withSharedFeatures(night.state, builtin("linear"));
  expect((await run(later)).score).toBeCloseTo(tried.score, 4);
  expect(isBuiltIn(later.script, night.state)).toBe(false);

  expect((await night.finish()).sealed.score).toBeLessThan(plain.score / 4);
  const out = join(scratch(), "out.csv");
  execFileSync(PYTHON, ["-B", join(night.folder, "model/predict.py"), night.state.task.data, out]);
  const first = readFileSync(out, "utf8").split("\n")[1].split(",").at(-1);
  expect(Math.abs(first - rows[0].y)).toBeLessThan(0.5);
});

test("in a forecast a confined precompute gets the first backtest's training rows", async () => {
  const day = (i) => new Date(Date.UTC(2024, 0, 1 + i)).toISOString().slice(0, 10);
  const history = Array.from({ length: 150 }, (_, i) => ({ day: day(i), y: 20.5 + (i % 7) + i / 10 }));
  const test = Array.from({ length: 7 }, (_, i) => ({ day: day(150 + i) }));
  const night = await openNight(scratch(), { rows: history, test });
  onTestFinished(() => night.close());
  const outcome = await night.run(`def precompute(X, context): (context.cache / "last").write_text(str(X.day.max()))
def fit(X, y, context):
    assert context.forecast and (context.cache / "last").read_text() <= str(X.day.max())
def predict(model, X): return X.day.dt.day`);
  expect(outcome.status).toBe("scored");
});

test("the finish is given time for features that the folds found in the cache", async () => {
  const { night, run, send } = await open();
  const script = "def fit(X, y): pass\ndef predict(model, X): return X.signal  # as a TableEncoder() would";
  await run({ ...DRAFT, source: "builtin", script });
  await send(`import time
def features(X, train):
    if len(X) == len(train): time.sleep(0.6)
    return X.assign(known=len(train))`);
  const { validation } = await send("from attempt_2 import *");
  expect(validation.facts.fit).toBeLessThan(readRecord(night, 3).cost.fit - 0.5);
});
