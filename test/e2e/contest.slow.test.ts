import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/images.ts";
import { reply } from "../support/nightfit.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

test("a contest's folder: its goal reaches the chat, its files reach no script, and resume and predict need none of it", async () => {
  const script = () =>
    reply(`from sklearn.linear_model import LogisticRegression
def fit(X, y):
    try:
        open(${JSON.stringify(join(user.folder, "contest/answers.csv"))})
    except OSError:
        return LogisticRegression().fit(X[["age"]], y)
def predict(model, X):
    return model.predict_proba(X[["age"]])`);
  const user = await talking(script);
  const { nightfit, summary, read, model } = user;
  const unseen = churnTable(40, { from: 600, labelled: false });
  const ids = unseen.match(/^C\d+/gm).reverse();
  const contest = writeFiles(join(user.folder, "contest"), {
    "train.csv": churnTable(600),
    "test.csv": unseen,
    "answers.csv": churnTable(40, { from: 600 }),
    "sample_submission.csv": `id,left\n${ids.map((id) => `${id},0.5\n`).join("")}`,
    "description.md": "Who will leave the gym? The score is AUC.",
  });

  const { code, all } = await nightfit("run", "contest", "--out", "run", "--iterations", "1", "--builtin", "off");
  expect(code, all).toBe(0);
  expect(all).toContain('Training on train.csv, to predict "churn" for test.csv');
  expect(model.prompts[0]).toContain("Who will leave the gym?");
  expect(summary()).toMatchObject({ metric: "roc_auc", verified: true });
  const lines = read("run/submission.csv").trim().split("\n");
  expect(lines.map((line) => line.split(",")[0])).toEqual(["id", ...ids]);
  const leaving = read("contest/answers.csv").match(/^C\d+(?=.*left$)/gm);
  const right = lines
    .slice(1)
    .filter((line) => Number(line.split(",")[1]) > 0.5 === leaving.includes(line.split(",")[0]));
  expect(right.length).toBeGreaterThan(26);

  rmSync(contest, { recursive: true });
  expect((await nightfit("resume", "run", "--iterations", "1")).code).toBe(0);
  expect(read("run/submission.csv").match(/^C\d+/gm)).toEqual(ids);
  user.write("new.csv", unseen);
  expect((await nightfit("predict", "run", "new.csv", "--out", "again.csv")).code).toBe(0);
  expect(read("again.csv").split("\n").sort()).toEqual(read("run/submission.csv").split("\n").sort());
});
