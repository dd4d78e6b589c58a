import { existsSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { project } from "../support/nightfit.ts";

const RUN = ["run", "train.csv", "--chat", "none", "--out", "run"];
const lines = (count, row) => Array.from({ length: count }, (_, i) => `${row(i).join(";")}\r\n`).join("");

test("the flags for a file reach the training file, the test file and predict", async () => {
  const { nightfit, write, read } = project(scratch());
  const town = (i) => (i % 2 ? "Москва" : "Казань");
  const save = (name, count, row) => write(name, iconv.encode(lines(count, row), "cp1251"));
  save("train.csv", 200, (i) => [town(i), i % 2 ? "да" : "нет", `${i},5`]);
  save("test.csv", 4, (i) => [town(i), `${i},5`]);
  const night = [...RUN, "--target", "2", "--test", "test.csv", "--iterations", "1"];
  const flags = ["--encoding", "cp1251", "--separator", ";", "--no-header"];

  expect(await nightfit(...night)).toMatchObject({ code: 2, stderr: expect.stringContaining("--encoding") });
  const { code, all } = await nightfit(...night, ...flags);
  expect(code, all).toBe(0);
  expect(read("run/submission.csv")).toBe("2\nнет\nда\nнет\nда\n");
  await nightfit("predict", "run", "test.csv", "--out", "again.csv", ...flags);
  expect(read("again.csv")).toBe(read("run/submission.csv"));
});

test("a table that takes longer to read than the whole --time stops the run there", async () => {
  const { nightfit, write, folder } = project(scratch());
  const row = (r) => Array.from({ length: 9990 }, (_, i) => (r === 0 ? `x${i}` : (r * i) % 7));
  write("train.csv", lines(100, row));
  const { code, stderr } = await nightfit(...RUN, "--target", "x1", "--time", "1s");
  expect([code, stderr]).toEqual([2, expect.stringContaining("more than the whole --time")]);
  expect(existsSync(join(folder, "run"))).toBe(false);
});
