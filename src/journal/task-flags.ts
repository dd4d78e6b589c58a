// The flags that say what a run's task is, for `--from RUN` and for a command to start anew. None is of the budget or the wiring.
import { existsSync } from "node:fs";
import { shortPath } from "../paths.ts";
import { NONE } from "../problem/contest/file-roles.ts";
import { runSplit } from "../problem/split-choice.ts";
import { storedFacts } from "../problem/stored.ts";
import { runFiles } from "../run-folder.ts";
import { oneLine } from "../text.ts";
import type { ScriptTask, VerifiedTask } from "./events.ts";
import type { RunState } from "./state.ts";

type Flags = Record<string, unknown>;

export const VERIFIED_ONLY = [
  "target",
  "weight",
  "positive",
  "train",
  "labels",
  "test",
  "sample",
  "id",
  "files",
  "group",
  "order",
  "series",
  "horizon",
  "split",
  "drop",
  "keep",
  "join",
  "task",
  "sealed",
] as const;

export const asksForVerified = (flags: Record<string, unknown>): boolean =>
  VERIFIED_ONLY.some((name) => flags[name] !== undefined);

export interface Inherited {
  data: string | undefined;
  flags: Flags;
  /** Those that were filled in, as the user would type them. */
  taken: string;
}

/** A flag that is given replaces the earlier run's, and `none` takes it away. */
export function inheritFlags(folder: string, state: RunState, data: string | undefined, given: Flags): Inherited {
  const { task, seed } = state;
  const sameData = data === undefined && given.remoteData === undefined;
  const { data: before, ...own } =
    task.mode === "verified" ? verifiedFlags(folder, task, given, sameData) : scriptFlags(task, given, sameData);
  const earlier: Flags = { ...own, seed: seed || undefined, share: task.share === "schema" ? task.share : undefined };

  const flags = { ...given };
  const taken = sameData && before ? [typed(shortPath(before))] : [];
  for (const [name, value] of Object.entries(earlier)) {
    const values = [value].flat().filter((one) => one !== undefined && one !== "");
    if (values.length === 0) continue;
    if (String(given[name]) === NONE) flags[name] = undefined;
    if (given[name] !== undefined) continue;
    flags[name] = value;
    const flag = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    if (name !== "mode") taken.push(...values.map((one) => `--${flag} ${typed(String(one))}`));
  }
  return { data: sameData ? before : data, flags, taken: taken.join(" ") };
}

function typed(value: string): string {
  return /^[\w./@:,=-]+$/.test(value) ? value : JSON.stringify(oneLine(value, 60));
}

function scriptFlags({ goal, metric, metricOpen, data }: ScriptTask, given: Flags, sameData: boolean) {
  const script = given.mode !== "verified" && !asksForVerified(given);
  return {
    data: data && "local" in data ? data.local : undefined,
    remoteData: sameData && data && "remote" in data ? data.remote : undefined,
    mode: script ? "script" : undefined,
    goal,
    metric: metricOpen ? undefined : metric,
  };
}

function verifiedFlags(folder: string, task: VerifiedTask, given: Flags, sameData: boolean) {
  const { schema } = storedFacts(folder);
  const data = task.contest?.folder ?? task.data;
  const target = task.targets ?? [task.target];
  if (given.target !== undefined && String(given.target) !== String(target)) return { data };

  const named = (name: string) => [given[name]].flat().flatMap((text) => [text, ...String(text).split(",")]);
  // A contest's folder names its own files.
  const ownFiles = !(sameData && task.contest);
  const file = (path?: string) => (sameData && ownFiles && path && existsSync(path) ? shortPath(path) : undefined);
  const sameKind = given.task === undefined || given.task === task.kind;
  const plainTarget = sameKind && !task.targets;
  return {
    data,
    mode: "verified",
    target,
    goal: ownFiles ? task.goal : undefined,
    metric: sameKind ? (task.custom ? shortPath(runFiles(folder).metricSource) : task.metric) : undefined,
    // More rows can make the other class the rarer one, or give a number too many values to be taken as classes.
    positive: plainTarget && task.kind === "binary" ? schema.classes[1] : undefined,
    task: plainTarget && task.kind !== "binary" ? task.kind : undefined,
    weight: task.weight,
    id: task.id,
    files: ownFiles ? task.files : undefined,
    ...splitFlags(task, schema.forecast, given),
    drop: task.drop.filter((name) => !named("keep").includes(name)),
    keep: task.keep?.filter((name) => !named("drop").includes(name)),
    join: (ownFiles ? task.joins : undefined)
      ?.filter(({ found }) => !found)
      .flatMap(({ file: path, keys, test }) => [shortPath(path) + (keys ? `:${keys}` : ""), file(test) ?? []].flat()),
    labels: file(task.labels),
    test: file(task.test),
    sample: file(task.sample),
  };
}

/** A split that nightfit chose is chosen again, but a forecast stays one without the test file that implied it. */
function splitFlags(task: VerifiedTask, forecast: { series: string[]; horizon: number } | undefined, given: Flags) {
  if (given.split !== undefined) return {};
  const { order, group } = task;
  if (forecast) return { order, series: forecast.series, horizon: given.test ? undefined : forecast.horizon };
  const { kind, why } = runSplit(task);
  if (!why.startsWith("--")) return {};
  if (kind !== "random") return { order, group };
  return given.order === undefined && given.group === undefined ? { split: kind } : {};
}
