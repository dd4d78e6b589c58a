// What a second command may do to a folder: to the user's files in it, and to a run that it holds.
import { appendFileSync, cpSync, mkdirSync, readdirSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, reply, scoring } from "../support/nightfit.ts";

async function withChat(replies) {
  const model = await startModel(replies);
  onTestFinished(model.stop);
  const user = project(scratch(), { chat: "mine", chats: { mine: apiChat(model) } });
  return { ...user, model, at: (path) => join(user.folder, path) };
}

const saving = (score) => scoring(score, `open("submission.csv", "w").write("${score}")`);

test.each([
  ["run", "--goal", "Predict y"],
  ["ask", "What is y?"],
])("%s refuses an --out that holds the user's files", async (...command) => {
  const user = await withChat([saving(0.5)]);
  mkdirSync(user.at("work/model"), { recursive: true });
  user.write("work/model/weights.bin", "mine");
  const { code, stderr } = await user.nightfit(...command, "--iterations", "1", "--out", "work");
  expect([code, stderr]).toEqual([2, expect.stringContaining("such as model")]);
  expect(readdirSync(user.at("work"), { recursive: true })).toEqual(["model", "model/weights.bin"]);
});

test("resume replaces the results that nightfit wrote, and loses none that the user has edited", async () => {
  const user = await withChat([saving(0.5), saving(0.6), saving(0.7)]);
  await user.goal("--iterations", "1").done;
  await user.nightfit("resume", "run", "--iterations", "1");
  expect(readdirSync(user.at("run")).filter((name) => /kept|-2/.test(name))).toEqual([]);

  const edited = ["notebook.ipynb", "submission.csv", "report.html", "model/notes.txt"];
  for (const name of edited) appendFileSync(user.at(`run/${name}`), "my edit");
  const { all } = await user.nightfit("resume", "run", "--iterations", "1");
  const kept = ["notebook.ipynb", "submission-kept.csv", "report-kept.html", "model-kept/notes.txt"];
  for (const name of kept) expect(user.read(`run/${name}`)).toMatch(/my edit$/);
  expect(user.read("run/submission.csv")).toBe("0.7");
  expect(user.read("run/notebook-2.ipynb")).toContain("F1_SCORE: 0.7");
  for (const name of ["notebook-2.ipynb", "submission-kept.csv", "model-kept"]) expect(all).toContain(name);
});

test("a copy of a run takes nothing of the original's, and a moved run stays itself", async () => {
  const user = await withChat([saving(0.5), saving(0.9), saving(0.6)]);
  await user.goal("--iterations", "1").done;
  cpSync(user.at("run"), user.at("copy"), { recursive: true });
  renameSync(user.at("run"), user.at("moved"));
  expect((await user.nightfit("resume", "copy")).all).toContain("It is a copy");
  expect((await user.nightfit("resume", "moved", "--iterations", "1")).all).not.toContain("It is a copy");
  await user.nightfit("resume", "copy", "--iterations", "1");
  expect([user.read("moved/model/submission.csv"), user.read("copy/model/submission.csv")]).toEqual(["0.9", "0.6"]);
  expect(JSON.parse(user.read("copy/summary.json")).best).toEqual({ attempt: 2, score: 0.6 });
  const runs = user.model.prompts.map((prompt) => prompt.match(/\(run (\w+)\)/)[1]);
  expect([runs[1] === runs[0], runs[2] === runs[0]]).toEqual([true, false]);
});

test("a resume that scores nothing leaves the sealed score as it was, and says that the data has changed", async () => {
  const module = "def fit(X, y):\n    return y.mean()\ndef predict(model, X):\n    return X['x'] + 0 * model";
  const user = await withChat([reply(module), reply("raise ValueError")]);
  user.write(
    "t.csv",
    `x,y\n${Array.from({ length: 200 }, (_, i) => `${(i * 7) % 83}.5,${((i * 7) % 83) + ((i * 5) % 61)}.25\n`).join("")}`,
  );
  const flags = ["--target", "y", "--goal", "Lowest mean absolute error", "--builtin", "off", "--iterations", "1"];
  const first = await user.nightfit("run", "t.csv", ...flags, "--out", "run");
  expect(first.code, first.all).toBe(0);
  const { sealed, metric } = user.summary();
  expect([metric, sealed.reused]).toEqual(["mae", false]);

  utimesSync(user.at("t.csv"), new Date(), new Date());
  expect((await user.nightfit("resume", "run")).all).not.toContain("has changed");
  appendFileSync(user.at("t.csv"), "1,2\n");
  const { code, all } = await user.nightfit("resume", "run", "--iterations", "1");
  expect([code, all]).toEqual([0, expect.stringContaining("t.csv has changed since the run began")]);
  expect(user.statuses()).toEqual(["scored", "failed"]);
  expect(user.summary().sealed).toEqual(sealed);

  const intoFolder = await user.nightfit("predict", "run", "t.csv", "--out", "run");
  expect([intoFolder.code, intoFolder.stderr]).toEqual([2, expect.stringContaining("is a folder")]);
  expect(readdirSync(user.folder)).not.toContain("run-kept");

  rmSync(user.at("run/model/model.json"));
  expect((await user.nightfit("resume", "run")).code).toBe(0);
  expect(readdirSync(user.at("run/model"))).toContain("model.json");
  expect(user.summary().sealed).toEqual(sealed);
});

test("with no metric named, the first score fixes one for the night and for its resumes", async () => {
  const printing = (line) => reply(`print("${line}")`);
  const user = await withChat(["RMSE_SCORE: 9", "R2_SCORE: 0.9", "RMSE_SCORE: 4"].map(printing));
  await user.nightfit("run", "--goal", "predict the price", "--iterations", "1", "--out", "run");
  expect(user.model.prompts[0]).toContain("Choose the metric that suits");
  expect(user.model.prompts[0]).not.toContain("F1_SCORE");
  await user.nightfit("resume", "run", "--iterations", "2");
  expect(user.statuses()).toEqual(["scored", "failed", "scored"]);
  expect(user.summary()).toMatchObject({ metric: "rmse", best: { attempt: 3, score: 4 } });
});
