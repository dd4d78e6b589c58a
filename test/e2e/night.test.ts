import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { startMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { project, reply } from "../support/nightfit.ts";
import { startGradio } from "../support/pages/gradio.ts";
import { startSshd } from "../support/sshd.ts";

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
  const [page, sshd, mlflow] = await Promise.all([
    startGradio(model.url),
    startSshd(scratch()),
    startMlflow(scratch()),
  ]);
  onTestFinished(() => Promise.all([page, sshd, mlflow, model].map((part) => part.stop())));
  const { folder, nightfit, goal, summary, statuses, events, read } = project(scratch(), {
    chats: { mine: { kind: "browser", url: page.url, selectors: page.selectors, headless: true } },
    hosts: { pod: sshd.config },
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

  const [night, ...children] = await mlflow.runs("nightfit");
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
  await Promise.all([sshd.stop(), mlflow.stop()]);
  const sick = await nightfit("doctor", ...wiring, "--chat", "none");
  expect(sick.code).toBe(2);
  expect(sick.stdout).toMatch(/FAIL {2}host pod[\s\S]*FAIL {2}MLflow[\s\S]*Start the server/);
}, 400_000);
