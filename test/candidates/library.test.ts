import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { libraryFiles } from "../../src/validate/library.ts";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";
import { makeRows, openNight } from "../validate/night.ts";

process.env.NIGHTFIT_HOME = scratch();

test.each([
  ["import numpy  # no features", []],
  ["import nightfit_lib.gpu as gpu", ["__init__", "gpu"]],
  ["from nightfit_lib import (\n    gpu,\n    hub,\n)", ["__init__", "gpu", "hub"]],
  ["def fit():\n    from nightfit_lib.target import Target", ["__init__", "columns", "features", "target"]],
])("%j is sent the modules that it imports, and theirs", (script, modules) => {
  expect(Object.keys(libraryFiles([script])).sort()).toEqual(modules.map((name) => `nightfit_lib/${name}.py`));
});

test("a chat's script imports the library, and two models each keep to their own copy of it", async () => {
  const night = await openNight(scratch(), { rows: makeRows(200, (level) => level.toFixed(3)) });
  onTestFinished(() => night.close());
  const outcome = await night.run(`from nightfit_lib.target import Target
def fit(X, y, context):
    return Target(y, context)
def predict(target, X):
    from nightfit_lib import target as late
    return target.decode(X["signal"].to_numpy() / 3) + getattr(late, "SHIFT", 0)`);
  expect(outcome).toMatchObject({ status: "scored" });
  await night.finish();

  const [first, second] = ["first", "second"].map((name) => join(scratch(), name));
  for (const copy of [first, second]) cpSync(join(night.folder, "model"), copy, { recursive: true });
  expect(readdirSync(join(first, "nightfit_lib")).sort()).toEqual([
    "__init__.py",
    "columns.py",
    "features.py",
    "target.py",
  ]);
  expect(readFileSync(join(first, "requirements.txt"), "utf8")).toMatch(/^scikit-learn==\d/m);

  const release = "SHIFT = 10\nbefore = Target.decode\nTarget.decode = lambda self, raw: before(self, raw) + 100\n";
  appendFileSync(join(second, "nightfit_lib/target.py"), release);
  const code = `import sys, pandas, pyfunc
first, second = map(pyfunc._load_pyfunc, sys.argv[2:])
rows = pandas.read_csv(sys.argv[1])
values = [model.predict(rows)["prediction"].mean() for model in (first, second, first)]
print([round(value - values[0]) for value in values])`;
  const printed = execFileSync(PYTHON, ["-B", "-c", code, night.state.task.data, first, second], {
    cwd: join(ROOT, "src/python/tracking"),
    encoding: "utf8",
  });
  expect(printed.trim()).toBe("[0, 110, 0]");
});
