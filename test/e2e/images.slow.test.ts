import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PYTHON, scratch } from "../support/basics.ts";
import { animals, png, writeFiles } from "../support/images.ts";
import { reply } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";
import { talking } from "../support/talk.ts";

const module = (columns, check = "pass") =>
  reply(`import os, numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
def pixels(X):
    assert list(X.columns) == ${JSON.stringify(columns)}
    return np.array([np.ravel(Image.open(path)) for path in X.iloc[:, 0]]) / 255
def fit(X, y):
    ${check}
    return LogisticRegression().fit(pixels(X), y)
def predict(model, X):
    return model.predict_proba(pixels(X))`);

test("class folders on an SSH host: no label shows there, and a resume and predict need no originals", async () => {
  const far = scratch();
  const sshd = await startSshd(far);
  onTestFinished(() => sshd.stop());
  const replies = [module(["file"]), module(["file"], "assert len({os.path.getmtime(path) for path in X.file}) == 1")];
  // The data leaves the host with the run, so it is looked at while the chat writes.
  const sent = new Map();
  const answer = (_, number) => {
    for (const path of readdirSync(far, { recursive: true })) {
      if (number === 1 && path.endsWith(".png")) sent.set(path, statSync(join(far, path)).mtimeMs);
    }
    return replies[number - 1];
  };
  const user = await talking(answer, { host: "pod", hosts: { pod: sshd.config } });
  const { folder, nightfit, read, summary, model } = user;
  writeFiles(join(folder, "pets"), { ...animals(30), "otter/bad.png": "x", "otter/otter.png": png(5, 99) });
  writeFiles(join(folder, "new"), {
    ...animals(1, (label) => `${label}/a.png`, 500),
    "torn.png": "x",
    ".DS_Store": "x",
  });

  const flags = ["--test", "new", "--out", "run", "--iterations", "1", "--builtin", "off"];
  const { code, all } = await nightfit("run", "pets", "--goal", "Name the animal", ...flags);
  expect(code, all).toBe(0);
  expect(summary()).toMatchObject({ verified: true, metric: "f1_macro", sealed: { score: 1 } });
  expect(summary().warnings.join("\n")).toMatch(/Left out 1 unreadable file.*\n.*has 1 unreadable file/);
  const expected = "file,label\ntorn.png,otter\nheron/a.png,heron\notter/a.png,otter\nstoat/a.png,stoat\n";
  expect(read("run/submission.csv").replace(/torn.png,\w+/, "torn.png,otter")).toBe(expected);
  expect(model.prompts[0]).toMatch(/paths of images \(\d+ png\), 12 pixels wide[\s\S]*absolute path/);
  expect(model.prompts[0]).not.toMatch(/\.png/);
  expect(sent.size).toBeGreaterThanOrEqual(94);
  expect([...sent.keys()].join()).not.toMatch(/heron|otter|stoat/);
  expect(new Set(sent.values()).size).toBe(1);

  rmSync(join(folder, "pets"), { recursive: true });
  expect((await nightfit("resume", "run", "--iterations", "1")).code).toBe(0);
  expect(user.statuses()).toEqual(["scored", "scored"]);
  expect((await nightfit("predict", "run", "new", "--out", "again.csv")).code).toBe(0);
  expect(read("again.csv")).toBe(read("run/submission.csv"));

  rmSync(join(folder, "new/torn.png"));
  execFileSync(PYTHON, ["run/model/predict.py", "new", "plain.csv"], { cwd: folder });
  expect(read("plain.csv")).toMatch(
    /^file,prediction,.*\nheron\/a.png,heron,.*\notter\/a.png,otter,.*\nstoat\/a.png,stoat,.*\n$/,
  );
});

test("a table with a column of paths", async () => {
  const { folder, nightfit, read, summary } = await talking([module(["photo", "weight"])]);
  const images = animals(20, (label, i) => `pics/${label}/${i}.png`);
  const lines = Object.keys(images).map(
    (path, i) => `${path},${(i * 7.3) % 5},${path.includes("otter") ? "yes" : "no"}`,
  );
  writeFiles(join(folder, "set"), {
    ...images,
    "train.csv": `photo,weight,wet\n${lines.join("\n")}\n`,
    "test.csv": "id,weight,photo\nA,1,pics/otter/3.png\nB,2,pics/stoat/3.png\nC,3,\n",
  });
  const task = ["set/train.csv", "--target", "wet", "--files", "photo", "--test", "set/test.csv"];
  const { code, all } = await nightfit("run", ...task, "--out", "run", "--iterations", "1", "--builtin", "off");
  expect(code, all).toBe(0);
  expect(summary().best.score).toBeGreaterThan(0.95);
  expect(read("run/submission.csv")).toMatch(/^id,wet\nA,yes\nB,no\nC,(yes|no)\n$/);
  expect(JSON.parse(read("run/insights.json")).features.map(({ name }) => name)).toEqual(["photo", "weight"]);
  expect((await nightfit("predict", "run", "set/test.csv", "--attempt", "1")).code).toBe(0);
  expect(read("predictions.csv")).toBe(read("run/submission.csv"));
});
