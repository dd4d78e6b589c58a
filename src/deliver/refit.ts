import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { aligned } from "../files.ts";
import type { Host, HostInfo, Job, JobEnd } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import type { NewRows, Predictions, Schema } from "../problem/index.ts";
import type { Member, Rule } from "../problem/scoring/index.ts";
import * as scoring from "../problem/scoring/index.ts";
import type { Progress } from "../progress.ts";
import { attemptName } from "../run-folder.ts";
import { counted } from "../text.ts";
import { jobFailure } from "../validate/failure.ts";
import { accessTo, writeLabels } from "../validate/host-data.ts";
import { denseRanks, hostPositions, inRowOrder, type Layout } from "../validate/layout.ts";
import { libraryFiles } from "../validate/library.ts";
import { floatArrayType, isBuiltIn, readRecord } from "../validate/records.ts";
import { hostResources, type Machine, PRELOAD, predictorFiles, readWithin, runnerFiles } from "../validate/runner.ts";
import type { Probe } from "./importance.ts";

/** model/model.json */
export interface ModelFacts {
  format: 1;
  python: string;
  schema: Schema;
  /** `context.loss`. Models of the first release lack it. */
  loss?: string;
  rule: Rule;
  /** `fold`: no refit succeeded, so this is that fold's model. */
  members: (Member & { folder: string; params: unknown; fold?: number })[];
  /** The sealed score is that of the members fitted on all the other rows, and not of the folds' models. */
  backtested?: boolean;
  /** For a row without its file, where no member has met one: the classes' shares, or the mean. */
  fallback?: number[];
}

export type FinishContext = Machine & { layout: Layout; state: RunState; progress: Progress };

export interface Refit {
  id: string;
  members: Member[];
  rule: Rule;
  /** Local pickles of members that were refitted before. */
  fitted: ReadonlyMap<number, string>;
  /** Deliver the models of these folds, in place of one on all rows. */
  folds?: number[];
  /** How the sealed rows are predicted, if at all: by one more fit on the other rows, or by the delivered models. */
  sealed?: "backtest" | "delivered";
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
  /** The predictions for the sealed rows of the members that were fitted now, by attempt. */
  sealed: Map<number, scoring.Predictions>;
  /** Why a member cannot be delivered, by attempt. Where there is none, the model is whole. */
  failures: Map<number, string>;
  answers: Predictions | null;
}

export function memberFolder(attempt: number, fold?: number): string {
  return `attempt-${attemptName(attempt)}${fold === undefined ? "" : `-fold-${fold}`}`;
}

/** The models in model/: one for each member, or for each of its folds. */
function modelsIn({ members, folds }: Refit) {
  return members.flatMap(({ attempt, weight }) =>
    (folds ?? [undefined]).map((fold) => {
      return { attempt, weight: weight / (folds?.length ?? 1), folder: memberFolder(attempt, fold), fold };
    }),
  );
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
  const bytes = await readWithin(host, `jobs/${job}/answers.f64`, size, signal);
  if (bytes?.length !== size) return null;
  const values = new Float64Array(aligned(bytes));
  const predicted = new Float64Array(count).map((_, row) => values[row * (1 + classes)]);
  const probabilities = new Float64Array(count * classes).map((_, i) => values[i + 1 + Math.floor(i / classes)]);
  return { predicted, probabilities: classes > 0 ? probabilities : null } satisfies Predictions;
}

/** Fits and tries the members in one job, and brings home what came of it. The sealed labels go to `inputs/<id>`. */
export async function refit(
  { layout, host, info, state, progress }: FinishContext,
  order: Refit,
  signal: AbortSignal,
): Promise<Refitted> {
  const remote = `jobs/${order.id}`;
  const adopted = (await host.list(remote, signal)).some(({ path }) => path === "plan.json");
  if (!adopted) await host.put(await writeInput(layout, order), `inputs/${order.id}`, signal);
  const models = modelsIn(order);
  progress.doing(`Refitting ${counted(models.length, "model")} on ${order.folds ? "the folds" : "all rows"}`);
  const job = await runJob(host, refitJob(layout, info, state, order), signal);

  const files = (await host.list(`${remote}/model`, signal)).filter(({ path }) => !/__pycache__|\.part$/.test(path));
  const model = join(order.staging, "model");
  await rm(order.staging, { recursive: true, force: true });
  await host.fetch(`${remote}/model`, files, model, signal);
  const answers = order.test && (await readAnswers(host, order.id, order.test.count, layout.dataset.schema, signal));
  const left = new Set((await host.list(remote, signal)).map(({ path }) => path));
  const busy = String(await host.read(`${remote}/busy.txt`, 2 ** 20, signal)).split("\n");

  const result: Refitted = { fitted: new Map(), sealed: new Map(), failures: new Map(), answers };
  const failure = jobFailure(job, info);
  const general = failure && "reason" in failure ? failure.reason : "The job left no result.";
  for (const { attempt, folder } of models) {
    const path = join(model, folder, "failure.txt");
    if (existsSync(path)) result.failures.set(attempt, await readFile(path, "utf8"));
    else if (busy.includes(folder)) result.failures.set(attempt, general);
  }
  const whole = order.test ? answers !== null : left.has("answers.f64");
  // A job that was ended may have left a model that was never tried.
  for (const { attempt } of whole || !failure ? order.members : []) {
    if (result.failures.has(attempt) || order.fitted.has(attempt)) continue;
    const folders = models.filter((one) => one.attempt === attempt).map(({ folder }) => folder);
    const pickles = folders.map((folder) => join(model, folder, "model.pkl"));
    const sealed =
      order.sealed &&
      (await readSealed(
        layout,
        host,
        folders.map((folder) => `${remote}/sealed/${folder}`),
        signal,
      ));
    if (sealed === null || !pickles.every(existsSync)) result.failures.set(attempt, general);
    else if (!order.folds) result.fitted.set(attempt, pickles[0]);
    if (sealed) result.sealed.set(attempt, sealed);
  }
  // With no member to blame the lightest goes, so that every round gets further.
  if (!whole && result.failures.size === 0) result.failures.set(models[models.length - 1].attempt, general);
  return result;
}

/** The mean of the predictions for the sealed rows in these files, or null where one is absent or makes no sense. */
async function readSealed(layout: Layout, host: Host, paths: string[], signal: AbortSignal) {
  const Floats = floatArrayType(layout);
  const size = layout.sealed.length * layout.evaluation.width * Floats.BYTES_PER_ELEMENT;
  const parts = [];
  for (const path of paths) {
    const bytes = await readWithin(host, path, size, signal);
    if (bytes?.length !== size) return null;
    parts.push({ weight: 1, predictions: new Floats(aligned(bytes)) });
  }
  const mean = inRowOrder(scoring.mix(parts), denseRanks(layout.sealed, hostPositions(layout)));
  return mean.every(Number.isFinite) ? mean : null;
}

async function writeInput(layout: Layout, { staging, test, members, fitted }: Refit): Promise<string> {
  const input = join(staging, "input");
  await mkdir(input, { recursive: true });
  const { hostRows, evaluation } = layout;
  const everyRow = hostRows.map((_, position) => position);
  const unsealed = everyRow.filter((position) => evaluation.split.fold[hostRows[position]] !== scoring.SEALED);
  writeLabels(layout, input, "all", everyRow);
  writeLabels(layout, input, "unsealed", unsealed);
  await test?.writeFeatures(join(input, "test.parquet"));
  for (const { attempt } of members) {
    const pickle = fitted.get(attempt);
    if (pickle) await copyFile(pickle, join(input, `${memberFolder(attempt)}.pkl`));
  }
  return input;
}

function refitJob(layout: Layout, info: HostInfo, state: RunState, order: Refit): Job {
  const members = modelsIn(order).map((member) => ({
    ...member,
    record: readRecord(layout, member.attempt),
    script: state.attempts.find(({ id }) => id === member.attempt)?.script ?? "",
  }));
  const facts: ModelFacts = {
    format: 1,
    python: info.python,
    schema: layout.dataset.schema,
    loss: layout.dataset.scorer.loss,
    rule: order.rule,
    members: members.map(({ attempt, weight, folder, fold, record }) => ({
      attempt,
      weight,
      folder,
      fold,
      params: JSON.parse(record.params),
    })),
    backtested: order.sealed === "backtest" || undefined,
    fallback: layout.dataset.schema.files?.blanks === false ? averagePredictions(layout) : undefined,
  };
  const slowestFirst = members.toSorted((a, b) => b.record.cost.fit - a.record.cost.fit);
  const lastFold = scoring.fitCount(layout.evaluation.split) - 1;
  const { stdin, table } = accessTo(layout, order.folds ?? ["all", "unsealed", lastFold]);
  const plan = {
    ...hostResources(info),
    ...table,
    lastFold,
    probe: order.probe && { ...order.probe, member: members[0].folder, by: order.seconds },
    members: slowestFirst.map(({ folder, fold, script, record: { params, cost } }) => ({
      folder,
      labels: String(fold ?? "all"),
      sealed: order.sealed ?? null,
      trusted: isBuiltIn(script, state),
      params,
      parallel: cost.parallel,
      threads: cost.threads,
      // Never less than it took, or it would deliver a lesser model than was scored.
      seconds: Math.min(cost.promised, Math.max(order.seconds, 2 * cost.fit)),
    })),
  };
  const scripts = members.map(({ script }) => script);
  const files = {
    ...runnerFiles("code/"),
    ...libraryFiles(scripts, "code/"),
    ...libraryFiles(scripts, "model/"),
    ...Object.fromEntries(
      members.flatMap(({ folder, script }) => ["fits", "model"].map((copy) => [`${copy}/${folder}/script.py`, script])),
    ),
    ...predictorFiles("model/"),
    "model/model.json": `${JSON.stringify(facts, null, 2)}\n`,
    "plan.json": JSON.stringify(plan),
  };
  return { id: order.id, files, argv: ["code/refit.py"], stdin, seconds: order.limit, preload: PRELOAD };
}

function averagePredictions({ evaluation: { labels, width } }: Layout): number[] {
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
