import { expect, test } from "vitest";
import { expectSameInNotebook, near, served, submitted, table } from "../report/views.ts";
import { reply } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";

const TEST = 'pd.read_csv("test.csv")';

async function night(replies, files, ...flags) {
  const user = await talking(replies.map(reply));
  for (const [name, text] of Object.entries(files)) user.write(name, text);
  const fixed = ["--test", "test.csv", "--builtin", "off", "--messages", `${replies.length}`, "--out", "run"];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags, ...fixed);
  expect(code, all).toBe(0);
  return user;
}

test("features of a related table are shared, imported, retrained and served, and a refusal shows no cell", async () => {
  const last = (i) => (7 * i) % 23;
  const order = (i) => ({ customer: `C${i % 220}`, note: `${i < 440 ? "old" : "new"} ${last(i % 220)} ${i}` });
  const row = (i, draw) => ({ customer: `C${i}`, town: i % 2 ? "Oslo" : "Lima", y: last(i) + draw("y") });
  const files = { "train.csv": table(200, row), "test.csv": table(20, row, 200), "orders.csv": table(660, order) };
  const replies = [
    "import pandas as pd\ndef features(X):\n    return X.join(pd.get_dummies(X.town).cumsum())",
    `def features(X, context):
    orders = context.tables["orders"]
    middle = orders.note.str.split().str[1].astype(float).groupby(orders["orders.key"]).last()
    return X.assign(middle=X["orders.key"].map(middle))`,
    `from nightfit_lib import attempt_3 as base
def fit(X, y, context): return base.fit(X, y, context, min_data_in_leaf=3, feature_fraction=1.0)
def predict(model, X, context): return base.predict(model, X, context)`,
  ];
  const run = await night(replies, files, "--target", "y", "--join", "orders.csv", "--share", "schema");
  expect(run.model.prompts[1]).toContain("features(X, train)");
  expect(run.model.prompts.join()).not.toMatch(/Oslo|Lima/);
  expect(run.statuses().filter((status) => status === "failed")).toHaveLength(1);
  expect(run.summary().sealed.score).toBeLessThan(1);
  await expectSameInNotebook(run, 20);
  expect(await served(run, TEST)).toEqual([{ prediction: near(submitted(run, "y")) }]);
});

test("a forecast of two targets gets features from earlier labels, and is served", async () => {
  const known = (i) => ({ day: new Date(Date.UTC(2024, 0, 1 + (i >> 1))).toISOString().slice(0, 10), shop: i % 2 });
  const row = (i, draw) => ({ ...known(i), sales: 50 * (i % 2) + 9 * ((i >> 1) % 5) + draw("s"), visits: draw("v") });
  const files = { "train.csv": table(280, row), "test.csv": table(28, known, 280) };
  const features = `def features(X, train, y):
    phase = lambda rows: rows.day.dt.day_of_year % 5
    return X.assign(usual=phase(X).map(train.assign(sales=y[:, 0]).groupby(phase(train)).sales.mean()))`;
  const run = await night([features], files, "--target", "sales", "--target", "visits");
  expect(run.statuses()).not.toContain("failed");
  expect(run.read("run/report.html")).toMatch(/shared/i);
  expect(await served(run, TEST)).toMatchObject([{ prediction_sales: near(submitted(run, "sales")) }]);
});
