import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/basics.ts";
import { reply } from "../support/nightfit.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

/** It needs no library, so that it starts at once. */
const rule = (column) => `def fit(X, y):
    return X["${column}"].median()
def predict(model, X):
    return 0.5 + (X["${column}"] - model) / 250`;

test("a notebook is adapted, repaired and beaten; the next night goes on from that one; and they are compared", async () => {
  const user = await talking([reply(rule("nothing")), reply(rule("bill")), reply(rule("age")), reply(rule("bill"))]);
  const summary = (name) => JSON.parse(user.read(`runs/${name}/summary.json`));
  async function succeeds(...args) {
    const { code, all } = await user.nightfit(...args);
    expect(code, all).toBe(0);
    return all;
  }
  const source = 'table = pd.read_sql(query, "mysql://me:hunter2@db")\nmodel.fit(table[["bill"]], table.churn)';
  user.write("mine.ipynb", JSON.stringify({ cells: [{ cell_type: "code", source, outputs: [{ text: "Alice" }] }] }));
  user.write("train.csv", churnTable(600));
  const task = ["train.csv", "--target", "churn", "--metric", "roc_auc", "--builtin", "off"];

  expect(await user.nightfit("run", ...task, "--from", "mine.ipynb", "--chat", "none")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/does not define fit\(X, y\)[\s\S]*--chat/),
  });
  await succeeds("run", ...task, "--from", "mine.ipynb", "--iterations", "3", "--out", "runs/one");
  expect(user.model.prompts[0]).toMatch(/adapt the user's own[\s\S]*me:\[secret\]@db/);
  expect(user.model.prompts.join() + user.read("runs/one/journal.jsonl")).not.toMatch(/hunter2|Alice/);
  const { baseline, sealed } = summary("one");
  expect(baseline).toMatchObject({ attempt: 2, on: "sealed", rows: 90, model: sealed.score, verdict: "gain" });
  expect(baseline.baseline).toBeCloseTo(0.5, 0);

  user.write("weak.py", rule("bill"));
  await succeeds("run", ...task, "--from", "weak.py", "--chat", "none", "--out", "runs/weak");
  const compared = await succeeds("compare", "weak", "one");
  expect(compared).toMatch(/On 90 rows that both runs sealed[\s\S]*runs\/one is better, beyond the noise/);
  for (const score of [baseline.baseline, sealed.score]) expect(compared).toContain(score.toFixed(4));

  user.write("train.csv", churnTable(660));
  const grown = await succeeds("run", "--from", "one", "--builtin", "off", "--iterations", "1", "--out", "runs/two");
  expect(grown).toContain("Found 600 rows of the 600 in runs/one, and 60 new rows");
  expect(user.model.prompts[3]).toMatch(/Attempt 1 is what the user had[\s\S]*What the earlier run tried/);
  expect(summary("two")).toMatchObject({
    metric: "roc_auc",
    sealed: { rows: 60, reused: false },
    baseline: { attempt: 1 },
  });
  expect(await user.nightfit("compare", "one", "two")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("no rows"),
  });
  user.write("later.csv", churnTable(800));
  expect(await succeeds("compare", "two", "weak", "later.csv")).toMatch(/On 140 rows[\s\S]*runs\/two is better/);

  rmSync(join(user.folder, "runs/one"), { recursive: true });
  await succeeds("resume", "two");
  mkdirSync(join(user.folder, "runs/broken"));
  user.write("runs/broken/journal.jsonl", "?\n");
  expect((await succeeds("runs")).split("\n").slice(1, -1)).toEqual([
    expect.stringMatching(/^broken .*Unreadable/),
    expect.stringMatching(
      /^two +train.csv → churn +roc_auc +0\.\d+ \(.*1 message +Finished: the iteration limit was reached$/,
    ),
    expect.stringMatching(/^weak /),
  ]);
});

test("a run of format 1 starts a new one, whose score on the same rows is marked as reused", async () => {
  const user = await talking([]);
  execFileSync("tar", ["-xzf", join(ROOT, "test/stored/format-1.tar.gz"), "-C", user.folder]);
  const flags = ["--from", "finished", "--chat", "none", "--builtin", "off", "--iterations", "1", "--out", "run"];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags);
  expect(code, all).toBe(0);
  expect(all).toContain("trained or chose on all of the 23 sealed rows");
  const earlier = JSON.parse(user.read("finished/summary.json"));
  expect(user.summary()).toMatchObject({ sealed: { reused: true }, from: { kind: "run", name: "finished" } });
  expect(user.summary().attempts[0]).toMatchObject({ source: "given", score: expect.closeTo(earlier.best.score, 1) });
  expect((await user.nightfit("compare", "finished", "run")).stdout).toContain("On 23 rows that both runs sealed");
});
