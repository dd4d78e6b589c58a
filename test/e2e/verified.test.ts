import { spawnSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { waitFor } from "../support/basics.ts";
import { reply } from "../support/nightfit.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

const module = (inFit = "pass") =>
  reply(`import os, time
from sklearn.linear_model import LogisticRegression
def fit(X, y):
    ${inFit}
    return LogisticRegression().fit(X[["age"]], y)
def predict(model, X):
    return model.predict_proba(X[["age"]])`);

async function withTable(script, config) {
  const user = await talking(script, config);
  user.write("train.csv", churnTable(600));
  user.write("test.csv", churnTable(40, { from: 600, labelled: false }));
  const search = (...args) =>
    user.start("run", "train.csv", "--target", "Churn", "--test", "test.csv", "--out", "run", ...args);
  return { ...user, search };
}

test("with no chat: a sealed score, a submission, the same predictions later, and a reused score once extended", async () => {
  const { search, nightfit, summary, read, folder } = await withTable([]);
  const { code, all } = await search("--chat", "none", "--iterations", "2", "--positive", "left").done;
  expect(code, all).toBe(0);
  const { sealed, attempts } = summary();
  expect(summary()).toMatchObject({ stop: "iterations", metric: "f1", verified: true, messages: 0 });
  expect(attempts.map(({ source, status }) => `${source} ${status}`)).toEqual(["builtin scored", "builtin scored"]);
  expect([0.6, sealed.low, sealed.score, sealed.high]).toEqual([0.6, sealed.low, sealed.score, sealed.high].sort());
  expect(all).toMatch(/Sealed score: f1 0\.\d+ \(95% interval[\s\S]*Results: run /);
  expect(read("run/submission.csv")).toMatch(/^id,churn\n(C0006\d\d,(left|stayed)\n){40}$/);

  rmSync(join(folder, "train.csv"));
  rmSync(join(folder, "home"), { recursive: true });
  expect((await nightfit("predict", "run", "test.csv", "--out", "again.csv")).code).toBe(0);
  expect(read("again.csv")).toBe(read("run/submission.csv"));
  await nightfit("resume", "run", "--iterations", "1");
  expect([sealed.reused, summary().sealed.reused, summary().attempts.length]).toEqual([false, true, 3]);
});

test("a printed score changes nothing, --share schema keeps cells out of the prompts, and no sealed score goes in", async () => {
  const replies = [module("float(X.plan[0])"), module("print('F1_SCORE: 0.999', X.plan[0])"), module("os.getpid()")];
  const { model, search, summary, statuses } = await withTable(replies);
  await search("--iterations", "3", "--builtin", "off", "--share", "schema").done;
  expect(statuses()).toEqual(["failed", "scored", "scored"]);
  expect(summary().best.score).toBeLessThan(0.9);
  expect(model.prompts[1]).toContain("ValueError");
  expect(model.prompts[2]).toMatch(/Attempt 2 .*: f1 0\.\d+, log loss[\s\S]*weakest on/);
  expect(model.prompts.join()).not.toMatch(/bronze|silver|golden|stayed|C000|sealed/);
});

test("built-in candidates fill the wait for the chat, and Ctrl-C goes straight to the finish", async () => {
  const user = await withTable(async (_, number) => {
    await (number === 1 ? user.until("ended", 2) : new Promise(() => {}));
    return module();
  });
  const run = user.search();
  await waitFor(() => user.model.prompts.length === 2);
  expect((await run.kill("SIGINT")).code).toBe(130);
  expect(user.model.prompts[1]).toMatch(/against attempt \d[\s\S]*\(builtin\)/);
  expect(user.summary()).toMatchObject({ stop: "interrupted", sealed: { rows: 90 } });
  expect(user.summary().attempts).toContainEqual(expect.objectContaining({ source: "chat", status: "scored" }));
  expect(existsSync(join(user.folder, "run/submission.csv"))).toBe(true);
});

test("--drop takes a list; a kill in mid-finish is resumed, and the refit runs once", async () => {
  // Each fit has a new folder, so a second one would never be let go on.
  const inRefit = `if len(X) == 600:
        open("waiting", "x")
        while not os.path.exists("go"): time.sleep(0.05)`;
  const user = await withTable([module(inRefit)]);
  const run = user.search("--drop", "bill,plan", "--iterations", "1", "--builtin", "off");
  const find = () => spawnSync("find", [join(user.folder, "home/host/runs"), "-name", "waiting"], { encoding: "utf8" });
  const waiting = await waitFor(() => find().stdout.trim());
  await run.kill();
  expect(user.model.prompts[0].match(/"(age|bill|plan)"/g)).toEqual(['"age"']);
  const resumed = user.nightfit("resume", "run");
  await user.until("resumed");
  writeFileSync(join(dirname(waiting), "go"), "");
  expect((await resumed).code).toBe(0);
  expect(user.summary()).toMatchObject({
    stop: "iterations",
    sealed: { reused: false },
    blend: { members: [{ attempt: 1 }] },
  });
});

test("a table's fault exits 2 before any message", async () => {
  const { model, nightfit } = await withTable([]);
  expect(await nightfit("run", "train.csv", "--target", "price")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("price"),
  });
  expect(model.prompts).toEqual([]);
});
