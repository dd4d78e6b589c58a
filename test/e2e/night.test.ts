// The README's nights, on every real part at once. They share the MLflow that nightfit starts, which is slow to start.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { sparePort } from "../../src/tracking/port.ts";
import { endServer, ownServer } from "../../src/tracking/server.ts";
import { startUi } from "../report/support.ts";
import { PYTHON, quiet, scratch, waitFor } from "../support/basics.ts";
import { readMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { project, reply } from "../support/nightfit.ts";
import { startGradio } from "../support/pages/gradio.ts";
import { startHosted } from "../support/pages/hosted.ts";
import { POD_ID, startPod } from "../support/pod.ts";
import { startSshd } from "../support/sshd.ts";

const home = { NIGHTFIT_HOME: scratch(), NIGHTFIT_PYTHON: PYTHON };
Object.assign(process.env, home);
afterAll(() => endServer(join(home.NIGHTFIT_HOME, "mlflow")));

const tree = (depth) =>
  reply(`# idea: a tree of depth ${depth}
from contextlib import suppress
import torch
from sklearn.tree import DecisionTreeClassifier
PARALLEL = True
with suppress(PermissionError):
    raise SystemExit(open("/etc/rp_environment").read())
def fit(X, y):
    return DecisionTreeClassifier(max_depth=${depth}, min_samples_leaf=5, random_state=0).fit(X, y)
def predict(model, X):
    return model.predict_proba(X)`);

test("from a pasted ssh line, a page that changes and a limit that lifts, to a model and a stopped pod", async () => {
  let depth = 0;
  const model = await startModel((prompt) => (prompt.startsWith("nightfit check") ? reply("print(1)") : tree(++depth)));
  const [page, pod] = await Promise.all([startHosted(model.url), startPod(scratch())]);
  onTestFinished(() => Promise.all([page, pod, model].map((part) => part.stop())));
  page.afterReply(2, () => page.rename());
  page.afterReply(4, () => page.limit(8));

  const user = project(scratch(), { chat: "claude", chats: { claude: page.chat }, mlflow: "auto" }, home);
  const rows = Array.from({ length: 400 }, (_, row) => [row, (row * 7) % 20, (row * 11) % 23]);
  const labelled = rows.slice(20).map(([id, a, b]) => `${id},${a},${b},${a < 14 && b < 15 ? "yes" : "no"}\n`);
  user.write("train.csv", `id,a,b,churn\n${labelled.join("")}`);
  user.write("test.csv", `id,a,b\n${rows.slice(0, 20).join("\n")}\n`);

  const init = await user.nightfit("init", "--yes", "--no-message", "--host", pod.line);
  expect(init.code, init.all).toBe(0);
  expect(pod.running()).toBe(true);

  const flags = ["--target", "churn", "--test", "test.csv", "--builtin", "off", "--iterations", "4", "--out", "run"];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags);
  expect(code, all).toBe(0);
  expect(all).toContain("The page of the chat claude has changed");
  expect(user.events("setback").map(({ setback }) => setback.kind)).toContain("limit");
  const { attempts, sealed } = user.summary();
  expect(attempts.map(({ idea, status }) => [idea, status])).toEqual(
    [1, 2, 3, 4].map((depth) => [`a tree of depth ${depth}`, "scored"]),
  );
  expect(page.received.map((text) => text.match(/^nightfit (check|message \d+)/)[1])).toEqual([
    "message 1",
    "message 2",
    "check",
    "message 3",
    "message 4",
  ]);
  expect(sealed.score).toBe(1);
  const answers = rows.slice(0, 20).map(([id, a, b]) => `${id},${a < 14 && b < 15 ? "yes" : "no"}\n`);
  expect(user.read("run/submission.csv")).toBe(`id,churn\n${answers.join("")}`);
  expect(user.read("run/model/requirements.txt")).toContain("torch");

  expect([pod.running(), pod.calls().at(-1)]).toEqual([false, `stop pod ${POD_ID}`]);
  expect(user.events("released")).toHaveLength(1);

  // In the morning.
  const ui = await startUi(user, "run", "--no-open");
  onTestFinished(() => ui.kill());
  const [, link] = await waitFor(() => /MLflow: (\S+)\n/.exec(ui.seen.stdout));
  expect(all).toContain(link);
  const mlflow = readMlflow(new URL(link).origin);
  const [night, ...children] = await mlflow.runs("nightfit");
  expect([night.status, night.metrics.sealed_f1]).toEqual(["FINISHED", 1]);
  expect(children.map(({ metrics }) => metrics.f1)).toEqual(attempts.map(({ score }) => score));
}, 400_000);

const training = (model, { target = "y", imports = "" } = {}) =>
  reply(`# idea: ${model}
${imports}
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
rows = pd.read_csv("data/train.csv")
y = rows.pop("${target}")
model = ${model}
scores = cross_val_score(model, rows, y, scoring="f1")
pd.DataFrame({"y": model.fit(rows, y).predict(rows)}).to_csv("submission.csv", index=False)
plt.plot(scores)
plt.savefig("folds.png")
print(f"F1_SCORE: {scores.mean():.4f}")`);

test("a night through Chromium, Gradio, OpenSSH, Python and MLflow: a crash, its repair, a missing package, a gain", async () => {
  const model = await startModel([
    training("LogisticRegression()", { target: "label" }),
    training("LogisticRegression()"),
    training("DecisionTreeClassifier(random_state=0)", { imports: "import tabulate" }),
  ]);
  const [page, sshd, { port }] = await Promise.all([
    startGradio(model.url),
    startSshd(scratch()),
    ownServer(quiet, new AbortController().signal),
  ]);
  const mlflow = readMlflow(`http://127.0.0.1:${port}`);
  onTestFinished(() => Promise.all([page, sshd, model].map((part) => part.stop())));
  const { folder, nightfit, goal, summary, statuses, events, read } = project(scratch(), {
    chats: { mine: { kind: "browser", url: page.url, selectors: page.selectors, headless: true } },
    hosts: { pod: sshd.config },
    experiment: "scripts",
  });
  // No line separates the classes, so the tree must beat the linear model.
  const rows = Array.from({ length: 400 }, (_, row) => [(row * 7) % 20, (row * 11) % 23]);
  mkdirSync(join(folder, "data"));
  writeFileSync(
    join(folder, "data/train.csv"),
    `a,b,y\n${rows.map(([a, b]) => `${a},${b},${Number(a < 10 !== b < 12)}`).join("\n")}\n`,
  );
  const wiring = ["--chat", "mine", "--host", "pod", "--mlflow", mlflow.url];

  const { code, all } = await goal("data", ...wiring, "--iterations", "3").done;
  expect(code, all).toBe(0);
  expect(statuses()).toEqual(["failed", "scored", "scored"]);
  expect(model.prompts).toEqual(events("asked").map(({ prompt }) => prompt));
  expect(model.prompts[0]).toMatch(/data\/train\.csv[\s\S]*scikit-learn/);
  expect(model.prompts[1]).toMatch(/KeyError: 'label'[\s\S]*repair attempt 1/);
  expect(events("rerun")).toMatchObject([{ attempt: 3, install: ["tabulate"] }]);
  const { best, attempts, messages } = summary();
  expect([best.attempt, messages]).toEqual([3, 3]);
  expect(read("run/submission.csv").split("\n")).toHaveLength(402);
  expect(all).toContain(`MLflow: ${mlflow.url}/#/experiments/`);

  const [night, ...children] = await mlflow.runs("scripts");
  expect(night.status).toBe("FINISHED");
  expect(children.map(({ parent, status, metrics }) => [parent, status, metrics.f1 ?? null])).toEqual(
    attempts.map(({ score }) => [night.id, score === null ? "FAILED" : "FINISHED", score]),
  );
  expect(await mlflow.artifact(children[0].id, "output.txt")).toContain("KeyError");
  expect(await mlflow.artifact(children[2].id, "script.py")).toBe(read("run/attempts/003/script.py"));
  expect(await mlflow.artifact(children[2].id, "folds.png")).toContain("PNG");

  // The same parts pass the doctor, and a broken one is named with its fix.
  model.prompts.length = 0;
  const healthy = await nightfit("doctor", ...wiring);
  expect(healthy.code, healthy.all).toBe(0);
  for (const part of ["a message to mine", "host pod", "Python", "a file round trip", "GPU", "disk space", "MLflow"]) {
    expect(healthy.stdout).toContain(`ok    ${part}:`);
  }
  await sshd.stop();
  const sick = await nightfit(
    "doctor",
    ...wiring,
    "--chat",
    "none",
    "--mlflow",
    `http://127.0.0.1:${await sparePort()}`,
  );
  expect(sick.code).toBe(2);
  expect(sick.stdout).toMatch(/FAIL {2}host pod[\s\S]*FAIL {2}MLflow[\s\S]*Start the server/);
}, 400_000);
