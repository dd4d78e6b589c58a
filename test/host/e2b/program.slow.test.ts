import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { asking, cell } from "../../ask/support.ts";
import { scratch, waitFor } from "../../support/basics.ts";
import { startE2b } from "../../support/e2b/server.ts";
import { gated } from "../../support/gate.ts";
import { scoring } from "../../support/nightfit.ts";
import { talking } from "../../support/talk.ts";

const CHART = "import matplotlib.pyplot as plt\nplt.plot([1, int(open('data/a.csv').read())])\nplt.show()";
let e2b = null;
let config = null;

beforeEach(async () => {
  e2b = await startE2b(scratch());
  config = { host: "cloud", hosts: { cloud: e2b.config } };
});
afterEach(() => e2b.stop());

const endings = () => e2b.made.map(({ ended }) => ended);
const reaches = ({ done }, point) => Promise.race([point, done.then(({ all }) => Promise.reject(new Error(all)))]);
const isPng = (folder, path) => readFileSync(join(folder, path)).subarray(1, 4).toString() === "PNG";

test("a run shows its output live, goes on in the same sandbox after a kill, and ends it", async () => {
  const gate = gated(scratch());
  const { folder, write, read, goal, nightfit, statuses } = await talking([gate.reply, scoring(0.6, CHART)], config);
  write("a.csv", "42");
  const run = goal("a.csv", "--iterations", "2");
  await reaches(run, gate.started());
  await waitFor(() => read("run/attempts/001/output.txt") === "before\n");
  await run.kill();
  e2b.pass(14 * 60_000);
  gate.open();
  const { code, all } = await nightfit("resume", "run");
  expect(code, all).toBe(0);
  expect(all).toContain(`Going on in the E2B sandbox ${e2b.made[0].sandboxID}`);
  expect([statuses(), gate.pids().length, endings()]).toEqual([["scored", "scored"], 1, ["killed"]]);
  expect(isPng(folder, "run/attempts/002/figure-1.png")).toBe(true);
  expect(all + read("run/journal.jsonl") + read("run/log.jsonl")).not.toContain(process.env.E2B_API_KEY);
});

test("the timeout ends a killed controller's sandbox, and Ctrl-C ends the one that a resume starts", async () => {
  const gate = gated(scratch());
  const { goal, start } = await talking([gate.reply], config);
  const run = goal("--iterations", "1");
  await reaches(run, gate.started());
  await run.kill();
  e2b.pass(15 * 60_000);
  expect(endings()).toEqual(["timeout"]);
  const resumed = start("resume", "run");
  await reaches(resumed, gate.started(2));
  expect((await resumed.kill("SIGINT")).code).toBe(130);
  expect(endings()).toEqual(["timeout", "killed"]);
});

test("doctor, and a run that fails its checks, leave no sandbox", async () => {
  const { model, goal, nightfit } = await talking([], config);
  const { code, all } = await nightfit("doctor", "--chat", "none");
  expect(code, all).toBe(0);
  model.stop();
  expect((await goal().done).code).toBe(2);
  expect(endings()).toEqual(["killed", "killed"]);
});

test("a conversation keeps its variables, brings its chart home, and ends its sandbox", async () => {
  const { ask, write, folder, model } = await asking([cell(`x = 6\n${CHART}`), cell("x * 7"), "It is 42."], config);
  write("a.csv", "42");
  const { code, stdout, stderr } = await ask("How much?", "--data", "a.csv").done;
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "It is 42.\n" });
  expect(model.prompts[2]).toMatch(/Step 2 gave:\s+```text\n42\n/);
  expect([isPng(folder, "run/charts/001-1.png"), endings()]).toEqual([true, ["killed"]]);
});
