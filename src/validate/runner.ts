// The runner is the Python that a job starts. Here is what its jobs are given, and how their files come home.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileKind } from "../data/files/folder.ts";
import type { Host, HostInfo, Job, JobEnd } from "../host/host.ts";
import type { Outcome } from "../journal/events.ts";
import type { Attempt, RunState } from "../journal/state.ts";
import { shipped } from "../paths.ts";
import type { Schema } from "../problem/index.ts";

export interface JobResult {
  end: JobEnd;
  /** The head and tail of its output, up to 1 MB of each, without control sequences or secrets. */
  output: string;
}

/** A host that is set up. */
export interface Machine {
  host: Host;
  info: HostInfo;
}

/** What an attempt is run with. `info` is the host as its slot sees it. */
export interface AttemptContext extends Machine {
  /** The start of its jobs' ids: the same after a resume, and new for a rerun. */
  name: string;
  /** What is left of its time limit when it starts. */
  seconds: number;
  signal: AbortSignal;
  /** Starts the job or adopts it, shows and keeps its output, and cancels it if the signal aborts. */
  execute(job: Job): Promise<JobResult>;
}

export type RunAttempt = (attempt: Attempt, state: RunState, context: AttemptContext) => Promise<Outcome>;

const CHART = /\.(png|jpe?g|svg)$/i;
const MAX_CHARTS = 20;
const MAX_CHART_BYTES = 10 * 2 ** 20;

/** What the runner and the built-in candidates need on a host. */
export const REQUIREMENTS = [
  ...["numpy", "pandas>=2.2", "pyarrow", "cloudpickle", "threadpoolctl"],
  ...["scikit-learn>=1.4", "lightgbm>=4.0", "catboost>=1.2.3", "optuna>=3.6"],
];

/** Scripts are promised Pillow where a column holds files, and soundfile where those are sounds. A model joins with DuckDB. */
export function readersFor({ files, related }: Schema): string[] {
  const readers = files ? ["pillow", ...(fileKind(files.extension) === "sound" ? ["soundfile>=0.12"] : [])] : [];
  return related ? [...readers, "duckdb>=1.4"] : readers;
}

/** One list for every job, so that one warm interpreter serves them all. */
export const PRELOAD = [
  ...["pandas", "pyarrow.parquet", "pyarrow.pandas_compat", "cloudpickle", "threadpoolctl"],
  ...["sklearn.ensemble", "sklearn.feature_extraction.text", "sklearn.linear_model", "lightgbm"],
];

/** The Python that validates, refits and predicts, by file name after `prefix`. On a host it lies in one folder. */
export function runnerFiles(prefix = "", packages = ["validate", "deliver"]): Record<string, string> {
  const folders = packages.map((name) => shipped("src/python", name));
  return Object.fromEntries(
    folders.flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name.endsWith(".py"))
        .map((name) => [prefix + name, readFileSync(join(folder, name), "utf8")]),
    ),
  );
}

/** Those of them that a model/ folder predicts with. */
export function predictorFiles(prefix = ""): Record<string, string> {
  const runner = runnerFiles();
  const names = [
    "predict.py",
    "contract.py",
    "cells.py",
    "joins.py",
    "locate.py",
    "nested.py",
    "related.py",
    "recipe.py",
    "rows_file.py",
  ];
  return Object.fromEntries(names.map((name) => [prefix + name, runner[name]]));
}

/** Starts or adopts a job, and gives its end with the last of its output. */
export async function runJob(host: Host, job: Job, signal: AbortSignal): Promise<JobResult> {
  let tail = Buffer.alloc(0);
  const keep = (chunk: Buffer) => {
    tail = Buffer.concat([tail, chunk]).subarray(-8000);
  };
  await host.start(job, signal);
  const end = await host.follow(job.id, 0, keep, signal);
  return { end, output: tail.toString() };
}

/** All that these jobs have on the host. Removing a job's folder ends it. */
export function jobPaths(jobs: string[]): string[] {
  return jobs.flatMap((id) => [`jobs/${id}`, `inputs/${id}`]);
}

/** A script can write the files that come home, so one that is too large counts as absent. */
export function readWithin(host: Host, path: string, maxBytes: number, signal: AbortSignal): Promise<Buffer | null> {
  return host.read(path, maxBytes, signal).catch((error: unknown) => {
    if (error instanceof RangeError) return null;
    throw error;
  });
}

/** Brings home the pictures that a job saved, the shallowest first. */
export async function fetchCharts(host: Host, job: string, localFolder: string, signal: AbortSignal): Promise<void> {
  const charts = (await host.list(`jobs/${job}`, signal))
    .filter(({ path, size }) => CHART.test(path) && size <= MAX_CHART_BYTES)
    .sort((a, b) => a.path.split("/").length - b.path.split("/").length)
    .slice(0, MAX_CHARTS);
  if (charts.length > 0) await host.fetch(`jobs/${job}`, charts, localFolder, signal);
}

export function hostResources(info: HostInfo): { cores: number; device: "cpu" | "cuda" } {
  return { cores: Math.max(1, Math.floor(info.cores)), device: info.gpus.length > 0 ? "cuda" : "cpu" };
}
