import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ending, FOR_EACH_TARGET } from "../../src/candidates/families.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { linear, makeRows, openNight } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

const lines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));

test("two weighted targets, from a module for one target to the submission and the standalone model", async () => {
  const rows = makeRows(300).map((row) => ({
    ...row,
    size: row.other > 0.7 ? "large" : row.other > -0.7 ? "middle" : "small",
    w: row.y === "zyes" ? 30 : 10,
    other: (Number(row.other) + Math.sin(1e4 * row.signal)).toFixed(4),
  }));
  const unseen = rows.slice(140, 160).map(({ y, size, w, ...row }) => row);
  const task = { targets: ["y", "size"], weight: "w", metric: "f1_macro" };
  const night = await openNight(home, { rows, test: unseen, task });
  onTestFinished(() => night.close());

  const wrong = await night.run(`import numpy as np
def fit(X, y, context):
    assert y.shape == (len(X), 2) and context.targets["size"] == ("large", "middle", "small")
    assert "w" not in X and "size" not in X
    assert np.allclose(context.weights / context.weights.min(), np.where(y[:, 0] == context.targets["y"].index("ano"), 1, 3))
def predict(model, X, context):
    assert context.weights is None
    return np.full((len(X), 2), 0.5)`);
  expect(wrong.reason).toMatch(/must answer 2 targets: return a list with one array for each target/);

  const settling = 'def settle(X, y, context): return {"C": float(context.classes)}';
  const fit = 'assert y.ndim == 1 and params["C"] == context.classes and abs(context.weights.mean() - 1) < 0.2';
  const outcome = await night.run(linear({ top: settling, fit }) + ending(FOR_EACH_TARGET));
  expect(outcome).toMatchObject({ status: "scored", params: { each_target: [{ C: 2 }, { C: 3 }] } });
  expect(outcome.validation.weakest.join()).toMatch(/target (y|size), which scores 0\.\d+/);

  const { sealed, warnings } = await night.finish();
  expect([warnings, sealed.low > 0.45]).toEqual([[], true]);
  const [header, ...submitted] = lines(join(night.folder, "submission.csv"));
  expect(header).toEqual(["id", "y", "size"]);
  const out = join(home, "out.csv");
  execFileSync(PYTHON, [join(night.folder, "model/predict.py"), night.state.task.test, out]);
  const [columns, ...predicted] = lines(out);
  expect([columns.length, ...columns.slice(0, 3), columns.at(-1)]).toEqual([
    ...[8, "id", "prediction_y", "prediction_size", "probability_size_small"],
  ]);
  expect(predicted.map((cells) => cells.slice(0, 3))).toEqual(submitted);
});
