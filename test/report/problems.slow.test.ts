import { expect, test } from "vitest";
import { expectSameInNotebook, near, served, shortRun, submitted, table } from "./views.ts";

const TEST = 'pd.read_csv("test.csv")';

test("a forecast of two targets is drawn against the truth, retrained and served", async () => {
  const day = (i) => new Date(Date.UTC(2024, 0, 1 + (i >> 1))).toISOString().slice(0, 10);
  const known = (i) => ({ day: day(i), shop: i % 2 ? "north" : "south" });
  const row = (i, draw) => ({
    ...known(i),
    sales: (50 * (1 + (i % 2)) + 9 * ((i >> 1) % 7) + 4 * draw("s")).toFixed(2),
    visits: (20 + 3 * ((i >> 1) % 7) + 2 * draw("v")).toFixed(2),
  });
  const files = { "train.csv": table(280, row), "test.csv": table(28, known, 280) };
  const run = await shortRun(files, "train.csv", "--target", "sales", "--target", "visits", "--test", "test.csv");
  expect(run.summary()).toMatchObject({ split: { kind: "forecast" }, validation: "backtested" });
  expect(run.report).toMatch(/Forecast sales, visits from train.csv.*Forecast: sales/s);
  const { unit, actual, predicted } = run.insights.targets[0].forecast;
  expect([unit, predicted.map(([step]) => step)]).toEqual(["day", Array.from({ length: 14 }, (_, i) => i + 1)]);
  const lastDay = files["train.csv"].trim().split("\n").slice(-2);
  const [south, north] = lastDay.map((line) => Number(line.split(",")[2]));
  expect(actual.at(-1)).toEqual([14, expect.closeTo((south + north) / 2)]);
  await expectSameInNotebook(run, 28);
  expect(await served(run, TEST)).toMatchObject([{ prediction_sales: near(submitted(run, "sales")) }]);
});

test("the notebook gives the user's metric a series key as the number that it is", async () => {
  const known = (i) => ({ day: new Date(Date.UTC(2024, 0, 1 + (i >> 1))).toISOString().slice(0, 10), store: i % 2 });
  const row = (i, draw) => ({ ...known(i), y: (50 * (1 + (i % 2)) + 4 * draw("y")).toFixed(2) });
  const metric = `GREATER_IS_BETTER = False
def score(y_true, y_pred, rows):
    return (abs(y_true - y_pred) * (1 + 4 * (rows["store"] == 1))).mean()`;
  const files = { "train.csv": table(280, row), "test.csv": table(28, known, 280), "cost.py": metric };
  const run = await shortRun(files, "train.csv", "--target", "y", "--test", "test.csv", "--metric", "cost.py");
  expect(run.all).toMatch(/with the weights that it gives the rows.*backtested/s);
  await expectSameInNotebook(run, 28);
});

test("related tables, under the user's metric, are retrained and served", async () => {
  const order = (i, draw) => ({ customer: `C${i % 320}`, amount: (((i % 320) % 17) + draw("a")).toFixed(2) });
  const row = (i, draw) => ({ customer: `C${i}`, age: (20 + 40 * draw("age")).toFixed(1), y: (i % 17) + draw("y") });
  const metric = `GREATER_IS_BETTER = False
def score(y_true, y_pred, rows):
    return (abs(y_true - y_pred) * (1 + (rows["age"] > 40))).mean()`;
  const files = { "train.csv": table(300, row), "test.csv": table(20, row, 300), "orders.csv": table(960, order) };
  const flags = ["--target", "y", "--test", "test.csv", "--join", "orders.csv", "--metric", "cost.py"];
  const run = await shortRun({ ...files, "cost.py": metric }, "train.csv", ...flags);
  expect(run.report).toMatch(/cost.py, lower is better.*Summed up orders by &quot;customer&quot;/s);
  await expectSameInNotebook(run, 20);
  expect(await served(run, TEST)).toEqual([{ prediction: near(submitted(run, "y")) }]);
});

test("lists under map@2 are retrained, and served as a frame, as columns and as one row", async () => {
  const [cuisines, foods] = [
    ["thai", "greek", "french"],
    ["lime", "feta", "butter", "salt", "oil", "rice"],
  ];
  const recipes = Array.from({ length: 220 }, (_, id) => ({
    id,
    foods: [foods[id % 7 ? id % 3 : 3], foods[3 + (id % 2)], `herb ${id % 23}`].slice(0, 2 + (id % 5 ? 1 : 0)),
    cuisine: cuisines[id % 3],
  }));
  const test = recipes.slice(200).map(({ id, foods }) => ({ id, foods }));
  const files = { "train.json": JSON.stringify(recipes.slice(0, 200)), "test.json": JSON.stringify(test) };
  const run = await shortRun(files, "train.json", "--target", "cuisine", "--test", "test.json", "--metric", "map@2");
  await expectSameInNotebook(run, 20);
  const columns = { foods: test.map(({ foods }) => foods) };
  const inputs = [test, columns, test[1], { foods: test[1].foods }].map((rows) => JSON.stringify(rows));
  const [frame, byColumn, ...single] = await served(run, ...inputs);
  expect(byColumn).toEqual(frame);
  for (const { probability_thai } of single) expect(probability_thai).toEqual(near([frame.probability_thai[1]]));
});

test("one class over columns is retrained to the same columns", async () => {
  const row = (id, draw) => {
    const kind = Math.floor(2 * draw("a") + draw("x"));
    return { id, a: draw("a").toFixed(3), dent: +(kind === 0), rust: +(kind === 1), crack: +(kind === 2) };
  };
  const flags = ["dent", "rust", "crack"].flatMap((name) => ["--target", name]);
  const files = { "train.csv": table(300, row), "test.csv": table(20, row, 300) };
  const run = await shortRun(files, "train.csv", ...flags, "--test", "test.csv", "--metric", "log_loss");
  expect(run.report).toContain("Predict which of dent, rust, crack from train.csv · log_loss");
  await expectSameInNotebook(run, 20);
});
