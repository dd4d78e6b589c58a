import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { makeRows, openNight, signal } from "../validate/night.ts";

test("the finish tells of each refit's limit, and keeps what is edited during the refit", async () => {
  process.env.NIGHTFIT_HOME = scratch();
  const night = await openNight(process.env.NIGHTFIT_HOME, { test: makeRows(20).map(({ y, ...row }) => row) });
  onTestFinished(() => night.close());
  await night.run("def fit(X, y): return y.mean()\ndef predict(model, X): return [model] * len(X)");
  const limits = [];
  await night.mode.finish({ host: night.host, info: night.info }, night.state, 3000, signal, (limit) => {
    limits.push(limit);
    mkdirSync(join(night.folder, "model"));
    for (const name of ["model/notes.txt", "submission.csv"]) writeFileSync(join(night.folder, name), "mine");
  });
  expect(limits.map((limit) => limit > 600)).toEqual([true]);
  for (const name of ["model-kept/notes.txt", "submission-kept.csv"]) {
    expect(readFileSync(join(night.folder, name), "utf8")).toBe("mine");
  }
});
