// Drives verified mode as the loop does, on a real host.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createHost } from "../../src/host/create.ts";
import { apply, begin } from "../../src/journal/fold.ts";
import { jobName } from "../../src/journal/state.ts";
import { readDataset } from "../../src/problem/index.ts";
import { createVerifiedMode } from "../../src/search/verified-mode.ts";
import { PYTHON, quiet } from "../support/plain.ts";

export const signal = new AbortController().signal;

export function localHost(run) {
  return createHost("local", { kind: "local", python: PYTHON, pricePerHour: 0 }, { run, hidden: [], progress: quiet });
}

/** Rows sorted by `y`, which `signal` tells in part. `row` is a number that names the row. */
export function makeRows(count, label = (level) => (level > 0 ? "zyes" : "ano")) {
  let seed = 7;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const rows = Array.from({ length: count }, () => {
    const [signal, other] = [random() * 4 - 2, random() * 4 - 2];
    const level = signal + other + (random() - 0.5) * 5;
    const colour = ["crimson", "emerald", "sapphire"][Math.floor(random() * 3)];
    const day = `2021-0${1 + Math.floor(random() * 9)}-1${Math.floor(random() * 9)}`;
    const gappy = random() < 0.2 ? "" : (random() * 9).toFixed(2);
    return { signal: signal.toFixed(5), other: other.toFixed(5), gappy, colour, day, y: label(level), level };
  });
  return rows.sort((a, b) => a.level - b.level).map(({ level, ...row }, i) => ({ id: `0${i}`, ...row }));
}

export function writeCsv(path, rows) {
  writeFileSync(path, [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => `${row.join(",")}\n`).join(""));
  return path;
}

/** A linear model on these columns. `fit` and `predict` are lines to run first in each. */
export function linear({ columns = ["signal", "other"], top = "", fit = "pass", predict = "pass" } = {}) {
  return `import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
${top}
COLUMNS = ${JSON.stringify(columns)}

class Wrapped:
    def __init__(self, inner):
        self.inner = inner

def fit(X, y, context, **params):
    ${fit}
    return Wrapped((LogisticRegression(C=params.get("C", 1.0)) if context.classes else Ridge()).fit(X[COLUMNS], y))

def predict(model, X, context):
    p = (model.inner.predict_proba if context.classes else model.inner.predict)(X[COLUMNS])
    ${predict}
    return p
`;
}

let runs = 0;

export async function openNight(
  home,
  { rows = makeRows(400), test, task: given, host, pauseOver = 1000, budget } = {},
) {
  const id = `run-${process.pid}-${++runs}`;
  const folder = join(home, id);
  const data = writeCsv(join(home, `${id}.csv`), rows);
  const options = { data, target: "y", test: test && writeCsv(join(home, `${id}-test.csv`), test), ...given };
  const dataset = await readDataset(options);
  const { metric, labels } = dataset;
  const defaults = { mode: "verified", goal: "", drop: [], sealed: 0.2, share: "samples", builtin: true };
  const task = { ...defaults, ...options, metric, kind: labels.kind };
  const state = begin({
    id,
    name: id,
    seed: 1,
    task,
    budget: { time: 3_600_000, attemptTime: 150_000, ...budget },
    wiring: { chats: [], hosts: [host?.name ?? "local"] },
    at: 0,
  });
  const record = (event) => apply(state, { ...JSON.parse(JSON.stringify(event)), at: 0 });
  host ??= localHost(id);
  await host.connect(signal);

  const night = {
    folder,
    dataset,
    host,
    state,
    record,
    jobs: [],
    /** A new Mode, as after a resume. */
    async reopen(seed = 1) {
      night.mode = createVerifiedMode({
        task,
        dataset,
        seed,
        folder,
        progress: quiet,
        pauseOver,
        budget: state.budget,
      });
      night.info = await night.mode.setUp(host, state, signal);
      record({ type: "host", name: host.name, info: night.info, pricePerHour: 0 });
    },
    /** Runs an attempt without recording its end. */
    perform(seconds = 150, attempt = state.attempts.at(-1)) {
      async function execute(job) {
        const chunks = [];
        night.jobs.push(job.id);
        await host.start(job, signal);
        const end = await host.follow(job.id, 0, (chunk) => chunks.push(chunk), signal);
        return { end, output: Buffer.concat(chunks).toString() };
      }
      return night.mode.run(attempt, state, {
        host,
        info: night.info,
        name: jobName(attempt),
        seconds,
        signal,
        execute,
      });
    },
    start(script, work = {}) {
      const attempt = state.attempts.length + 1;
      record({
        type: "started",
        attempt,
        source: "chat",
        move: { kind: "draft" },
        idea: "",
        script,
        place: { host: host.name, slot: 0 },
        ...work,
      });
      return attempt;
    },
    async run(script, work, seconds) {
      const attempt = night.start(script, work);
      const outcome = await night.perform(seconds);
      record({ type: "ended", attempt, outcome });
      return outcome;
    },
    /** The finish, without recording it. */
    deliver: (seconds) => night.mode.finish({ host, info: night.info }, state, seconds, signal),
    async finish(seconds = 150) {
      record({ type: "finishing", stop: "time" });
      const delivery = await night.deliver(seconds);
      record({ type: "finished", delivery });
      return delivery;
    },
    async close() {
      dataset.close();
      await host.close();
    },
  };
  await dataset.save(join(folder, "table"));
  await night.reopen();
  return night;
}
