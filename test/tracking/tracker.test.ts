import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { UserFault } from "../../src/faults.ts";
import { attemptFiles } from "../../src/run-folder.ts";
import { checkMlflow } from "../../src/tracking/check.ts";
import { PYTHON, scratch, waitFor } from "../support/basics.ts";
import { readMlflow, startMlflow } from "../support/mlflow.ts";
import { makeNight, startProxy } from "./night.ts";

const { signal } = new AbortController();
const PAGE = "<html><body>Please sign in</body></html>";

const store = scratch();
let mlflow: Awaited<ReturnType<typeof startMlflow>>;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let folder: string;
let night: ReturnType<typeof makeNight>;
beforeAll(async () => {
  mlflow = await startMlflow(store, { options: ["--enable-workspaces"] });
}, 600_000);
afterAll(() => mlflow?.stop());
beforeEach(async () => {
  proxy = await startProxy(mlflow.url);
  folder = scratch();
  night = makeNight(folder);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await proxy.stop();
});

const runs = () => mlflow.runs(night.experiment);
const arrived = (count) => waitFor(async () => (await runs())[0]?.tags["nightfit.attempts"] === String(count));
const drain = async (url = proxy.url) => expect(await night.track({ url }).close(signal)).toEqual({ missing: 0 });

async function expectExactlyOnce() {
  const [parent, ...children] = await runs();
  const { attempts } = night.state;
  expect(children.map(({ attempt, status, metrics, parent }) => [attempt, status, metrics.f1, parent])).toEqual(
    attempts.map(({ id, outcome }) => [id, outcome.score ? "FINISHED" : "FAILED", outcome.score, parent.id]),
  );
  for (const { id, attempt } of children) {
    expect(await mlflow.artifact(id, "script.py")).toBe(`print(${attempt})`);
    expect(await mlflow.history(id, "seconds")).toHaveLength(1);
  }
  expect(await mlflow.history(parent.id, "attempt_f1")).toEqual(
    attempts.filter(({ outcome }) => outcome.score).map(({ id, outcome }) => ({ step: id, value: outcome.score })),
  );
  return parent;
}

test("a night arrives as it goes, with its params, scores, usage and files", async () => {
  night = makeNight(folder, { data: { remote: "/mnt/sounds" } });
  const tracker = night.track({ url: mlflow.url });
  const usage = { input: 900, cached: 600, output: 80, usd: 0.004 };
  night.state.turns.push({ id: 1, chat: "api", reply: { usage, reading: { kind: "script" } } });
  const files = { "output.txt": "", "図 1?.png": "chart", "oof.bin": "x", "big.pkl": Buffer.alloc(11 * 2 ** 20) };
  const params = { "max depth/../(%)": 3, layers: [1, 2], long: `x${"🌙".repeat(9000)}` };
  night.add(0.7, { source: "chat", turn: 1, idea: `xy${"🌙".repeat(99)}\0`.slice(1), params, files });
  symlinkSync(join(attemptFiles(folder, 1).folder, "script.py"), join(attemptFiles(folder, 1).folder, "link.txt"));
  tracker.changed();
  await arrived(1);
  expect((await runs())[0].status).toBe("RUNNING");
  night.add(null);
  night.add(0.6);
  night.finish();
  mkdirSync(join(folder, "model/fold 1"), { recursive: true });
  writeFileSync(join(folder, "model/fold 1/weights.txt"), "saved");
  expect(await tracker.close(signal)).toEqual({ missing: 0 });

  const parent = await expectExactlyOnce();
  expect(await mlflow.artifact(parent.id, "model/fold 1/weights.txt")).toBe("saved");
  const { inputs } = (await mlflow.api(`runs/get?run_id=${parent.id}`)).run;
  expect(inputs.dataset_inputs).toMatchObject([{ dataset: { name: "sounds", source: '{"uri":"/mnt/sounds"}' } }]);
  const [, first, second] = await runs();
  expect(parent).toMatchObject({
    name: expect.stringMatching(/^titanic · Predict Survived · 1[45] Nov/),
    status: "FINISHED",
    params: { goal: "Predict Survived", metric: "f1" },
    metrics: { f1: 0.7, cost_usd: 0.004 },
    tags: { scoring: "self-reported", stop: "iterations" },
  });
  expect(first).toMatchObject({
    params: { source: "chat", chat: "api", "hp.max_depth_..____": "3", "hp.layers": "[1,2]" },
    metrics: { f1: 0.7, seconds: 0.5, input_tokens: 900, cached_tokens: 600, output_tokens: 80, cost_usd: 0.004 },
    tags: { scoring: "self-reported", status: "scored" },
  });
  expect(second).toMatchObject({ name: "002 idea 2", tags: { status: "failed", reason: "It crashed." } });
  const listed = await mlflow.api(`artifacts/list?run_id=${first.id}`);
  expect(listed.files.map((file) => file.path).sort()).toEqual(["output.txt", "script.py", "図 1?.png"]);
  expect((await mlflow.history(parent.id, "best_f1")).map((point) => point.value)).toEqual([0.7, 0.7, 0.7]);
  expect(await mlflow.artifact(parent.id, "submission.csv")).toBe("id,y\n1,0\n");
  const { experiment_id } = await mlflow.experiment(night.experiment);
  expect(night.links).toEqual([
    expect.stringContaining(`${mlflow.url}/#/experiments/${experiment_id}/runs?viewStateShareKey=`),
  ]);
  expect(night.notices).toEqual([]);
});

test("a metric and several targets get names that MLflow takes", async () => {
  const problem = {
    metric: "map@3",
    target: "a",
    targets: ["a", "b"],
    weight: "w",
    split: { kind: "forecast", columns: [] },
  };
  night = makeNight(folder, { mode: "verified", ...problem, joins: [{ file: "/home/me/stores.csv" }] });
  night.add(0.9);
  night.finish({ score: 0.4, low: 0.3, high: 0.5, rows: 40, reused: false });
  await drain();
  expect(await runs()).toMatchObject([
    {
      params: { metric: "map@3", targets: '["a","b"]', weight: "w", split: "forecast", joins: "stores.csv" },
      metrics: { best_map_at_3: 0.9, sealed_map_at_3: 0.4 },
    },
    { metrics: { map_at_3: 0.9 } },
  ]);
});

test("a verified night that is extended runs again, and keeps each sealed score", async () => {
  night = makeNight(folder, { mode: "verified", metric: "rmse", target: "price", sealed: 0.2 });
  night.add(0.9);
  night.add(0.3);
  night.finish({ score: 0.4, low: 0.3, high: 0.5, rows: 40, reused: false });
  await drain();
  await drain();
  night.state.delivery = undefined;
  const tracker = night.track({ url: mlflow.url });
  await waitFor(async () => (await runs())[0].status === "RUNNING");
  night.add(0.5);
  night.finish({ score: 0.35, low: 0.3, high: 0.5, rows: 40, reused: true });
  tracker.changed();
  await waitFor(async () => (await runs())[0].status === "FINISHED");
  writeFileSync(join(folder, "summary.json"), "written late");
  await tracker.close(signal);

  const [parent, ...children] = await runs();
  const values = async (key) => (await mlflow.history(parent.id, key)).map((point) => point.value);
  expect(children.map((child) => child.tags.scoring)).toEqual(["verified", "verified", "verified"]);
  expect(await values("best_rmse")).toEqual([0.9, 0.3, 0.3]);
  expect(await values("sealed_rmse")).toEqual([0.4, 0.35]);
  expect(parent.tags.sealed_reused).toBe("true");
  expect(await mlflow.artifact(parent.id, "summary.json")).toBe("written late");
});

test("a night with no model has failed and says why, and a description that the user has edited stays", async () => {
  night.add(null, { idea: "x" });
  night.state.attempts[0].outcome.reason = "It crashed: ![x](http://127.0.0.1/x)";
  night.finish();
  night.state.delivery.files = [];
  await drain();
  const [parent] = await runs();
  expect(parent.status).toBe("FAILED");
  expect(parent.tags["mlflow.note.content"]).toMatch(/^There is no model[\s\S]*crashed: !\\\[x[\s\S]*nightfit resume/);
  await mlflow.api("runs/set-tag", { run_id: parent.id, key: "mlflow.note.content", value: "mine" });
  night.finish();
  await drain();
  expect((await runs())[0]).toMatchObject({ status: "FINISHED", tags: { "mlflow.note.content": "mine" } });
});

test("where the view cannot be saved, the link still filters and sorts", async () => {
  proxy.rule = (call, forward) => (call.url.includes("experiment-tag") ? { status: 403, body: "No" } : forward());
  night.add(0.5);
  await drain();
  const query = new URLSearchParams(night.links[0].split("?")[1]);
  const { experiment_id } = await mlflow.experiment(night.experiment);
  const { runs } = await mlflow.api("runs/search", {
    experiment_ids: [experiment_id],
    filter: query.get("searchFilter"),
  });
  expect([query.get("orderByKey"), query.get("orderByAsc")]).toEqual(["metrics.`f1`", "false"]);
  expect(runs.map(({ info }) => info.run_name)).toEqual(["001 (0.5000) idea 1", expect.stringMatching(/^titanic/)]);
});

test("an attempt that still runs is left for later, and a stopped night is not left running", async () => {
  night.add(0.5);
  night.add(0.6, { outcome: undefined });
  await drain();
  expect((await runs()).map((run) => run.status)).toEqual(["KILLED", "FINISHED"]);
});

test("a kill after any call, before its answer, loses nothing and doubles nothing", async () => {
  const fill = () => {
    night = makeNight(folder);
    night.add(0.5);
    night.finish();
  };
  fill();
  await drain();
  const total = proxy.calls.length;
  for (let fatal = 1; fatal <= total; fatal++) {
    fill();
    const kill = new AbortController();
    let calls = 0;
    proxy.rule = async (_call, forward) => {
      const number = ++calls;
      const answer = number <= fatal ? await forward() : undefined;
      if (number < fatal) return answer;
      if (number === fatal) kill.abort();
    };
    await night.track({ url: proxy.url }).close(kill.signal);
    expect(kill.signal.aborted).toBe(true);
    await drain(mlflow.url);
    expect((await expectExactlyOnce()).status).toBe("FINISHED");
  }
}, 600_000);

test("a create that the server carries out late leaves no second run", async () => {
  night.add(0.5);
  let late: (() => Promise<unknown>) | undefined;
  proxy.rule = async (call, forward) => {
    if (late || !call.body.includes("mlflow.parentRunId")) return forward();
    late = forward;
  };
  const tracker = night.track({ url: proxy.url });
  await arrived(1);
  await late();
  expect(await runs()).toHaveLength(3);
  await tracker.close(signal);
  await expectExactlyOnce();
});

test.each([200, 502])("a web page with status %i is waited out, and told once", async (status) => {
  const tracker = night.track({ url: proxy.url });
  await arrived(0);
  proxy.rule = () => ({ status, body: PAGE });
  night.add(0.5);
  night.add(null);
  tracker.changed();
  await waitFor(() => night.notices.length);
  proxy.rule = (_call, forward) => forward();
  await arrived(2);
  await tracker.close(signal);
  await expectExactlyOnce();
  expect(night.notices).toEqual([expect.stringContaining("a web page"), expect.stringContaining("answers again")]);
});

test("a deleted experiment is restored", async () => {
  night.add(0.5);
  const tracker = night.track({ url: mlflow.url });
  await arrived(1);
  await mlflow.api("experiments/delete", { experiment_id: (await mlflow.experiment(night.experiment)).experiment_id });
  night.add(0.6);
  expect(await tracker.close(signal)).toEqual({ missing: 0 });
  await expectExactlyOnce();
});

test("close gives up on a stopped server and counts the gap, which a resume fills", async () => {
  night.add(0.5);
  const tracker = night.track({ url: proxy.url });
  await arrived(1);
  await proxy.stop();
  night.add(0.6);
  night.add(null);
  expect(await tracker.close(signal)).toEqual({ missing: 2 });
  await drain(mlflow.url);
  await expectExactlyOnce();
});

test("close ends at its signal on a server that never answers", async () => {
  night.add(0.5);
  const deadline = new AbortController();
  proxy.rule = () => new Promise(() => deadline.abort());
  expect(await night.track({ url: proxy.url }).close(deadline.signal)).toEqual({ missing: 1 });
});

test("an attempt costs four calls, and a resume does not read the night back", async () => {
  const count = async (attempts) => {
    for (let index = 0; index < attempts; index++) night.add(0.5);
    proxy.calls.length = 0;
    await drain();
    return proxy.calls.length;
  };
  await count(1);
  const one = await count(1);
  expect(await count(22)).toBe(one + 21 * 4 + 1);
  let most = 0;
  proxy.rule = async (_call, forward) => {
    const answer = await forward();
    most = Math.max(most, JSON.parse(answer.body || "{}").runs?.length ?? 0);
    return answer;
  };
  expect(await count(1)).toBe(one);
  expect(most).toBe(1);
});

test("files reach a store that is not proxied", async () => {
  // A server with workspaces takes no artifact_location over REST.
  await mlflow.api("experiments/create", { name: night.experiment });
  const update = "UPDATE experiments SET artifact_location = ? WHERE name = ?";
  const code = `import sqlite3, sys; sqlite3.connect("mlflow.db", isolation_level=None).execute("${update}", sys.argv[1:])`;
  execFileSync(PYTHON, ["-c", code, scratch(), night.experiment], { cwd: store });
  night.add(0.5, { files: { "output.txt": "" } });
  await drain();
  await expectExactlyOnce();
  expect(night.notices).toEqual([]);
});

test("a file that MLflow refuses is left out and named", async () => {
  night.add(0.5, { files: { "fold #1.png": "chart" } });
  await drain();
  await expectExactlyOnce();
  expect((await runs())[1].tags.files_left_out).toBe("fold #1.png");
});

test("a broken artifact store does not hold up the scores", async () => {
  proxy.rule = (call, forward) => (call.method === "PUT" ? { status: 500, body: "No bucket" } : forward());
  night.add(0.5);
  night.add(0.6);
  await drain();
  expect((await runs()).slice(1).map((run) => [run.metrics.f1, run.tags.files_left_out])).toEqual([
    [0.5, "script.py"],
    [0.6, "script.py"],
  ]);
  expect(night.notices.filter((text) => text.includes("does not take some files"))).toHaveLength(1);
});

test("credentials in the address are sent, and never shown", async () => {
  let refusals = 2;
  proxy.rule = (_call, forward) => (refusals-- > 0 ? { status: 401, body: "Who are you?" } : forward());
  await drain(proxy.url.replace("//", "//me:plant%40ed@"));
  expect(new Set(proxy.calls.map((call) => call.headers.authorization))).toEqual(
    new Set([`Basic ${btoa("me:plant@ed")}`]),
  );
  expect(night.notices[0]).toContain("401");
  expect(night.links).toHaveLength(1);
  expect(JSON.stringify([night.notices, night.links, await runs()])).not.toContain("plant");
});

test("a night goes to MLFLOW_WORKSPACE, and stays there when it is resumed without the variable", async () => {
  vi.stubEnv("MLFLOW_WORKSPACE", " team-a ");
  await expect(checkMlflow(mlflow.url, night.experiment, signal)).rejects.toThrow(/Set MLFLOW_WORKSPACE/);
  const headers = { "content-type": "application/json" };
  await fetch(`${mlflow.url}/api/3.0/mlflow/workspaces`, { method: "POST", headers, body: '{"name": "team-a"}' });
  night.add(0.7);
  await drain(mlflow.url);
  vi.unstubAllEnvs();
  night.add(0.8);
  await drain(mlflow.url);
  const team = readMlflow(mlflow.url, "team-a");
  const [, ...children] = await team.runs(night.experiment);
  expect(await Promise.all(children.map(({ id }) => team.artifact(id, "script.py")))).toEqual(["print(1)", "print(2)"]);
  expect(await runs()).toEqual([]);
  expect(night.links.at(-1)).toMatch(/\/runs\?.*&workspace=team-a$/);
});

describe("checkMlflow", () => {
  const check = (url = proxy.url) => checkMlflow(url, night.experiment, signal);

  test("writes a file and leaves no run", async () => {
    expect(await check()).toContain("/#/experiments/");
    expect(proxy.calls.filter((call) => call.method === "PUT")).toHaveLength(1);
    expect(await runs()).toEqual([]);
  });

  test.each([
    [{ MLFLOW_TRACKING_TOKEN: "t" }, "Bearer t"],
    [{ MLFLOW_TRACKING_USERNAME: "u", MLFLOW_TRACKING_PASSWORD: "p", MLFLOW_TRACKING_TOKEN: "t" }, "Basic dTpw"],
  ])("signs in with %j", async (variables, header) => {
    proxy.rule = (call, forward) => (call.headers.authorization === header ? forward() : { status: 401, body: "No" });
    await expect(check()).rejects.toThrow(/MLFLOW_TRACKING_TOKEN/);
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    await expect(check()).resolves.toContain(proxy.url);
  });

  test("names the fix for each failure", async () => {
    await expect(check("localhost:5000")).rejects.toThrow(/must start with http/);
    await expect(check(`${mlflow.url}/experiments`)).rejects.toThrow(/tracking server itself/);
    proxy.rule = (call, forward) => (call.method === "PUT" ? { status: 500, body: "No bucket" } : forward());
    await expect(check()).rejects.toThrow(/--artifacts-destination/);
    proxy.rule = () => ({ status: 403, body: "Invalid Host header - possible DNS rebinding attack detected" });
    await expect(check()).rejects.toThrow(/--allowed-hosts/);
    await proxy.stop();
    await expect(check()).rejects.toThrow(/Start the server/);
    await expect(check()).rejects.toBeInstanceOf(UserFault);
  });
});
