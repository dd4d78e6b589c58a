import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { startMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { project, reply } from "../support/nightfit.ts";
import { startHosted } from "../support/pages/hosted.ts";
import { POD_ID, startPod } from "../support/pod.ts";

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
  const [page, pod, mlflow] = await Promise.all([startHosted(model.url), startPod(scratch()), startMlflow(scratch())]);
  onTestFinished(() => Promise.all([page, pod, mlflow, model].map((part) => part.stop())));
  page.afterReply(2, () => page.rename());
  page.afterReply(4, () => page.limit(8));

  const user = project(scratch(), { chat: "claude", chats: { claude: page.chat }, mlflow: mlflow.url });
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
  const [night, ...children] = await mlflow.runs("nightfit");
  expect([night.status, night.metrics.sealed_f1]).toEqual(["FINISHED", 1]);
  expect(children.map(({ metrics }) => metrics.f1)).toEqual(attempts.map(({ score }) => score));
}, 400_000);
