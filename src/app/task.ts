import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import type { Config } from "../config/config.ts";
import { count, readKeys, taskKeys } from "../config/values.ts";
import { classFolders, isFolder } from "../data/files/folder.ts";
import { UserFault } from "../faults.ts";
import type { ScriptTask, VerifiedTask } from "../journal/events.ts";
import { asksForVerified, VERIFIED_ONLY } from "../journal/task-flags.ts";
import type { Dataset, ProblemOptions } from "../problem/index.ts";
import { FALLBACK_METRIC, METRIC_NAMES, metricInGoal, metricNamed } from "../problem/metrics/catalog.ts";
import { TASK_KINDS } from "../problem/outputs/kinds.ts";
import { joinedFiles, parseJoins } from "../problem/related/flag.ts";
import type { Progress } from "../progress.ts";
import { openMetricFile } from "./metric-file.ts";

const MAX_GOAL = 50_000;
const FOLDERS = "a folder with one subfolder for each class; --mode verified takes this one as such";
const text = z.string().optional();
const isFile = (metric?: string): metric is `${string}.py` => /\.py$/i.test(metric ?? "");

export const taskFlags = z.object({
  ...taskKeys,
  ...readKeys,
  ...{ weight: text, positive: text, test: text, sample: text, id: text, group: text, order: text, remoteData: text },
  target: z.union([z.string().transform((name) => [name]), z.array(z.string()).min(1)]).optional(),
  files: text,
  train: text,
  labels: text,
  goal: z.string().trim().default(""),
  drop: z.array(z.string()).optional(),
  keep: z.array(z.string()).optional(),
  join: z.array(z.string()).optional(),
  series: z.array(z.string()).optional(),
  horizon: count.optional(),
  split: z.literal("random", "must be random; --order and --group ask for the other splits").optional(),
  metric: z
    .string()
    .transform((name) => (isFile(name) ? name : metricNamed(name)))
    .pipe(z.string(`must be one of ${METRIC_NAMES.join(", ")}, map@K or a FILE.py`))
    .optional(),
  task: z.enum(TASK_KINDS, `must be ${TASK_KINDS.slice(0, -1).join(", ")} or ${TASK_KINDS.at(-1)}`).optional(),
  mode: z.enum(["script", "verified"], "must be script or verified").optional(),
});

export type TaskFlags = z.infer<typeof taskFlags>;

export type Prepared = { task: ScriptTask; dataset?: undefined } | { task: VerifiedTask; dataset: Dataset };

/** Turns the flags into a task. A table is read here, so that its faults show before anything is spent. */
export async function prepareTask(
  data: string | undefined,
  flags: TaskFlags,
  config: Config,
  progress?: Progress,
  signal?: AbortSignal,
  found: Pick<ProblemOptions, "goal" | "joins"> = {},
): Promise<Prepared> {
  checkPaths({ ...flags, data });
  if (flags.goal.length > MAX_GOAL) throw new UserFault(`--goal is over ${MAX_GOAL} characters long. Shorten it.`);
  const share = flags.share ?? config.share ?? "samples";
  const folders = data !== undefined && hasClassFolders(data, flags);
  const mode = flags.mode ?? (folders || flags.target !== undefined ? "verified" : "script");
  if (mode === "script") return { task: scriptTask(data, flags, share) };

  const { target: targets, weight, positive, id, group, order, goal, keep, drop = [] } = flags;
  const target = targets?.[0] ?? (folders ? "label" : undefined);
  const files = flags.files ?? (folders ? "file" : undefined);
  if (data === undefined || flags.remoteData !== undefined) {
    throw new UserFault("Verified mode needs the data on this machine: nightfit run TABLE --target COL.");
  }
  if (target === undefined) throw new UserFault("Verified mode needs --target, the column to predict.");
  if (!folders && isFolder(data)) {
    throw new UserFault(`${data} is not a file. Give the table that has ${JSON.stringify(target)}, or ${FOLDERS}.`);
  }
  const paths = {
    data: resolve(data),
    labels: flags.labels && resolve(flags.labels),
    test: flags.test && resolve(flags.test),
    sample: flags.sample && resolve(flags.sample),
  };
  const joins = flags.join ? parseJoins(flags.join) : found.joins;
  const columns = { target, targets, weight, positive, id, files, group, order, drop, keep, joins };
  const { readDataset } = await import("../problem/index.ts");
  const metricFile = isFile(flags.metric) ? await openMetricFile(flags.metric, config, progress) : undefined;
  const dataset = await readDataset({
    ...paths,
    ...columns,
    ...z.object(readKeys).parse(flags),
    kind: flags.task,
    metric: metricFile?.name ?? flags.metric,
    custom: metricFile?.declared,
    metricFile,
    split: flags.split,
    series: flags.series,
    horizon: flags.horizon,
    goal: found.goal ?? goal,
    share,
    progress,
    signal,
  }).catch((error) => {
    metricFile?.close();
    throw error;
  });
  const task: VerifiedTask = {
    ...{ mode, goal, share, ...paths, ...columns, ...dataset.splitting },
    ...{ target: dataset.target, metric: dataset.metric, kind: dataset.labels.kind },
    ...{ targets: dataset.schema.targets, several: dataset.schema.several && true, weight: dataset.schema.weight },
    custom: dataset.schema.custom,
    sealed: flags.sealed ?? config.sealed ?? 0.15,
    builtin: flags.builtin ?? config.builtin ?? true,
  };
  return { task, dataset };
}

/** The files and folders that a task on a table reads. Stored runs have a fingerprint for each, in this order. */
export function tablePaths({
  data,
  test,
  sample,
  labels,
  joins,
}: Partial<Pick<VerifiedTask, "data" | "test" | "sample" | "labels" | "joins">>): string[] {
  return [data, test, sample, labels, ...joinedFiles(joins)].filter((path) => path !== undefined);
}

export function checkPaths(paths: Parameters<typeof tablePaths>[0]): void {
  const absent = tablePaths(paths).find((path) => !existsSync(path));
  if (absent !== undefined) throw new UserFault(`There is no file or folder ${absent}. Check the path.`);
}

/** All the user's files, where the flags name a table that points to no others. */
export function tableFiles(data: string | undefined, flags: TaskFlags): string[] | undefined {
  if (data === undefined || isFolder(data) || flags.target === undefined || flags.files !== undefined) return undefined;
  return tablePaths({ ...flags, data, joins: parseJoins(flags.join ?? []) }).map((path) => resolve(path));
}

/** With a goal, or a target that a table inside may have, only a folder that can hardly be anything else is taken so. */
function hasClassFolders(data: string, flags: TaskFlags): boolean {
  if (flags.mode !== undefined) return flags.mode === "verified" && isFolder(data);
  const verdict = classFolders(data);
  const asked = asksForVerified(flags);
  return verdict === "plain" || (verdict === "possible" && flags.target === undefined && (asked || !flags.goal));
}

function scriptTask(data: string | undefined, flags: TaskFlags, share: ScriptTask["share"]): ScriptTask {
  const { goal, remoteData, metric = metricInGoal(goal) } = flags;
  if (!goal) {
    const folders = data !== undefined && isFolder(data) && !flags.mode ? `\nOr give ${FOLDERS}.` : "";
    throw new UserFault(`Say what to do: --target COL for a table, or --goal "..." for any other task.${folders}`);
  }
  const stray = isFile(metric) ? "metric FILE.py" : VERIFIED_ONLY.find((name) => flags[name] !== undefined);
  if (stray) throw new UserFault(`--${stray} belongs to verified mode. Use it with --target, or say it in --goal.`);
  if (data !== undefined && remoteData !== undefined) throw new UserFault("Give DATA or --remote-data, not both.");
  const source =
    data !== undefined ? { local: resolve(data) } : remoteData !== undefined ? { remote: remoteData } : null;
  return {
    mode: "script",
    goal,
    ...(metric ? { metric } : { metric: FALLBACK_METRIC, metricOpen: true }),
    share,
    data: source,
  };
}
