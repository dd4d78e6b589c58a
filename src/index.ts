// The library: `nightfit run` and `nightfit resume` for a program, which may bring its own Chat or Host.
import { resolve } from "node:path";
import type { Invocation, RunEnd } from "./app/execute.ts";
import { resumeRun } from "./app/resume.ts";
import { startRun } from "./app/start.ts";
import type { Chat } from "./chat/chat.ts";
import type { Host } from "./host/host.ts";
import type { Metric, TaskKind } from "./problem/metrics/catalog.ts";
import { buildSummary, type Summary } from "./report/summary.ts";

export type { Answer, Chat, Conversation, Message, Reply, Sending, Setback, Usage } from "./chat/chat.ts";
export { UserFault } from "./faults.ts";
export { type Host, type HostFile, type HostInfo, HostReset, type Job, type JobEnd, type Slot } from "./host/host.ts";
export type { Metric, Summary };

/** The flags of `nightfit resume`. Durations are written as there: "90s", "8h". */
export interface ResumeOptions {
  /** A name from the config, or a chat of your own, which is closed at the end. */
  chat?: string | Chat;
  /** A name from the config, or a host of your own, which is stopped and closed at the end. */
  host?: string | Host;
  planner?: string;
  model?: string;
  config?: string;
  mlflow?: string;
  register?: string;
  time?: string;
  attemptTime?: string;
  patience?: string;
  iterations?: number;
  messages?: number;
  spend?: number;
  until?: number;
  /** Aborting it goes straight to the finish, as Ctrl-C does. */
  signal?: AbortSignal;
  /** Where progress is written: by default, stderr. */
  output?: NodeJS.WritableStream;
}

/** The flags of `nightfit run`. */
export interface RunOptions extends ResumeOptions {
  data?: string;
  out?: string;
  /** An earlier run's folder, or your own .py or .ipynb. */
  from?: string;
  goal?: string;
  metric?: Metric;
  mode?: "script" | "verified";
  remoteData?: string;
  share?: "samples" | "schema";
  target?: string | string[];
  weight?: string;
  positive?: string;
  task?: TaskKind;
  train?: string;
  labels?: string;
  test?: string;
  sample?: string;
  id?: string;
  files?: string;
  group?: string;
  order?: string;
  split?: "random";
  drop?: string[];
  keep?: string[];
  join?: string[];
  seed?: number;
  sheet?: string;
  encoding?: string;
  separator?: string;
  decimal?: "point" | "comma";
  dateOrder?: "dmy" | "mdy" | "ymd";
  /** False is `--no-header`. */
  header?: boolean;
  sealed?: number;
  builtin?: boolean;
}

export type Result = Summary & { folder: string };

/** Runs a night. Rejects with a UserFault on bad input, and with the cause where the run could not be finished. */
export async function run(options: RunOptions): Promise<Result> {
  return toResult(await startRun(options.data, toFlags(options), libraryInvocation(options)));
}

/** Goes on with the run in this folder. A chat or host of your own has to be given again. */
export async function resume(folder: string, options: ResumeOptions = {}): Promise<Result> {
  return toResult(await resumeRun(resolve(folder), toFlags(options), libraryInvocation(options)));
}

function toFlags({ chat, host, ...flags }: ResumeOptions): Record<string, unknown> {
  const named = {
    ...flags,
    chat: typeof chat === "string" ? chat : undefined,
    host: typeof host === "string" ? host : undefined,
  };
  return Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined));
}

function libraryInvocation({ chat, host, signal, output = process.stderr }: ResumeOptions): Invocation {
  const never = new AbortController().signal;
  return {
    chat: typeof chat === "object" ? chat : undefined,
    host: typeof host === "object" ? host : undefined,
    output,
    began: Date.now(),
    watch: () => ({ interrupt: signal ?? never, abandon: never }),
  };
}

function toResult({ folder, state, fault }: RunEnd): Result {
  if (fault !== undefined) throw fault;
  return { ...buildSummary(state), folder };
}
