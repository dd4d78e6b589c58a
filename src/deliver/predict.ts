import { randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { keepCopy, markWritten } from "../edited-results.ts";
import { errorMessage, UserFault } from "../faults.ts";
import { replaceFolder } from "../files.ts";
import type { Host, HostInfo } from "../host/host.ts";
import { requirementName } from "../host/requirements.ts";
import type { VerifiedTask } from "../journal/events.ts";
import { getAttempt, isScored, type RunState } from "../journal/state.ts";
import { shortPath, stored } from "../paths.ts";
import { loadDataset, type NewRows, type Predictions, type ReadOptions, readRows } from "../problem/index.ts";
import { type Labelled, readLabelled } from "../problem/labelled.ts";
import { chooseRule, scoreAttempt } from "../problem/scoring/index.ts";
import { seenInFile } from "../problem/seen/seen.ts";
import type { Progress } from "../progress.ts";
import { attemptFiles, runFiles } from "../run-folder.ts";
import { counted } from "../text.ts";
import { jobFailure } from "../validate/failure.ts";
import { writeHostData } from "../validate/host-data.ts";
import { readPredictions } from "../validate/records.ts";
import { openRunData } from "../validate/run-data.ts";
import { REQUIREMENTS, readersFor, runJob } from "../validate/runner.ts";
import { scoreLines } from "./file-score.ts";
import { type ModelFacts, memberFolder, readAnswers, readFacts, readPins } from "./model.ts";
import { writeReadme } from "./readme.ts";
import { digest, refit } from "./refit.ts";

const DAY = 86_400;

export interface PredictOptions {
  state: RunState & { task: VerifiedTask };
  /** The run's folder. */
  folder: string;
  file: string;
  attempt?: number;
  reading?: ReadOptions;
  /** Files to take the places of related tables. */
  joins?: string[];
  /** Runs the user's metric, where the run has one. */
  metricPython?(): Promise<string>;
  /** A local host whose Python environment has this name. It is closed here. */
  openHost(environment: string): Host;
  progress: Progress;
  signal: AbortSignal;
}

/** A file's rows, with the model's answers. */
export interface Answered {
  rows: NewRows;
  answers: Predictions;
  /** The file's targets, if it has them. They are closed with the rest. */
  labelled(): Promise<Labelled | undefined>;
  close(): void;
}

/** Writes `out` in the submission's layout, and gives lines on the score where the file has the target. */
export async function predictFile(
  options: PredictOptions & { out: string },
): Promise<{ rows: number; score: string[] }> {
  const { state, folder, file, out, attempt, reading, joins, progress } = options;
  if (statSync(out, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserFault(`${out} is a folder. Give --out a file, such as ${join(out, "predictions.csv")}.`);
  }
  const answered = await answerFile(options);
  const { rows, answers } = answered;
  const score = async (): Promise<string[]> => {
    const labelled = await answered.labelled();
    if (!labelled) return [];
    for (const warning of labelled.warnings) progress.notice(warning);
    return scoreLines(state, { labelled, answers, attempt, seen: await seenInFile(folder, file, reading, joins) });
  };
  try {
    await mkdir(dirname(out), { recursive: true });
    const copied = keepCopy(stored(), out);
    if (copied) progress.notice(copied);
    await rows.writeSubmission(out, answers);
    markWritten(stored(), out);
    // The predictions were asked for, and stand whatever is wrong with the targets.
    return { rows: rows.count, score: await score().catch((error) => [`There is no score: ${errorMessage(error)}`]) };
  } finally {
    answered.close();
  }
}

/** Runs the model's own predict.py on the file. Warnings go to `progress`. */
export async function answerFile(options: PredictOptions): Promise<Answered> {
  const { state, folder, attempt, progress } = options;
  const { model } = attempt === undefined ? runFiles(folder) : attemptFiles(folder, attempt);
  const exists = existsSync(join(model, "model.json"));
  if (attempt === undefined && !exists) {
    throw new UserFault(`${folder} has no model yet. Finish the run with nightfit resume, or pass --attempt N.`);
  }
  if (attempt !== undefined && !state.attempts.some((other) => other.id === attempt && isScored(other))) {
    const hint = state.best ? `The best one is ${state.best.id}.` : "No attempt of this run has one.";
    throw new UserFault(`Attempt ${attempt} has no score, so it cannot predict. ${hint}`);
  }
  const facts = exists ? await readFacts(model) : await refitAttempt(options, attempt ?? 0, model);
  const rows = await readRows(options.file, facts.schema, progress, options.reading, {
    folder: model,
    joins: options.joins,
  });
  let labelled: Labelled | undefined;
  const close = (): void => {
    labelled?.close();
    rows.close();
  };
  try {
    for (const warning of rows.warnings) progress.notice(warning);
    return {
      rows,
      answers: await answer(options, model, facts, rows),
      async labelled() {
        labelled ??= await readLabelled(options.file, rows, facts.schema, { ...options, group: state.task.group });
        return labelled;
      },
      close,
    };
  } catch (error) {
    close();
    throw error;
  }
}

/** Lends a prepared host and a job's id, and leaves nothing of that job behind. */
async function onHost<T>(
  { openHost, progress, signal }: PredictOptions,
  requirements: string[],
  use: (host: Host, info: HostInfo, id: string) => Promise<T>,
): Promise<T> {
  const host = openHost(`predict-${digest(requirements)}`);
  const id = `predict-${randomUUID()}`;
  try {
    progress.doing("Preparing Python with the model's packages");
    await host.connect(signal);
    const info = await host.prepare(requirements, signal);
    try {
      return await use(host, info, id);
    } finally {
      await host.remove(["data", "."], AbortSignal.timeout(20_000));
    }
  } finally {
    await host.close();
  }
}

async function answer(options: PredictOptions, model: string, facts: ModelFacts, rows: NewRows) {
  const { progress, signal } = options;
  const data = await mkdtemp(join(tmpdir(), "nightfit-predict-"));
  try {
    await rows.writeFeatures(join(data, "rows.parquet"));
    await rows.files?.place(data);
    await rows.writeTables(data);
    return await onHost(options, await readPins(model), async (host, info, id) => {
      await host.put(data, `inputs/${id}/rows`, signal);
      await host.put(model, `inputs/${id}/model`, signal);
      progress.doing(`Predicting ${counted(rows.count, "row")}`);
      const input = `../../inputs/${id}`;
      const argv = [
        `${input}/model/predict.py`,
        `${input}/rows/rows.parquet`,
        "answers.f64",
        "--device",
        info.gpus.length ? "cuda" : "cpu",
      ];
      const job = await runJob(host, { id, files: {}, argv, seconds: DAY }, signal);
      const answers = await readAnswers(host, id, rows.count, facts.schema, signal);
      if (answers) return answers;
      const failure = jobFailure(job, info);
      const cause =
        job.end.kind === "exited"
          ? job.output.trim().split("\n").at(-1)
          : failure && "reason" in failure && failure.reason;
      const fix =
        minor(info.python) === minor(facts.python)
          ? "Check the file against the training table, or try another model with --attempt N."
          : `It was fitted with Python ${minor(facts.python)}, and this is ${minor(info.python)}: set NIGHTFIT_PYTHON to match.`;
      throw new UserFault(`The model could not predict ${options.file}: ${cause}\n${fix}`);
    });
  } finally {
    await rm(data, { recursive: true, force: true });
  }
}

function minor(python: string): string | undefined {
  return python.match(/\d+\.\d+/)?.[0];
}

/** Makes a model folder of one attempt, from the stored table. */
async function refitAttempt(options: PredictOptions, attempt: number, model: string) {
  const { state, folder, progress, signal } = options;
  const python = state.task.custom && (await options.metricPython?.());
  const dataset = await loadDataset(runFiles(folder).table, python);
  const staging = runFiles(folder).refitStaging(randomUUID());
  try {
    // A file that cannot be read is refused before the refit, not after it.
    const tables = { folder: runFiles(folder).table, joins: options.joins };
    (await readRows(options.file, dataset.schema, progress, options.reading, tables)).close();
    const run = openRunData(state.task, dataset, state.seed, folder);
    const delivered = join(runFiles(folder).model, memberFolder(attempt), "model.pkl");
    const fitted = new Map(existsSync(delivered) ? [[attempt, delivered]] : []);
    const { oof } = readPredictions(run, attempt);
    const rule = chooseRule(run.evaluation, oof);
    const members = [{ attempt, weight: 1 }];
    await onHost(options, modelRequirements(state, attempt, readersFor(dataset.schema)), async (host, info, id) => {
      await host.useData({ local: await writeHostData(run) }, signal);
      const order = {
        id,
        members,
        rule,
        fitted,
        test: null,
        seconds: DAY,
        limit: DAY,
        staging,
      };
      const failure = (await refit({ run, host, info, state, progress }, order, signal)).failures.get(attempt);
      if (failure) throw new UserFault(`Attempt ${attempt} could not be refitted here; try another.\n${failure}`);
    });
    const blend = { members, score: scoreAttempt(run.evaluation, oof).score };
    await writeReadme(join(staging, "model"), run, state, { blend, sealed: null });
    await replaceFolder(join(staging, "model"), model);
    progress.notice(`Attempt ${attempt} alone is now a model of its own: ${shortPath(model)}`);
    return await readFacts(model);
  } finally {
    dataset.close();
    await rm(staging, { recursive: true, force: true });
  }
}

/** What the run had installed by the time of this attempt, at the run's versions where those are known. */
function modelRequirements(state: RunState, attempt: number, readers: string[]): string[] {
  const host = state.hosts.get(getAttempt(state, attempt).place.host)?.info ?? state.host;
  const installed = state.attempts.flatMap((other) => (other.id <= attempt && isScored(other) && other.install) || []);
  const pinned = [...REQUIREMENTS, ...readers, ...installed].map((requirement) => {
    const name = requirementName(requirement);
    const version = host?.packages[name];
    return version ? `${name}==${version.replace(/\+.*/, "")}` : requirement;
  });
  return [...new Set(pinned)].sort();
}
