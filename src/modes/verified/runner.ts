import { readdirSync, readFileSync } from "node:fs";
import type { HostInfo } from "../../host/host.ts";
import { shipped } from "../../paths.ts";
import type { Schema } from "../../task/table/index.ts";
import { CANDIDATE_PRELOAD } from "./builtin.ts";

export const RUNNER_REQUIREMENTS = ["numpy", "pandas>=2.2", "pyarrow", "cloudpickle", "threadpoolctl"];

/** Scripts are promised Pillow where a column holds files. */
export function readersFor({ files }: Schema): string[] {
  return files ? ["pillow"] : [];
}

/** One list for every job, so that one warm interpreter serves them all. */
export const PRELOAD = [
  ...new Set([...CANDIDATE_PRELOAD, "pandas", "pyarrow.parquet", "cloudpickle", "threadpoolctl"]),
];

/** The Python that validates, refits and predicts, by file name. */
export function runnerFiles(): Record<string, string> {
  const names = readdirSync(shipped("src/python/verified")).filter((name) => name.endsWith(".py"));
  return Object.fromEntries(names.map((name) => [name, readFileSync(shipped("src/python/verified", name), "utf8")]));
}

export function machineOf(info: HostInfo): { cores: number; device: "cpu" | "cuda" } {
  return { cores: Math.max(1, Math.floor(info.cores)), device: info.gpus.length > 0 ? "cuda" : "cpu" };
}
