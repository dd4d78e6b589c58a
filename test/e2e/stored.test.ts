// test/stored/format-1.tar.gz holds three run folders as the first release wrote them in /tmp/night, less their
// report.html, and the made-up tables that they ran on. ask-1.tar.gz holds a conversation of that release, killed in
// its second cell. They are never made again: each later release must open them.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, reply, scoring } from "../support/nightfit.ts";

async function unpacked(replies = [], archive = "format-1") {
  const folder = scratch();
  execFileSync("tar", ["-xzf", join(ROOT, `test/stored/${archive}.tar.gz`), "-C", folder]);
  const model = await startModel(replies);
  onTestFinished(model.stop);
  const user = project(folder, { chats: { mine: apiChat(model) } });
  async function succeeds(...args) {
    const { code, all } = await user.nightfit(...args);
    expect(code, all).toBe(0);
  }
  return {
    ...user,
    model,
    succeeds,
    resume: (name, ...args) => succeeds("resume", name, "--config", "config.yaml", ...args),
    summary: (name) => JSON.parse(user.read(`${name}/summary.json`)),
  };
}

test("a finished run of format 1 predicts, reports and can be extended", async () => {
  const user = await unpacked();
  const { sealed, best, blend } = user.summary("finished");
  const submission = user.read("finished/submission.csv");
  await user.succeeds("predict", "finished", "test.csv");
  expect(user.read("predictions.csv")).toBe(submission);

  await user.resume("finished");
  expect(user.summary("finished")).toMatchObject({ sealed, best, blend });
  expect(user.read("finished/report.html")).toContain("0.8800");

  await user.resume("finished", "--iterations", "1");
  expect(user.summary("finished")).toMatchObject({ attempts: { length: 3 }, sealed: { rows: 23, reused: true } });
  await user.succeeds("predict", "finished", "test.csv");
  expect(user.read("predictions.csv")).toBe(user.read("finished/submission.csv"));
  const code =
    "import pandas, predict; print(*predict.Model().predict(pandas.read_csv('../../test.csv'))['prediction'], sep='\\n')";
  const labels = execFileSync(PYTHON, ["-c", code], { cwd: join(user.folder, "finished/model"), encoding: "utf8" });
  expect(labels.match(/\w+/g)).toEqual(user.read("predictions.csv").match(/yes|no/g));
});

test("a run of format 1 that was killed in an attempt goes on to its model", async () => {
  const user = await unpacked();
  await user.resume("killed");
  const { attempts, sealed } = user.summary("killed");
  expect(attempts.map(({ status }) => status)).toEqual(["scored", "scored"]);
  expect(sealed).toMatchObject({ rows: 23, reused: false });
  expect(user.model.prompts).toEqual([]);
  expect(existsSync(join(user.folder, "killed/report.html"))).toBe(true);
  await user.succeeds("predict", "killed", "test.csv");
  expect(user.read("predictions.csv")).toBe(user.read("killed/submission.csv"));
});

test("a run of format 1 in script mode keeps its metric and its best files when it is extended", async () => {
  const user = await unpacked([scoring(0.65)]);
  // Script mode reads the user's data where it lies, so the journal has to name the unpacked table.
  const journal = user.read("script/journal.jsonl");
  user.write("script/journal.jsonl", journal.replace("/tmp/night/train.csv", join(user.folder, "train.csv")));
  await user.resume("script", "--iterations", "1");
  expect(user.summary("script")).toMatchObject({ metric: "f1", best: { attempt: 2, score: 0.7 }, messages: 3 });
  expect(user.read("script/model/script.py")).toContain("0.7");
  expect(user.read("script/submission.csv")).toBe("id,churn\n151,no\n");
  expect(user.read("script/report.html")).toContain("0.6500");
});

test("a conversation of format 1 that was killed in a cell goes on, with its history and its files", async () => {
  const user = await unpacked([reply("print(int(open('total.txt').read()) + 1)"), "It is 42."], "ask-1");
  const { code, stdout, all } = await user.nightfit("resume", "asked", "--config", "config.yaml");
  expect([code, stdout], all).toEqual([0, "It is 42.\n"]);
  expect(JSON.stringify(user.model.requests[0].messages)).toMatch(/six times seven.*total 42.*are lost \(total\)/);
  expect(user.model.prompts[1]).toContain("43");
  // That release kept no checksums, so its notebook may be the user's work and stays.
  const { cells } = JSON.parse(user.read("asked/notebook-2.ipynb"));
  expect(JSON.stringify(cells)).toMatch(/total 42.*43.*It is 42/);
});
