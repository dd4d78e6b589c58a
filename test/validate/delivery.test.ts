import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { attemptFiles } from "../../src/run-folder.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { linear, makeRows, openNight } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

async function ownNight(options = {}) {
  const night = await openNight(home, options);
  onTestFinished(() => night.close());
  return night;
}

/** The labels that a moved copy of model/ gives the training table. */
function predicted({ folder, state }) {
  const model = join(scratch(), "moved");
  cpSync(join(folder, "model"), model, { recursive: true });
  execFileSync(PYTHON, [join(model, "predict.py"), state.task.data, join(model, "out.csv")]);
  const lines = readFileSync(join(model, "out.csv"), "utf8").trim().split("\n");
  return lines.slice(1).map((line) => line.split(",")[1]);
}

const tunable = 'def space(trial): return {"C": trial.suggest_float("C", 0.1, 10)}';
const failsOnAllRows = "assert len(X) < 400, 'too many'";

test("under --order the sealed score is that of a model trained up to the sealed rows", async () => {
  const rows = makeRows(500).map((row, step) => ({ ...row, step, y: step + 0.5 }));
  const night = await ownNight({ rows, task: { order: "step", metric: "mae" } });
  await night.run("def fit(X, y): return y[-1]\ndef predict(last, X): return [last] * len(X)");
  // The last unsealed label is 399.5, and the sealed ones go from 400.5 to 499.5.
  expect((await night.finish()).sealed).toMatchObject({ rows: 100, score: 50.5 });
});

test("tuned copies of a script that fails in the refit leave room for one that does not", async () => {
  const night = await ownNight();
  await night.run(linear({ columns: ["other"] }));
  const script = linear({ top: tunable, fit: failsOnAllRows });
  const outcome = await night.run(script);
  for (let copy = 3; copy < 12; copy++) {
    night.start(script, { source: "tuned", move: { kind: "tune", parent: 2 } });
    cpSync(join(night.folder, "attempts/002"), join(night.folder, `attempts/${String(copy).padStart(3, "0")}`), {
      recursive: true,
    });
    night.record({ type: "ended", attempt: copy, outcome });
  }
  const delivery = await night.finish();
  expect(delivery).toMatchObject({ files: ["model"], blend: { members: [{ attempt: 1, weight: 1 }] } });
  expect(delivery.warnings.length).toBeLessThanOrEqual(3);
});

test("a refit that fails with no time left gives way to the best attempt that is about as quick", async () => {
  const night = await ownNight();
  await night.run(linear({ columns: ["other"] }));
  await night.run(linear());
  await night.run(linear({ fit: failsOnAllRows }));
  for (const [index, fit] of [0, 1, 0].entries()) {
    const path = attemptFiles(night.folder, index + 1).record;
    const record = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...record, cost: { ...record.cost, start: 0, deliver: 0, fit } }));
  }
  const delivery = await night.finish(0.01);
  expect(delivery.warnings).toEqual([expect.stringMatching(/^Attempt 3 was left out/)]);
  expect(delivery.blend.members[0].attempt).toBe(2);
});

test("where nothing can be refitted the folds' models are delivered, with columns matched by class name", async () => {
  const rows = makeRows(400, (level) => (level > 1 ? "high" : level > -1 ? "mid" : "low"));
  const night = await ownNight({ rows });
  const named = "import pandas; p = pandas.DataFrame(p, columns=['high', 'low', 'mid'])[['mid', 'high', 'low']]";
  expect((await night.run(linear({ fit: failsOnAllRows, predict: named }))).score).toBeGreaterThan(0.4);
  const delivery = await night.finish();
  expect(delivery.warnings).toEqual([
    expect.stringContaining("trained on a fold"),
    expect.stringContaining("too many"),
  ]);
  expect(delivery.sealed.score).toBeGreaterThan(0.4);
  expect(readdirSync(join(night.folder, "model")).filter((name) => name.includes("fold"))).toHaveLength(5);
  expect(predicted(night).filter((label, row) => label === rows[row].y).length).toBeGreaterThan(200);
});

test("a model that needs a file which fit left is not delivered", async () => {
  const night = await ownNight();
  const keeping = (folder) => `import os, tempfile
def fit(X, y, context):
    descriptor, path = tempfile.mkstemp(dir=${folder})
    os.write(descriptor, b"4")
    return path
def predict(path, X): return 0.5 + (X.signal + X.other) / int(open(path).read()) / 2
`;
  const told = { status: "failed", reason: expect.stringMatching(/not in globals or files: FileNotFoundError/) };
  expect(await night.run(keeping("None"))).toMatchObject(told);
  // The check deletes the step's own files, and none in a folder that the script makes its temporary one.
  const redirecting = keeping("None")
    .replace("    descriptor", "    tempfile.tempdir = os.environ['TMPDIR'] = str(context.cache)\n    descriptor")
    .replace("return path", "return path, os.getcwd()")
    .replace("open(path)", "open(path[0])");
  expect(await night.run(redirecting)).toMatchObject({ status: "scored" });
  expect(await night.finish()).toMatchObject({
    sealed: null,
    files: [],
    warnings: [expect.stringContaining("away from the files"), expect.stringContaining("none was delivered")],
  });
});

test("a DataFrame's columns are matched by class name or number, and otherwise by position", () => {
  const cases = [
    [["no", "yes"], ["yes", "no"], 0.2],
    [["no", "yes"], ["P_Yes", "P_No"], 0.2],
    [["no", "yes"], ["no"], 0.8],
    [["no", "yes"], [1, 0], 0.2],
    [["no", "yes"], ["a", "b"], 0.8],
    [["no", "yes"], ["yes", "other"], "some columns"],
    [["1", "0"], [0, 1], 0.8],
    [["1", "0"], ["0", "1"], 0.2],
    [["1", "0"], [0], 0.2],
    [["1", "2"], [2, 1], 0.2],
    [["false", "true"], [true, false], 0.2],
  ];
  const program = `import json, sys, types, pandas as pd
from contract import Context, Fault, predictions
for names, columns, _ in json.loads(sys.argv[1]):
    frame = pd.DataFrame([[0.2, 0.8][: len(columns)]], columns=columns)
    context = Context(2, "f1", {}, 1, "cpu", 1, None, names=tuple(names))
    try: print(round(predictions(types.SimpleNamespace(predict=lambda *_: frame), None, frame, context)[0], 3))
    except Fault as fault: print(fault)`;
  const printed = execFileSync(PYTHON, ["-Bc", program, JSON.stringify(cases)], { cwd: "src/python/validate" });
  expect(String(printed).trim().split("\n")).toEqual(cases.map(([, , answer]) => expect.stringContaining(`${answer}`)));
});
