import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Schema } from "../data/table/index.ts";
import type { Host, HostInfo } from "../host/host.ts";
import { shipped } from "../paths.ts";

/** What the runner and the built-in candidates need on a host. */
export const REQUIREMENTS = [
  ...["numpy", "pandas>=2.2", "pyarrow", "cloudpickle", "threadpoolctl"],
  ...["scikit-learn>=1.4", "lightgbm>=4.0", "catboost>=1.2.3", "optuna>=3.6"],
];

/** Scripts are promised Pillow where a column holds files. */
export function readersFor({ files }: Schema): string[] {
  return files ? ["pillow"] : [];
}

/** One list for every job, so that one warm interpreter serves them all. */
export const PRELOAD = [
  ...["pandas", "pyarrow.parquet", "pyarrow.pandas_compat", "cloudpickle", "threadpoolctl"],
  ...["sklearn.ensemble", "sklearn.feature_extraction.text", "sklearn.linear_model", "lightgbm"],
];

/** The folder of a run that becomes its jobs' `data/`. */
export function hostDataFolder(folder: string): string {
  return join(folder, "verified", "data");
}

/** The Python that validates, refits and predicts, by file name after `prefix`. */
export function runnerFiles(prefix = ""): Record<string, string> {
  const names = readdirSync(shipped("src/python/verified")).filter((name) => name.endsWith(".py"));
  return Object.fromEntries(
    names.map((name) => [prefix + name, readFileSync(shipped("src/python/verified", name), "utf8")]),
  );
}

/** A script can write the files that come home, so one that is too large counts as absent. */
export function readWithin(host: Host, path: string, maxBytes: number, signal: AbortSignal): Promise<Buffer | null> {
  return host.read(path, maxBytes, signal).catch((error: unknown) => {
    if (error instanceof RangeError) return null;
    throw error;
  });
}

export function hostResources(info: HostInfo): { cores: number; device: "cpu" | "cuda" } {
  return { cores: Math.max(1, Math.floor(info.cores)), device: info.gpus.length > 0 ? "cuda" : "cpu" };
}
