import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { checkSubmission } from "../../src/deliver/submission.ts";
import { scratch } from "../support/basics.ts";
import { attemptEvents, header } from "../support/events.ts";
import { project } from "../support/nightfit.ts";

const GOOD = 'id,y\n1,0\n2,"1"\n';
const FINISH = [
  { type: "finishing", stop: "iterations" },
  { type: "finished", delivery: { sealed: null, blend: null, files: ["submission.csv"], warnings: [] } },
];

/** Stands in for Kaggle's CLI: notes its call, and answers as the file `answer` says. */
const KAGGLE = `#!${process.execPath}
const fs = require("node:fs");
const { KAGGLE_API_TOKEN: token, OTHER_KEY: other } = process.env;
fs.appendFileSync("calls", JSON.stringify({ args: process.argv.slice(2), token, other }) + "\\n");
const [code, words] = JSON.parse(fs.readFileSync("answer"));
process.stdout.write(words);
process.exitCode = code;`;

let user: ReturnType<typeof project>;
const calls = () =>
  existsSync(join(user.folder, "calls")) ? user.read("calls").trim().split("\n").map(JSON.parse) : [];
const submit = (...args) => user.nightfit("submit", "run", "--competition", "titanic", ...args);

beforeEach(() => {
  const folder = scratch();
  // With nothing else on the PATH, no test can reach a real one.
  user = project(folder, {}, { PATH: join(folder, "bin") });
  for (const name of ["run/table", "bin", "data"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, "bin/kaggle"), KAGGLE, { mode: 0o755 });
  const events = [header(), ...attemptEvents(1, 0.8), ...FINISH];
  user.write(
    "run/journal.jsonl",
    events.map((event, i) => `${JSON.stringify({ line: i + 1, at: 1, ...event })}\n`).join(""),
  );
  user.write("run/submission.csv", GOOD);
  user.write("answer", JSON.stringify([0, "Successfully submitted to Titanic"]));
});

test("the file is sent once, with the run's score or the user's own words, and Kaggle's key alone", async () => {
  user.write(".env", "KAGGLE_API_TOKEN=for-kaggle\nOTHER_KEY=for-another\n");
  expect(await submit()).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/2 rows of id, y[\s\S]*Titanic\nSent/),
  });
  const words = '--help $(touch x) "quoted"';
  await submit("--competition", "https://www.kaggle.com/competitions/spaceship-titanic/overview", `--message=${words}`);
  const call = (name, message) => ({
    args: ["competitions", "submit", name, `--file=${join(user.folder, "run/submission.csv")}`, `--message=${message}`],
    token: "for-kaggle",
  });
  expect(calls()).toEqual([
    call("titanic", "nightfit test: self-reported f1 0.8000"),
    call("spaceship-titanic", words),
  ]);
  expect(readFileSync(join(user.folder, "run/submission.csv"), "utf8")).toBe(GOOD);
});

test.each([
  [1, "403 Client Error: Forbidden"],
  [0, "Could not submit to competition"],
  [0, "Could not find competition - please verify"],
])("exit code %i with %j is a failure, and is not tried again", async (code, words) => {
  user.write("answer", JSON.stringify([code, words]));
  const ended = await submit();
  expect([ended.code, calls().length]).toEqual([1, 1]);
  expect(ended.stdout).toMatch(new RegExp(`${words}\nKaggle's CLI failed.*titanic/rules`));
});

test("nothing is sent without a competition, a sound file and the CLI", async () => {
  const refused = async (ending, words) =>
    expect(await ending).toMatchObject({ code: 2, stderr: expect.stringMatching(words) });
  await refused(user.nightfit("submit", "run"), /--competition/);
  await refused(submit("--competition=-k"), /such as titanic/);
  user.write("run/submission.csv", "id,y\n");
  await refused(submit(), /Nothing was sent.*no rows/);
  rmSync(join(user.folder, "run/submission.csv"));
  await refused(submit(), /no submission.csv. The best script wrote none/);
  expect(calls()).toEqual([]);
  user.write("run/submission.csv", GOOD);
  rmSync(join(user.folder, "bin/kaggle"));
  await refused(submit(), /pip install kaggle/);
});

function check(mode, content) {
  user.write("run/submission.csv", content);
  user.write("data/sample_submission.csv", GOOD);
  const stored = { schema: { layout: [{ name: "id" }, { name: "y" }] }, test: { count: 2 } };
  user.write("run/table/dataset.json", JSON.stringify(stored));
  const task = { mode, data: { local: join(user.folder, "data") } };
  return checkSubmission(join(user.folder, "run/submission.csv"), join(user.folder, "run"), task);
}

test.each([
  ["", /no rows/],
  ["y\n0\n1\n", /one column/],
  ["id;y\n1;0,5\n2;1\n", /not separated by commas/],
  [",id,y\n0,1,0\n1,2,1\n", /no name/],
  ["id,label\n1,0\n2,1\n", /id, label, and the sample submission has id, y/],
  ["id,y\n1,0\n", /1 row, and there are 2/],
  ["id,y\n1,0\n2,NaN\n", /NaN or infinity in data row 2/],
  ["id,y\n1,0\n2,1,3\n", /not valid CSV.*line 3/],
  ['id,y\n1,0\n2,"1\n', /not valid CSV/],
])("%j is refused", async (content, words) => {
  for (const mode of ["script", "verified"]) await expect(check(mode, content)).rejects.toThrow(words);
});

test("what a competition may allow is only warned of, and a spreadsheet's habits pass", async () => {
  expect(await check("verified", "\uFEFFID,y\r\n1,0\n2,1\r\n\r\n")).toMatchObject({ rows: 2, warnings: [] });
  expect((await check("script", "id,y\n1,\n1,\n")).warnings.join()).toMatch(/blank cell.*repeats an id.*the same/);
  await expect(check("verified", "id,y\n1,0\n2,\n")).rejects.toThrow(/blank cell in data row 2/);
});
