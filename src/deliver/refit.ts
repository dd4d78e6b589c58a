import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { aligned } from "../files.ts";
import type { Host, HostInfo, Job } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import type { NewRows, Predictions } from "../problem/index.ts";
import { meanPredictions } from "../problem/outputs/several.ts";
import { copyTables } from "../problem/related/store.ts";
import type { Member, Rule } from "../problem/scoring/index.ts";
import * as scoring from "../problem/scoring/index.ts";
import { runSplit } from "../problem/split-choice.ts";
import type { Progress } from "../progress.ts";
import { runFiles } from "../run-folder.ts";
import { counted } from "../text.ts";
import { jobFailure } from "../validate/failure.ts";
import { accessTo, writeLabels } from "../validate/host-data.ts";
import { libraryFiles } from "../validate/library.ts";
import { floatArrayType, isBuiltIn, readRecord } from "../validate/records.ts";
import { denseRanks, hostPositions, inRowOrder, type RunData } from "../validate/run-data.ts";
import { hostResources, type Machine, PRELOAD, readWithin, runJob, runnerFiles } from "../validate/runner.ts";
import type { Probe } from "./importance.ts";
import { type ModelFacts, memberFolder, readAnswers } from "./model.ts";
import { modelFiles } from "./model-files.ts";

export type FinishContext = Machine & {
  run: RunData;
  state: RunState;
  progress: Progress;
  onRefit?(limit: number): void;
};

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
  /** How to measure the columns' importance to one member afterwards. */
  probe?: Probe & { attempt: number };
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

/** Fits and tries the members in one job, and brings home what came of it. The sealed labels go to `inputs/<id>`. */
export async function refit(
  { run, host, info, state, progress }: FinishContext,
  order: Refit,
  signal: AbortSignal,
): Promise<Refitted> {
  const remote = `jobs/${order.id}`;
  const adopted = (await host.list(remote, signal)).some(({ path }) => path === "plan.json");
  if (!adopted) await host.put(await writeInput(run, order), `inputs/${order.id}`, signal);
  const models = modelsIn(order);
  progress.doing(`Refitting ${counted(models.length, "model")} on ${order.folds ? "the folds" : "all rows"}`);
  const job = await runJob(host, refitJob(run, info, state, order), signal);

  const files = (await host.list(`${remote}/model`, signal)).filter(({ path }) => !/__pycache__|\.part$/.test(path));
  const model = join(order.staging, "model");
  await rm(order.staging, { recursive: true, force: true });
  await host.fetch(`${remote}/model`, files, model, signal);
  // The host has only what its rows know of them, and new rows may need any of the rest.
  await copyTables(run.dataset.schema, runFiles(run.folder).table, model);
  const answers = order.test && (await readAnswers(host, order.id, order.test.count, run.dataset.schema, signal));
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
        run,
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
async function readSealed(run: RunData, host: Host, paths: string[], signal: AbortSignal) {
  const Floats = floatArrayType(run);
  const size = run.sealed.length * run.evaluation.width * Floats.BYTES_PER_ELEMENT;
  const parts = [];
  for (const path of paths) {
    const bytes = await readWithin(host, path, size, signal);
    if (bytes?.length !== size) return null;
    parts.push({ weight: 1, predictions: new Floats(aligned(bytes)) });
  }
  const mean = inRowOrder(scoring.mix(parts), denseRanks(run.sealed, hostPositions(run)));
  return mean.every(Number.isFinite) ? mean : null;
}

async function writeInput(run: RunData, { staging, test, members, fitted }: Refit): Promise<string> {
  const input = join(staging, "input");
  await mkdir(input, { recursive: true });
  const { hostRows, evaluation } = run;
  const everyRow = hostRows.map((_, position) => position);
  const unsealed = everyRow.filter((position) => evaluation.split.fold[hostRows[position]] !== scoring.SEALED);
  writeLabels(run, input, "all", everyRow);
  writeLabels(run, input, "unsealed", unsealed);
  await test?.writeFeatures(join(input, "test.parquet"));
  await test?.writeTables(input);
  for (const { attempt } of members) {
    const pickle = fitted.get(attempt);
    if (pickle) await copyFile(pickle, join(input, `${memberFolder(attempt)}.pkl`));
  }
  return input;
}

function refitJob(run: RunData, info: HostInfo, state: RunState, order: Refit): Job {
  const members = modelsIn(order).map((member) => ({
    ...member,
    record: readRecord(run, member.attempt),
    script: state.attempts.find(({ id }) => id === member.attempt)?.script ?? "",
  }));
  const { task } = run;
  const split = runSplit(task);
  const facts: Omit<ModelFacts, "members"> = {
    format: 1,
    python: info.python,
    training: {
      rows: run.hostRows.length,
      order: split.kind === "time" ? split.columns.filter((name) => name !== task.group) : [task.order ?? []].flat(),
      group: task.group,
    },
    backtested: order.sealed === "backtest" || undefined,
    ...modelFacts(run, order.rule),
  };
  const written = members.map(({ record: { params, cost }, ...member }) => ({
    ...member,
    seconds: Math.ceil(cost.promised),
    params,
  }));
  const slowestFirst = members.toSorted((a, b) => b.record.cost.fit - a.record.cost.fit);
  const lastFold = scoring.fitCount(run.evaluation.split) - 1;
  const { stdin, table } = accessTo(run, order.folds ?? ["all", "unsealed", lastFold]);
  const plan = {
    ...hostResources(info),
    ...table,
    lastFold,
    probe: order.probe && {
      ...order.probe,
      member: members.find(({ attempt }) => attempt === order.probe?.attempt)?.folder,
      by: order.seconds,
    },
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
    ...Object.fromEntries(members.map(({ folder, script }) => [`fits/${folder}/script.py`, script])),
    ...Object.fromEntries(Object.entries(modelFiles(facts, written)).map(([path, text]) => [`model/${path}`, text])),
    "plan.json": JSON.stringify(plan),
  };
  return { id: order.id, files, argv: ["code/refit.py"], stdin, seconds: order.limit, preload: PRELOAD };
}

/** What model.json says whichever the members are. The notebook's model has the same. */
export function modelFacts(run: RunData, rule: Rule) {
  return {
    rule,
    loss: run.dataset.scorer.loss,
    schema: run.dataset.schema,
    fallback: run.dataset.schema.files?.blanks === false ? meanPredictions(run.evaluation.labels) : undefined,
  };
}
