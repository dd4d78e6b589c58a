// One night on a pod, with MLflow there too. All that follows uses what is left of it once the pod is gone.
import { execFile, spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { readJournal } from "../../src/journal/read.ts";
import { findDashboard } from "../../src/tracking/dashboard.ts";
import { sparePort } from "../../src/tracking/port.ts";
import { endServer, SERVER_ENV } from "../../src/tracking/server.ts";
import { startTracker } from "../../src/tracking/tracker.ts";
import { rerun, toolOutputs } from "../ask/support.ts";
import { PYTHON, quiet, ROOT, scratch, waitFor } from "../support/basics.ts";
import { readMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, reply } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";
import { churnTable } from "../support/table.ts";
import { startProxy } from "./night.ts";

const { signal } = new AbortController();
const NAME = "churn model's best";

/** Two of these blend well, and use the same names for different things. */
const module = (idea, columns) =>
  reply(`# idea: ${idea}
import numpy as np
from sklearn.linear_model import LogisticRegression
def matrix(X):
    return np.column_stack([${columns}])
class Fitted:
    def chances(self, X):
        return self.model.predict_proba(matrix(X))
def fit(X, y, context):
    fitted = Fitted()
    fitted.model, fitted.context = LogisticRegression().fit(matrix(X), y), context
    return fitted
def predict(model, X):
    return model.chances(X)
if __name__ == "__main__":
    raise SystemExit("not a program")`);

/** The bill has a currency and a decimal comma, and the dates have the day first. */
const table = (...args) =>
  churnTable(...args)
    .replace("id,", "id,joined,")
    .replace(/^(C(\d+)),([\d.]+),(\d+)\.(\d+),/gm, (_, id, row, age, euros, cents) => {
      return `${id},${1 + (row % 28)}/${1 + (row % 11)}/2024,${age},"${euros},${cents} €", `;
    });

let user: ReturnType<typeof project>;
let folder: string;
let night: { code: number; all: string };
let tunnel: string;
let link: string;
let mlflow: ReturnType<typeof readMlflow>;
let parent: { id: string; tags: Record<string, string> };
let expected: number[];
const stateOf = () => readJournal(folder).state;
const env = () => ({
  ...{ PATH: `${join(ROOT, ".venv/bin")}:${process.env.PATH}`, HOME: scratch(), TMPDIR: scratch() },
  ...{ ...SERVER_ENV, MLFLOW_TRACKING_URI: mlflow.url },
});
const versions = async (name) =>
  (await mlflow.api("model-versions/search")).model_versions.filter((version) => version.name === name);

beforeAll(async () => {
  const sshd = await startSshd(scratch());
  const model = await startModel(async (_prompt, number) => {
    if (number === 1) return module("<img src=x> costs $1 or $2", "X.age / 30, X.bill / 100, X.joined.dt.month / 12");
    tunnel = await waitFor(() => findDashboard(stateOf(), folder, quiet, signal), "the tunnel", 500_000);
    await sshd.stop();
    await sshd.start();
    return module("the plan alone", 'X.plan == "bronze"');
  });
  const stopped = join(scratch(), "stopped");
  const pod = { ...sshd.config, stop: `touch ${stopped}` };
  user = project(scratch(), {
    chat: "api",
    chats: { api: apiChat(model) },
    host: "pod",
    hosts: { pod },
    mlflow: { on: "host" },
  });
  folder = join(user.folder, "run");
  user.write("train.csv", table(400));
  user.write("test.csv", table(30, { from: 400, labelled: false }));
  user.write("sample.csv", "id,churn\nC000400,0.5\n");
  const task = ["train.csv", "--target", "churn", "--positive", "left", "--test", "test.csv", "--sample", "sample.csv"];
  const run = user.start("run", ...task, "--out", "run", "--builtin", "off", "--iterations", "2", "--register", NAME);
  try {
    await waitFor(() => existsSync(stopped) || run.child.exitCode !== null, "the pod's stop", 500_000);
  } finally {
    model.stop();
    await sshd.stop();
  }
  night = await run.done;
  rmSync(sshd.config.workdir, { recursive: true, force: true });
  expect(night.code, night.all).toBe(0);

  vi.stubEnv("NIGHTFIT_HOME", join(user.folder, "home"));
  vi.stubEnv("NIGHTFIT_PYTHON", PYTHON);
  link = await findDashboard(stateOf(), folder, quiet, signal);
  mlflow = readMlflow(new URL(link).origin);
  [parent] = await mlflow.runs("nightfit");
  await user.nightfit("predict", "run", "test.csv");
  expected = user
    .read("predictions.csv")
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => Number(line.split(",")[1]));
}, 600_000);

afterAll(async () => {
  await endServer(join(folder, "mlflow"));
  vi.unstubAllEnvs();
});

const expectSame = (chances) => expect(chances).toEqual(expected.map((chance) => expect.closeTo(chance, 12)));

test("the server on the host had one link, across a dropped connection", () => {
  expect(night.all.match(/http:\S+/g)).toEqual([tunnel]);
});

test("the store came home before the pod stopped, with the report, the notebook and the attempts' files", async () => {
  expect(night.all).toMatch(/pod is stopped[\s\S]*MLflow: nightfit ui run\nMLflow model: models:\/m-\w+\nRegistered: /);
  expect(link).toContain(`${mlflow.url}/#/experiments/${(await mlflow.experiment("nightfit")).experiment_id}/runs?`);
  const runs = await mlflow.runs("nightfit");
  expect(runs.map(({ status }) => status)).toEqual(["FINISHED", "FINISHED", "FINISHED"]);
  expect(await mlflow.artifact(runs[2].id, "script.py")).toContain("the plan alone");
  for (const name of ["report.html", "notebook.ipynb"]) {
    expect(await mlflow.artifact(parent.id, name)).toBe(user.read(`run/${name}`));
  }
  expect(await mlflow.history(parent.id, "sealed_f1")).toEqual([{ step: 1, value: user.summary().sealed.score }]);
  expect(await findDashboard({ wiring: { mlflow: "off" } }, folder, quiet, signal)).toBeUndefined();
});

const CLIENT = `
import json, sys, types, mlflow, pandas as pd
run_id, name = sys.argv[1:]
mine = sys.modules["predict"] = types.ModuleType("predict")
run = mlflow.get_run(run_id)
(given,) = run.inputs.dataset_inputs
(output,) = run.outputs.model_outputs
logged = mlflow.get_logged_model(output.model_id)
models = [mlflow.pyfunc.load_model(uri) for uri in (f"runs:/{run_id}/model", f"models:/{name}/1")]
rows = pd.read_csv("test.csv")
try:
    models[0].predict(rows.drop(columns="age"))
except ValueError as error:
    refusal = str(error)
print(json.dumps({
    "dataset": [given.dataset.name, mlflow.data.get_source(given).uri, json.loads(given.dataset.profile)["num_rows"]],
    "columns": mlflow.types.Schema.from_json(json.dumps(json.loads(given.dataset.schema)["mlflow_colspec"])).input_names(),
    "logged": [str(logged.status), sorted(metric.key for metric in logged.metrics)],
    "answers": [model.predict(rows).to_dict("list") for model in models],
    "refusal": refusal,
    "untouched": sys.modules["predict"] is mine and "contract" not in sys.modules,
}))`;

test("MLflow's client finds the data set, and its model predicts as nightfit does", async () => {
  const { stdout } = await promisify(execFile)(PYTHON, ["-c", CLIENT, parent.id, NAME], {
    cwd: user.folder,
    env: env(),
  });
  const { answers, ...found } = JSON.parse(stdout);
  expect(found).toEqual({
    dataset: ["train.csv", join(user.folder, "train.csv"), 400],
    columns: ["joined", "age", "bill", "plan", "churn"],
    logged: ["READY", ["blend_f1", "f1", "sealed_f1", "sealed_f1_high", "sealed_f1_low"]],
    refusal: expect.stringContaining("age"),
    untouched: true,
  });
  const { members, threshold } = user.summary().blend;
  expect([members.length, expected.length]).toEqual([2, 30]);
  for (const { prediction, probability_left } of answers) {
    expectSame(probability_left);
    expect(prediction).toEqual(expected.map((chance) => (chance >= threshold ? "left" : "stayed")));
  }
});

test("mlflow models serve answers the same, to CSV and to JSON", async () => {
  const port = await sparePort();
  const args = ["models", "serve", "-m", parent.tags.model_uri, "--env-manager", "local", "--port", String(port)];
  const server = spawn(PYTHON, ["-m", "mlflow", ...args], {
    cwd: scratch(),
    env: env(),
    detached: true,
    stdio: "ignore",
  });
  onTestFinished(() => void process.kill(-server.pid, "SIGKILL"));
  const ask = async (type, body) => {
    const init = { method: "POST", headers: { "content-type": type }, body };
    return (await (await fetch(`http://127.0.0.1:${port}/invocations`, init)).json()).predictions;
  };
  await waitFor(() =>
    fetch(`http://127.0.0.1:${port}/ping`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  expectSame((await ask("text/csv", user.read("test.csv"))).map((row) => row.probability_left));

  const [id, joined, age, euros, cents, plan] = user.read("test.csv").split("\n")[1].split(",");
  const row = { id, Joined: joined, age: Number(age), bill: Number.parseFloat(`${euros.slice(1)}.${cents}`), plan };
  for (const body of [{ dataframe_records: [row] }, { inputs: row }, { instances: [row] }]) {
    const [answer] = await ask("application/json", JSON.stringify(body));
    expect(answer.probability_left).toBeCloseTo(expected[0], 12);
  }
});

test("resume registers a finished run under a new name, with the pod gone", async () => {
  const { code, all } = await user.nightfit("resume", "run", "--register", "later");
  expect([code, all]).toEqual([0, expect.stringContaining("Registered: models:/later/1")]);
  const [[first], [second]] = [await versions(NAME), await versions("later")];
  expect(second).toMatchObject({ source: first.source, run_id: parent.id });
  expect(second.description).toContain("Sealed score");
});

/** Tracks the same night as if it had had this finish, through a proxy. */
async function finishAgain(finishes, register, rule) {
  const proxy = await startProxy(mlflow.url);
  const state = stateOf();
  Object.assign(state, { finishes, wiring: { ...state.wiring, register } });
  proxy.rule = rule;
  const options = { experiment: "nightfit", folder, state: () => state, progress: quiet, onLink() {} };
  const tracker = startTracker({ ...options, target: { url: proxy.url } });
  const { missing } = await tracker.close(signal);
  await proxy.stop();
  return { missing, results: tracker.results(), calls: proxy.calls };
}

test("a later finish is a new model and one new version, however many answers are lost", async () => {
  const lost = new Set();
  const losing = async ({ method, url }, forward) => {
    const answer = await forward();
    const isWrite = /logged-models(\/m-\w+)?$|runs\/outputs|registered-models\/create|model-versions\/create/.test(url);
    if (!isWrite || lost.has(method + url)) return answer;
    lost.add(method + url);
  };
  expect((await finishAgain(2, NAME, losing)).missing).toBe(1);
  await finishAgain(2, NAME, losing);
  const again = await finishAgain(2, NAME, losing);
  expect(lost.size).toBe(5);
  expect(again).toMatchObject({ missing: 0, results: [expect.any(String), `Registered: models:/${NAME}/2`] });
  expect(again.calls.filter(({ url }) => url.includes("/models/m-"))).toEqual([]);
  expect(new Set((await versions(NAME)).map(({ source }) => source)).size).toBe(2);
  const { inputs, outputs } = (await mlflow.api(`runs/get?run_id=${parent.id}`)).run;
  expect([(await versions(NAME)).length, inputs.dataset_inputs.length, outputs.model_outputs.length]).toEqual([
    2, 1, 2,
  ]);
});

test("a server without logged models gets the model among the run's files, and a refusal is told", async () => {
  const older = ({ url }, forward) => (url.includes("logged-models") ? { status: 404, body: "<html>" } : forward());
  const closed = (call, forward) =>
    call.url.includes("registered-models") ? { status: 403, body: "No" } : older(call, forward);
  const uri = `MLflow model: runs:/${parent.id}/model-3`;
  expect((await finishAgain(3, "old", closed)).results).toEqual([uri, expect.stringMatching(/not register.*403/)]);
  expect((await finishAgain(3, "old", older)).results).toEqual([uri, "Registered: models:/old/1"]);
  expect(await mlflow.artifact(parent.id, "model-3/data/model.json")).toBe(user.read("run/model/model.json"));
});

test("the notebook retrains the blend, and gets the same submission and the same sealed score", async () => {
  const before = user.read("run/submission.csv");
  rmSync(join(user.folder, "train.csv"));
  const book = await rerun(folder);
  const printed = toolOutputs(book)
    .flatMap(({ text }) => text ?? [])
    .join("");
  expect(printed).toContain("0 of 30 rows differ.");
  expect(printed).toContain(`Sealed f1: ${user.summary().sealed.score.toFixed(4)}`);
  expect(readFileSync(join(folder, "retrained/submission.csv"), "utf8")).toMatch(/^id,churn\nC000400,0\.\d+\n/);
  expect(user.read("run/submission.csv")).toBe(before);
  expect(book.cells.flatMap(({ source }) => source).join("")).toContain(String.raw`\<img src=x\> costs \$1 or \$2`);
});

test.each([
  [["--goal", "Predict y", "--register", "x"], "needs verified mode"],
  [["test.csv", "--target", "plan", "--register", "team/churn"], "none of /"],
])("--register is refused before the run starts: %j", async (args, words) => {
  const { code, stderr } = await user.nightfit("run", ...args, "--out", "refused");
  expect([code, stderr, existsSync(join(user.folder, "refused"))]).toEqual([2, expect.stringContaining(words), false]);
});
