// A blend's notebook is run in test/tracking/morning.slow.test.ts, on the night that is there.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeNotebook } from "../../src/report/notebook.ts";
import { fromJson } from "../../src/report/notebook-text.ts";
import { rerun, toolOutputs } from "../ask/support.ts";
import { scratch } from "../support/basics.ts";
import { attemptEvents, folded } from "../support/events.ts";
import { animals, writeFiles } from "../support/images.ts";
import { reply } from "../support/nightfit.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

const printedBy = async ({ folder }) =>
  toolOutputs(await rerun(join(folder, "run")))
    .flatMap(({ text, evalue }) => text ?? evalue ?? [])
    .join("");

test("script mode: the script runs as a program, on the data, and leaves the run's own files alone", async () => {
  const script = `import pathlib, sys
if __name__ == "__main__":
    rows = len(open("data/my rows.csv").readlines()) - 1
    open("submission.csv", "w").write(f"id,y\\n1,{pathlib.Path(__file__).absolute().parent.name}")
    print(f"F1_SCORE: 0.{rows}", sys.argv[1:])
    sys.exit(0)`;
  const user = await talking([reply(script)]);
  user.write("my rows.csv", churnTable(25));
  expect((await user.goal("my rows.csv", "--iterations", "1").done).code).toBe(0);
  expect(await printedBy(user)).toMatch(/script\.py\nF1_SCORE: 0\.25 \[\]\n$/);
  expect(user.read("run/retrained/submission.csv")).toBe("id,y\n1,retrained");
  expect(user.read("run/submission.csv")).toBe("id,y\n1,001");
});

test("a built-in regression in time order, with groups, is retrained to the same answers", async () => {
  const user = await talking([]);
  const timed = (text) =>
    text.replace("id,", "id,week,shop,").replace(/^C(\d+),/gm, (id, row) => `${id}${row >> 3},s${row >> 2},`);
  user.write("train.csv", timed(churnTable(300)));
  user.write("test.csv", timed(churnTable(20, { from: 300 })));
  const task = ["train.csv", "--target", "age", "--test", "test.csv", "--order", "week", "--group", "shop"];
  const { code, all } = await user.nightfit("run", ...task, "--chat", "none", "--iterations", "1", "--out", "run");
  expect(code, all).toBe(0);
  expect(await printedBy(user)).toContain(
    `0 of 20 rows differ.\nSealed rmse: ${user.summary().sealed.score.toFixed(4)}`,
  );
});

test("images of three classes, with an unreadable test file: the same answers", async () => {
  const module = `import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
def pixels(X):
    return np.array([np.ravel(Image.open(path)) / 255 for path in X["file"]])
def fit(X, y):
    return LogisticRegression().fit(pixels(X), y)
def predict(model, X):
    return model.predict_proba(pixels(X))`;
  const user = await talking([reply(module)]);
  writeFiles(join(user.folder, "train"), animals(20));
  writeFiles(
    join(user.folder, "test"),
    animals(2, (label, i) => `${label}-${i}.png`, 100),
  );
  user.write("test/torn.png", "x");
  user.write("test.csv", "id,file\n1,test/otter-0.png\n2,test/torn.png\n3,test/stoat-1.png\n4,test/heron-0.png\n");
  user.write("sample.csv", "id,heron,otter,stoat\n1,0,0,0\n");
  const task = ["train", "--test", "test.csv", "--sample", "sample.csv", "--metric", "log_loss", "--builtin", "off"];
  const { code, all } = await user.nightfit("run", ...task, "--iterations", "1", "--out", "run");
  expect(code, all).toBe(0);
  expect(await printedBy(user)).toContain(
    `0 of 4 rows differ.\nSealed log_loss: ${user.summary().sealed.score.toFixed(4)}`,
  );
});

test("a run with no score has no notebook", async () => {
  const folder = scratch();
  await writeNotebook(folder, folded(attemptEvents(1, null)));
  expect(existsSync(join(folder, "notebook.ipynb"))).toBe(false);
});

test("params keep their types and their text", () => {
  expect(fromJson(String.raw`{"a": 1.0, "true": [null, false], "b": "\"null\ud83c\udf19"}`)).toBe(
    String.raw`{"a": 1.0, "true": [None, False], "b": "\"null${"🌙"}"}`,
  );
});
