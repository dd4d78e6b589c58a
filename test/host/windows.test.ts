// The code that runs on Windows, with only the platform's name changed.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { fetch } from "../../src/host/download.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { folderOf, open, run, signal } from "./support.ts";

const config = { kind: "local", workdir: scratch(), python: PYTHON };
const { platform } = process;
beforeAll(() => void Object.defineProperty(process, "platform", { value: "win32" }));
afterAll(() => void Object.defineProperty(process, "platform", { value: platform }));

test("the local host refuses at the start to train, and to run a chat's model unless that is accepted", async () => {
  await expect(open(config, { trusted: true }).connect(signal)).rejects.toThrow(/cannot train on Windows.*\n.*--host/);
  await expect(open(config, { environment: "predict" }).connect(signal)).rejects.toThrow(/sandbox: false/);
  const absent = open({ ...config, python: "/no/python" }, { environment: "predict", trusted: true });
  await expect(absent.prepare([], signal)).rejects.toThrow(/python\.org/);
});

test("the local host runs a program on files in an environment of its own, with no secrets", async () => {
  vi.stubEnv("OPENAI_API_KEY", "planted");
  const host = open({ ...config, sandbox: false }, { environment: "predict" });
  await host.prepare(["numpy"], signal);
  await host.put(folderOf({ rows: "年齢" }), "inputs/1", signal);
  const script = `import numpy, os, shutil
shutil.copy("../../inputs/1/rows", "answers")
print(open("answers").read(), "OPENAI_API_KEY" in os.environ)`;
  const { id, code, output } = await run(host, script);
  expect([code, output]).toEqual([0, "年齢 False\n"]);
  expect(String(await host.read(`jobs/${id}/answers`, 99, signal))).toBe("年齢");
  await host.remove(["."], signal);
  expect(readdirSync(join(config.workdir, "runs"))).toEqual([]);
});

test("files whose names Windows would take for something else stay on the host", async () => {
  const session = { call: async () => ({ result: 1, body: Buffer.from("x") }) };
  const files = ["loss 12:30.png", "nul.txt", "a?/b", "dot.", "null.png"].map((path) => ({ path, size: 1 }));
  const home = scratch();
  await fetch(session, "jobs/1", files, home, signal);
  expect(readdirSync(home)).toEqual(["null.png"]);
});
