import { expect, onTestFinished, test } from "vitest";
import { candidateScript } from "../../src/candidates/families.ts";
import { readPredictions } from "../../src/validate/records.ts";
import { openRunData } from "../../src/validate/run-data.ts";
import { asCsv, sales, unlabelled } from "../problem/forecast/sales.ts";
import { scratch } from "../support/basics.ts";
import { reply } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";
import { openNight } from "../validate/night.ts";

process.env.NIGHTFIT_HOME = scratch();

const LAST_WEEK = reply(`def fit(X, y, context):
    keys = [*context.forecast.series, X.date.dt.day_of_week]
    return X.assign(y=y).groupby(keys).y.last(), X.date.max()
def predict(model, X):
    last, origin = model
    assert (X.date > origin).all()
    return last.reindex(list(zip(X.shop, X.item, X.date.dt.day_of_week))).to_numpy()`);

test("the chat is told of the forecast, and its model is refitted up to the last day, resumed and asked again", async () => {
  const { model, write, read, nightfit, summary } = await talking([LAST_WEEK]);
  const history = sales(0, 70);
  write("train.csv", asCsv(history));
  write("test.csv", asCsv(unlabelled(sales(70, 77))));
  const flags = "--target y --test test.csv --out run --builtin off --iterations 1".split(" ");
  const { code, all } = await nightfit("run", "train.csv", ...flags);
  expect(code, all).toBe(0);
  expect(model.prompts[0]).toMatch(/The horizon is 7 steps[\s\S]*each fold is a backtest/);
  expect(summary()).toMatchObject({ verified: true, split: { kind: "forecast" }, sealed: { rows: 84 } });
  const answers = (path) =>
    read(path)
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => Number(line.split(",").at(-1)));
  const lastWeek = history.slice(-84).map(({ y }) => y);
  expect(answers("run/submission.csv")).toEqual(lastWeek);

  expect((await nightfit("resume", "run", "--iterations", "1")).code).toBe(0);
  write("later.csv", asCsv(unlabelled(sales(70, 84))));
  const predicted = await nightfit("predict", "run", "later.csv", "--out", "later.out.csv");
  expect(predicted.all).toMatch(/84 rows with a time beyond the horizon of 7 days/);
  expect(answers("later.out.csv")).toEqual([...lastWeek, ...lastWeek]);
});

test("no look-ahead: a window's own targets, and later ones, change none of its forecasts", async () => {
  const backtests = async (rows) => {
    const night = await openNight(scratch(), { rows, task: { horizon: 21, metric: "mape" } });
    onTestFinished(() => night.close());
    const { score } = await night.run(candidateScript("lag_trees"), { source: "builtin" });
    const run = openRunData(night.state.task, night.dataset, 1, night.folder);
    return { score, forecasts: readPredictions(run, 1).oof };
  };
  const rows = sales(0, 105);
  // The last window and the sealed one.
  const changed = rows.map((row, i) => (i >= 12 * 63 ? { ...row, y: 2 * row.y } : row));
  const [one, other] = await Promise.all([rows, changed].map(backtests));
  expect(one.forecasts).toHaveLength(2 * 21 * 12);
  expect(other.forecasts).toEqual(one.forecasts);
  expect(other.score).toBeGreaterThan(2 * one.score);
});
