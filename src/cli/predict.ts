import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { findRun } from "../app/folders.ts";
import { metricPython } from "../app/metric-file.ts";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { hostConfig, privatePaths } from "../config/lookup.ts";
import { count, readFlags, readKeys } from "../config/values.ts";
import { type PredictOptions, predictFile } from "../deliver/predict.ts";
import { UserFault } from "../faults.ts";
import { createHost } from "../host/create.ts";
import { readJournal } from "../journal/read.ts";
import { shortPath } from "../paths.ts";
import { parseJoin } from "../problem/related/flag.ts";
import { Terminal } from "../report/terminal.ts";
import { isBuiltIn } from "../validate/records.ts";

const predictFlags = z.object({
  out: z.string().default("predictions.csv"),
  attempt: count.optional(),
  join: z.array(z.string()).default([]),
  ...readKeys,
});

export async function predict(run: string, file: string, given: Record<string, unknown>): Promise<number> {
  const { out, ...flags } = readFlags(predictFlags, given);
  const folder = findRun(run);
  if (resolve(out) === resolve(file))
    throw new UserFault(`The predictions would replace ${file}. Choose another --out.`);
  const progress = new Terminal(process.stdout, loadEnvironment(loadConfig(undefined)));
  try {
    const { score } = await predictFile({ ...predictSetup(folder, file, flags, progress), out: resolve(out) });
    for (const line of [`Predictions: ${shortPath(resolve(out))}`, ...score]) progress.line(line);
    return 0;
  } finally {
    progress.close();
  }
}

/** How a run's model answers a file on this machine. */
export function predictSetup(
  folder: string,
  file: string,
  { attempt, join, ...reading }: Omit<z.infer<typeof predictFlags>, "out">,
  progress: Terminal,
): PredictOptions {
  const state = readJournal(folder)?.state;
  if (state?.task.mode !== "verified") {
    throw new UserFault(
      `${shortPath(folder)} is no verified run. In script mode, model/ holds the best script and what it saved.`,
    );
  }
  if (!existsSync(file)) throw new UserFault(`There is no file or folder ${file}. Check the path.`);
  const config = loadConfig(undefined);
  const members = attempt ? [attempt] : (state.delivery?.blend?.members ?? []).map((member) => member.attempt);
  const isOurs = (id: number) => isBuiltIn(state.attempts[id - 1]?.script ?? "", state);
  const options = {
    run: `predict-${randomBytes(4).toString("hex")}`,
    hidden: [...privatePaths(config), folder],
    trusted: members.length > 0 ? members.every(isOurs) : state.written.length === 0,
    progress,
  };
  return {
    state: { ...state, task: state.task },
    ...{ folder, file: resolve(file), attempt, reading, progress },
    joins: join.map((text) => parseJoin(text).file),
    metricPython: () => metricPython(config, progress),
    openHost: (environment) => createHost("local", hostConfig(config, "local"), { ...options, environment }),
    signal: new AbortController().signal,
  };
}
