import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { createHost } from "../../src/host/create.ts";
import { scratch } from "../support/basics.ts";

export const signal = new AbortController().signal;
process.env.NIGHTFIT_HOME = scratch();
delete process.env.SSH_AUTH_SOCK;
delete process.env.NIGHTFIT_PYTHON;

const opened = [];
export const closeAll = () => Promise.all(opened.splice(0).map((host) => host.close()));
afterAll(closeAll);

/** Drops the connection and does nothing else, as when a controller is killed. */
export const hangUp = (host) => host.session.close();

let count = 0;

/** A host for a new run, with what it told the person in `notices` and `shares`. */
export function open(config, options = {}) {
  const notices = [];
  const shares = [];
  const progress = { notice: (text) => notices.push(text), doing: (_, share) => share && shares.push(share) };
  const run = options.run ?? `run-${++count}`;
  const host = createHost("box", config, { run, hidden: [], progress, ...options });
  opened.push(host);
  return Object.assign(host, { notices, shares, run, root: join(config.workdir, "runs", run) });
}

export async function prepared(config, options) {
  const host = open(config, options);
  await host.connect(signal);
  await host.prepare([], signal);
  return host;
}

export const jobOf = (script, more = {}) => ({
  id: `job-${++count}`,
  files: { "main.py": script },
  argv: ["main.py"],
  seconds: 150,
  ...more,
});

export async function finish(host, id, offset = 0) {
  const chunks = [];
  const end = await host.follow(id, offset, (chunk) => chunks.push(chunk), signal);
  return { ...end, id, output: Buffer.concat(chunks).toString() };
}

export async function run(host, script, more) {
  const job = jobOf(script, more);
  await host.start(job, signal);
  return finish(host, job.id);
}

/** Python that holds a job until `release` is called for it. */
export const HOLD = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n";
export const release = (host, id) => writeFileSync(join(host.root, "jobs", id, "go"), "");

export function folderOf(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The processes whose command line holds all of these texts, which should include one that only this test uses. */
export function processes(...texts) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => {
      try {
        const line = readFileSync(`/proc/${pid}/cmdline`, "utf8");
        return texts.every((text) => line.includes(text));
      } catch {
        return false;
      }
    })
    .map(Number);
}

export function kill(pids) {
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It went with its parent.
    }
  }
}
