import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { csv, noise } from "../data/table/support.ts";
import { reply } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";

const inputs = (i) => [i, noise(i).toFixed(4), noise(i + 5000).toFixed(4)];
const blurred = (i, j) => noise(j % 2 ? i : i + 5000) + 0.4 * noise(i + 1000 * (j + 7));

test("a chat is told of the targets and the weights, and its model predicts with the training file gone", async () => {
  const user = await talking([
    reply(`from sklearn.linear_model import Ridge
def fit(X, y, context):
    return Ridge(0.01).fit(X, y, sample_weight=context.weights)
def predict(model, X):
    return model.predict(X)`),
  ]);
  const row = (i) => [...inputs(i), blurred(i, 0), 1000 * blurred(i, 1), 1 + (i % 5)];
  user.write("train.csv", csv("id,a,b,small,large,w", 300, row));
  user.write(
    "test.csv",
    csv("id,a,b", 10, (i) => inputs(300 + i)),
  );
  const flags = "--target small --target large --weight w --metric r2 --iterations 1 --builtin off --out run";
  const { code, all } = await user.nightfit("run", "train.csv", "--test", "test.csv", ...flags.split(" "));
  expect(code, all).toBe(0);
  expect(user.model.prompts[0]).toMatch(/y\[:, 1\], "large"[\s\S]*shape \(n, targets\)[\s\S]*context\.weights/);
  expect(user.summary().sealed.low).toBeGreaterThan(0.7);
  expect(user.read("run/submission.csv")).toMatch(/^id,small,large\n(3\d\d,[\d.]+,[\d.]+\n){10}$/);

  rmSync(join(user.folder, "train.csv"));
  expect((await user.nightfit("predict", "run", "test.csv", "--attempt", "1")).code).toBe(0);
  expect(user.read("predictions.csv")).toBe(user.read("run/submission.csv"));
});

test("the built-in candidates learn many labels, one of them nearly constant, and go on after a resume", async () => {
  const user = await talking([]);
  const targets = Array.from({ length: 9 }, (_, j) => `t${j}`);
  const labels = (i) => targets.map((_, j) => Number(j ? blurred(i, j) > 0.7 : i === 3));
  user.write(
    "train.csv",
    csv(`id,a,b,${targets}`, 200, (i) => [...inputs(i), ...labels(i)]),
  );
  const flags = [...targets.flatMap((name) => ["--target", name]), "--metric", "roc_auc", "--chat", "none"];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags, "--iterations", "2", "--out", "run");
  expect(code, all).toBe(0);
  rmSync(join(user.folder, "train.csv"));
  await user.nightfit("resume", "run", "--iterations", "2");
  expect([user.statuses().length, user.statuses().includes("failed")]).toEqual([4, false]);
  expect(user.summary().attempts[0].idea).toBe("A linear model of all targets at once");
  expect(user.summary().sealed.score).toBeGreaterThan(0.8);
});
