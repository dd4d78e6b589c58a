import { randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { hostConfig } from "../config/lookup.ts";
import { UserFault } from "../faults.ts";
import { createHost } from "../host/create.ts";
import { runToEnd } from "../host/host.ts";
import { MetricFile } from "../problem/metrics/user-file.ts";
import { storedFacts } from "../problem/stored.ts";
import type { Progress } from "../progress.ts";
import { runFiles } from "../run-folder.ts";

/** What the file may import, beside any packages of the local host's own `python`. */
const REQUIREMENTS = ["numpy", "pandas>=2.2", "pyarrow", "scikit-learn>=1.4"];
const QUIET: Progress = { doing() {}, notice() {} };

export async function openMetricFile(file: string, config: Config, progress = QUIET): Promise<MetricFile> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new UserFault(`There is no file ${file}. Check the path after --metric.`);
  }
  // A run's copy keeps the name that the user gave it.
  const run = resolve(file, "..", "..");
  const isCopy = runFiles(run).metricSource === resolve(file) && existsSync(runFiles(run).tableFacts);
  return MetricFile.open(
    file,
    await metricPython(config, progress),
    isCopy ? storedFacts(run).schema.metric : undefined,
  );
}

/** The Python for the user's metric. Its environment is its own, since a chat may install into the one that trains. */
export async function metricPython(config: Config, progress: Progress): Promise<string> {
  const options = { run: `metric-${randomUUID()}`, environment: "metric", hidden: [], trusted: true, progress };
  const host = createHost("local", hostConfig(config, "local"), options);
  const { signal } = new AbortController();
  try {
    await host.connect(signal);
    await host.prepare(REQUIREMENTS, signal);
    const { code, output } = await runToEnd(host, "import sys; print(sys.executable)", [], signal);
    await host.remove(["."], signal);
    if (code !== 0) throw new UserFault(`Cannot start Python on this machine for the metric: ${output.trim()}`);
    return output.trim().split("\n").at(-1) ?? "";
  } finally {
    await host.close();
  }
}
