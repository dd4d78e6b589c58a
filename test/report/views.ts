// A short run, and the checks that every kind of problem must pass in the views.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect } from "vitest";
import { chance } from "../../src/random.ts";
import { pyfuncFiles } from "../../src/tracking/pyfunc.ts";
import { SERVER_ENV } from "../../src/tracking/server.ts";
import { rerun, toolOutputs } from "../ask/support.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { project } from "../support/nightfit.ts";

/** CSV text. `cells` gets the row's number and its seeded draws, and gives the row by column. */
export function table(count, cells, from = 0) {
  const rows = Array.from({ length: count }, (_, i) => cells(from + i, (name) => chance(name, from + i)));
  return [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => `${row}\n`).join("");
}

/** Runs the first built-in candidate on these files. */
export async function shortRun(files, ...args) {
  const user = project(scratch());
  for (const [name, text] of Object.entries(files)) user.write(name, text);
  const { code, all } = await user.nightfit("run", ...args, "--chat", "none", "--iterations", "1", "--out", "run");
  expect(code, all).toBe(0);
  const page = user.read("run/report.html").match(/<main>.*<\/main>/s)[0];
  const report = page.replace(/<[^>]*>/g, "");
  expect(report).not.toMatch(/NaN|undefined|Infinity/);
  return { ...user, all, report, insights: JSON.parse(user.read("run/insights.json")) };
}

/** The notebook gets the run's submission and its sealed score. */
export async function expectSameInNotebook({ folder, summary }, rows) {
  const printed = toolOutputs(await rerun(join(folder, "run"))).flatMap(({ text }) => text ?? []);
  const { metric, sealed } = summary();
  expect(printed.join("")).toContain(`0 of ${rows} rows differ.\nSealed ${metric}: ${sealed.score.toFixed(4)}`);
}

/** What MLflow makes of the logged model's answers to each input, which is Python. They come as lists by column. */
export async function served({ folder }, ...inputs) {
  const model = scratch();
  for (const { name, open } of await pyfuncFiles(join(folder, "run"), { run_id: "0" })) {
    mkdirSync(dirname(join(model, name)), { recursive: true });
    writeFileSync(join(model, name), await buffer(open()));
  }
  const code = `import json, sys, mlflow.pyfunc, pandas as pd
model = mlflow.pyfunc.load_model(sys.argv[1])
print(json.dumps([model.predict(rows).to_dict("list") for rows in [${inputs}]]))`;
  const env = { ...SERVER_ENV, HOME: scratch() };
  return JSON.parse(execFileSync(PYTHON, ["-c", code, model], { cwd: folder, env, encoding: "utf8", stdio: "pipe" }));
}

/** A column of the run's submission. */
export function submitted({ read }, name) {
  const [header, ...rows] = read("run/submission.csv")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) => row[header.indexOf(name)]);
}

export const near = (cells) => cells.map((cell) => expect.closeTo(Number(cell), 6));
