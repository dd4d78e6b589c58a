import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Host, HostInfo, Job, JobEnd } from "../../host/host.ts";
import type { RunState } from "../../journal/state.ts";
import { attemptName } from "../../paths.ts";
import type { Progress } from "../../progress.ts";
import type { Member, Rule } from "../../task/scoring/index.ts";
import type { NewRows, Predictions, Schema } from "../../task/table/index.ts";
import { counted } from "../../text.ts";
import { failureOf } from "../failure.ts";
import type { Machine } from "../mode.ts";
import { aligned } from "./bytes.ts";
import type { Probe } from "./importance.ts";
import { type Layout, labelsAt } from "./layout.ts";
import { readRecord } from "./records.ts";
import { machineOf, PRELOAD, runnerFiles } from "./runner.ts";

/** model/model.json */
export interface ModelFacts {
  format: 1;
  python: string;
  schema: Schema;
  rule: Rule;
  members: (Member & { folder: string; params: unknown })[];
  /** For a row without its file, where no member has met one: the classes' shares, or the mean. */
  fallback?: number[];
}

export type Finisher = Machine & { layout: Layout; state: RunState; progress: Progress };

export interface Refit {
  id: string;
  members: Member[];
  rule: Rule;
  /** Local pickles of members that were refitted before. */
  fitted: ReadonlyMap<number, string>;
  test: NewRows | null;
  /** What a script is told that it has at most, and when the job is ended. */
  seconds: number;
  limit: number;
  /** How to measure the columns' importance to the first member afterwards, if `seconds` are not up by then. */
  probe?: Probe;
  /** A local folder to work in. The model comes home to its `model/`. */
  staging: string;
}

export interface Refitted {
  /** Local pickles, by attempt. */
  fitted: Map<number, string>;
  /** Why a member cannot be delivered, by attempt. Where there is none, the model is whole. */
  failures: Map<number, string>;
  answers: Predictions | null;
}

export function memberFolder(attempt: number): string {
  return `attempt-${attemptName(attempt)}`;
}

/** All that these jobs have on the host. Removing a job's folder ends it. */
export function pathsOf(jobs: string[]): string[] {
  return jobs.flatMap((id) => [`jobs/${id}`, `inputs/${id}`]);
}

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 10);
}

/** Starts or adopts a job, and gives its end with the last of its output. */
export async function runJob(host: Host, job: Job, signal: AbortSignal): Promise<{ end: JobEnd; output: string }> {
  let tail = Buffer.alloc(0);
  const keep = (chunk: Buffer) => {
    tail = Buffer.concat([tail, chunk]).subarray(-8000);
  };
  await host.start(job, signal);
  const end = await host.follow(job.id, 0, keep, signal);
  return { end, output: tail.toString() };
}

/** What predict.py wrote for `count` rows, or null where it wrote nothing. */
export async function readAnswers(host: Host, job: string, count: number, schema: Schema, signal: AbortSignal) {
  const classes = schema.classes.length;
  const size = 8 * count * (1 + classes);
  const bytes = await host.read(`jobs/${job}/answers.f64`, size, signal);
  if (bytes?.length !== size) return null;
  const values = new Float64Array(aligned(bytes));
  const predicted = new Float64Array(count).map((_, row) => values[row * (1 + classes)]);
  const probabilities = new Float64Array(count * classes).map((_, i) => values[i + 1 + Math.floor(i / classes)]);
  return { predicted, probabilities: classes > 0 ? probabilities : null } satisfies Predictions;
}

/** Fits the members on all rows in one job, and brings home what came of it. The sealed labels go to `inputs/<id>`. */
export async function refit(
  { layout, host, info, state, progress }: Finisher,
  order: Refit,
  signal: AbortSignal,
): Promise<Refitted> {
  const remote = `jobs/${order.id}`;
  const adopted = (await host.list(remote, signal)).some(({ path }) => path === "plan.json");
  if (!adopted) await host.put(await writeInput(layout, order), `inputs/${order.id}`, signal);
  progress.doing(`Refitting ${counted(order.members.length, "model")} on all rows`);
  const job = await runJob(host, jobOf(layout, info, state, order), signal);

  const files = (await host.list(`${remote}/model`, signal)).filter(({ path }) => !/__pycache__|\.part$/.test(path));
  const model = join(order.staging, "model");
  await rm(order.staging, { recursive: true, force: true });
  await host.fetch(`${remote}/model`, files, model, signal);
  const answers = order.test && (await readAnswers(host, order.id, order.test.count, layout.dataset.schema, signal));

  const result: Refitted = { fitted: new Map(), failures: new Map(), answers };
  const failure = failureOf(job, info);
  const general = failure && "reason" in failure ? failure.reason : "The job left no result.";
  for (const { attempt } of order.members) {
    const path = (name: string) => join(model, memberFolder(attempt), name);
    if (existsSync(path("failure.txt"))) result.failures.set(attempt, await readFile(path("failure.txt"), "utf8"));
    else if (existsSync(path("model.pkl"))) result.fitted.set(attempt, path("model.pkl"));
    else result.failures.set(attempt, general);
  }
  // With no member to blame for missing answers the lightest goes, so that every round gets further.
  const lightest = order.members[order.members.length - 1].attempt;
  if (order.test && !answers && result.failures.size === 0) result.failures.set(lightest, general);
  return result;
}

async function writeInput(layout: Layout, { staging, test, members, fitted }: Refit): Promise<string> {
  const input = join(staging, "input");
  await mkdir(input, { recursive: true });
  const everyRow = layout.hostRows.map((_, position) => position);
  await writeFile(join(input, "labels.f64"), labelsAt(layout, everyRow));
  await test?.writeFeatures(join(input, "test.parquet"));
  for (const { attempt } of members) {
    const pickle = fitted.get(attempt);
    if (pickle) await copyFile(pickle, join(input, `${memberFolder(attempt)}.pkl`));
  }
  return input;
}

function jobOf(layout: Layout, info: HostInfo, state: RunState, order: Refit): Job {
  const runner = runnerFiles();
  const members = order.members.map((member) => ({
    ...member,
    folder: memberFolder(member.attempt),
    record: readRecord(layout, member.attempt),
    script: state.attempts.find(({ id }) => id === member.attempt)?.script ?? "",
  }));
  const facts: ModelFacts = {
    format: 1,
    python: info.python,
    schema: layout.dataset.schema,
    rule: order.rule,
    members: members.map(({ attempt, weight, folder, record }) => ({
      attempt,
      weight,
      folder,
      params: JSON.parse(record.params),
    })),
    fallback: layout.dataset.schema.files?.blanks === false ? averageOf(layout) : undefined,
  };
  const slowestFirst = members.toSorted((a, b) => b.record.cost.fit - a.record.cost.fit);
  const plan = {
    ...machineOf(info),
    probe: order.probe && { ...order.probe, member: members[0].folder, by: order.seconds },
    members: slowestFirst.map(({ folder, record: { params, cost } }) => ({
      folder,
      params,
      parallel: cost.parallel,
      threads: cost.threads,
      // Never less than it took, or it would deliver a lesser model than was scored.
      seconds: Math.min(cost.promised, Math.max(order.seconds, 2 * cost.fit)),
    })),
  };
  const files = {
    ...runner,
    ...Object.fromEntries(members.map(({ folder, script }) => [`model/${folder}/script.py`, script])),
    "model/predict.py": runner["predict.py"],
    "model/cells.py": runner["cells.py"],
    "model/contract.py": runner["contract.py"],
    "model/model.json": `${JSON.stringify(facts, null, 2)}\n`,
    "plan.json": JSON.stringify(plan),
  };
  return { id: order.id, files, argv: ["refit.py"], seconds: order.limit, preload: PRELOAD };
}

function averageOf({ board: { labels, width } }: Layout): number[] {
  const sums = Array<number>(width).fill(0);
  for (const value of labels.y) {
    if (width === 1) sums[0] += value;
    else sums[value]++;
  }
  return sums.map((sum) => sum / labels.y.length);
}

/** Puts a folder in another's place, which at no moment holds a part of either. */
export async function replaceFolder(from: string, to: string): Promise<void> {
  const old = `${from}.old`;
  if (existsSync(to)) await rename(to, old);
  await rename(from, to);
  await rm(old, { recursive: true, force: true });
}
