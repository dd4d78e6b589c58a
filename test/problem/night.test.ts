import { expect, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { reply } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";
import { makeCase, writeCase } from "./cases.ts";

const forest = (trees) =>
  reply(`from sklearn.ensemble import ExtraTreesClassifier
def numbers(X):
    assert list(X) == ["age", "income", "spend"]
    return X
def fit(X, y, context):
    assert len(set(context.groups)) * 10 == len(y)
    return ExtraTreesClassifier(${trees}, random_state=0).fit(numbers(X), y)
def predict(model, X):
    return model.predict_proba(numbers(X))`);

test("a night on customers with a leak scores new customers, says why, and keeps that when resumed", async () => {
  const { train } = makeCase("a label that belongs to the customer", 2);
  const { data } = writeCase({ train: train.map((row) => ({ ...row, refund: row.y ? 20 : "" })) }, scratch());
  const { nightfit, model, summary, statuses, read } = await talking([forest(10), forest(11)]);
  const flags = ["--target", "y", "--metric", "accuracy", "--builtin", "off", "--iterations", "1", "--seed", "7"];
  const { code, all } = await nightfit("run", data, "--out", "run", ...flags);
  expect(code, all).toBe(0);
  const { split, sealed } = summary();
  expect(split).toEqual({ kind: "group", columns: ["customer_id"], why: expect.stringContaining("on new values of") });
  expect(sealed.score).toBeLessThan(0.8);
  expect(all).toMatch(/Split by group \("customer_id"\)[\s\S]*Left out "refund"[\s\S]*#1 /);
  for (const text of [model.prompts[0], read("run/report.html"), read("run/notebook.ipynb")]) {
    expect(text).toMatch(/Split by group.*so scores are for new groups: a quick model/);
  }

  await nightfit("resume", "run", "--iterations", "1");
  expect([summary().split, statuses()]).toEqual([split, ["scored", "scored"]]);
});
