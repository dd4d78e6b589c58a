import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shop, table, unlabelled } from "../problem/related/shop.ts";
import { PYTHON } from "../support/basics.ts";
import { reply } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";

const script = reply(`PARALLEL = True
def spent(X, context):
    orders = context.tables["orders"]
    assert "orders.key" not in context.roles and "y" not in orders
    sums = X["orders.key"].map(orders.groupby("orders.key")["amount"].sum()).fillna(0)
    assert (sums == X["orders.amount sum"]).all()
    return sums + X["stores.size"]
def fit(X, y, context):
    return spent(X, context).mean()
def predict(model, X, context):
    return (spent(X, context) / (spent(X, context) + model)).to_numpy()`);

test("a script gets the tables as its rows knew them, and the model takes newer ones", async () => {
  const { customers, orders, stores } = shop(200);
  const { nightfit, model, write, read, statuses, folder } = await talking([script]);
  const rows = unlabelled(customers.slice(160));
  const moved = (some) => some.map((row) => ({ ...row, customer_id: row.customer_id + 5000 }));
  const files = { train: customers.slice(0, 160), test: rows, orders, stores, new: moved(rows), export: moved(orders) };
  for (const [name, some] of Object.entries(files)) write(`${name}.csv`, table(some));
  const run = await nightfit(
    ...["run", "train.csv", "--target", "y", "--test", "test.csv", "--join", "orders.csv", "--join", "stores.csv"],
    ...["--metric", "log_loss", "--iterations", "1", "--builtin", "off", "--out", "run"],
  );
  expect([run.code, statuses()], run.all).toEqual([0, ["scored"]]);
  expect(model.prompts[0]).toMatch(/context\.tables[\s\S]*"orders\.before"/);
  expect(read("run/model/requirements.txt")).toContain("duckdb==");

  rmSync(join(folder, "orders.csv"));
  const chances = (path) =>
    read(path)
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => Number(line.split(",").at(-1)).toFixed(9));
  const submitted = chances("run/submission.csv");
  expect(new Set(submitted).size).toBeGreaterThan(20);
  const again = await nightfit("predict", "run", "new.csv", "--join", "export.csv", "--out", "again.csv");
  expect(again.code, again.all).toBe(0);
  expect(chances("again.csv")).toEqual(submitted);
  for (const args of [["test.csv"], ["new.csv", "--join", "export.csv"]]) {
    execFileSync(PYTHON, ["run/model/predict.py", args[0], "alone.csv", ...args.slice(1)], { cwd: folder });
    expect(chances("alone.csv")).toEqual(submitted);
  }
});
