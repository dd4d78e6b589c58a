import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { PYTHON, ROOT, waitFor } from "./plain.ts";

/** A user's working folder, where the built program is run as they would run it. */
export function project(folder, config = {}, env = {}) {
  writeFileSync(join(folder, "config.yaml"), stringify({ mlflow: "off", ...config }));
  const read = (path) => readFileSync(join(folder, path), "utf8");

  function start(...args) {
    const child = spawn(process.execPath, [join(ROOT, "dist/cli/main.js"), ...args], {
      cwd: folder,
      env: { ...process.env, NIGHTFIT_HOME: join(folder, "home"), NIGHTFIT_PYTHON: PYTHON, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        seen[name] += text;
      });
    }
    const done = new Promise((resolve) =>
      child.on("close", (code) => resolve({ code, ...seen, all: seen.stdout + seen.stderr })),
    );
    const kill = (signal = "SIGKILL") => {
      child.kill(signal);
      return done;
    };
    return { child, seen, done, kill };
  }

  const events = (type) =>
    (existsSync(join(folder, "run/journal.jsonl")) ? read("run/journal.jsonl").split("\n").slice(0, -1) : [])
      .map((line) => JSON.parse(line))
      .filter((event) => !type || event.type === type);

  return {
    folder,
    read,
    write: (path, text) => writeFileSync(join(folder, path), text),
    start,
    events,
    nightfit: (...args) => start(...args).done,
    /** Starts a run in script mode, into run/. */
    goal: (...args) => start("run", "--goal", "Predict y", "--out", "run", ...args),
    summary: () => JSON.parse(read("run/summary.json")),
    statuses: () => JSON.parse(read("run/summary.json")).attempts.map(({ status }) => status),
    until: (type, count = 1) => waitFor(() => events(type).length >= count, `${count} of ${type}`),
  };
}

export const apiChat = (model, more = {}) => ({ kind: "openai", model: "scripted", baseUrl: model.url, ...more });
export const reply = (code) => `Here it is.\n\n\`\`\`python\n${code}\n# end\n\`\`\`\n`;
export const scoring = (score, before = "") => reply(`${before}\nprint("F1_SCORE: ${score}")`.trim());
