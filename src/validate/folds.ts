import { z } from "zod";
import { withoutCells } from "../data/table/without-cells.ts";
import { aligned } from "../files.ts";
import type { Outcome } from "../journal/events.ts";
import { fitCount, type Predictions } from "../problem/scoring/index.ts";
import { excerpt, jobFailure } from "./failure.ts";
import { accessTo } from "./host-data.ts";
import { libraryFiles } from "./library.ts";
import { floatArrayType } from "./records.ts";
import { denseRanks, hostPositions, inRowOrder, type RunData } from "./run-data.ts";
import { type AttemptContext, hostResources, type JobResult, PRELOAD, readWithin, runnerFiles } from "./runner.ts";

/** What folds.py is asked to do. */
export interface Plan {
  folds: number[];
  /** JSON objects, merged in order. */
  params: string[];
  /** The params are final: `settle` has been called. */
  settled: boolean;
  tune: { seed: number; trials: { point: string; loss: number }[] } | null;
  /** Try a small sample first. */
  sample: boolean;
  /** End after the first folds where the rest would take more seconds than this. */
  pauseOver: number | null;
  /** The script is a built-in candidate's, so it is not confined, settles once and shares its cache among the folds. */
  trusted: boolean;
  /** The folds are given their labels in shuffled order. */
  shuffled: boolean;
  /** The seconds that the attempt's earlier folds were promised, which is the most for these, and that the last took. */
  promised: number | null;
  pace: number | null;
  /** The fold that measures how far each column moves its predictions. */
  movesIn: number | null;
}

const TRACEBACK = "Traceback (most recent call last):";
const MAX_TEXT = 2 ** 20;
const Header = z.object({
  params: z.string(),
  given: z.string(),
  point: z.string().nullable(),
  tunable: z.boolean(),
  parallel: z.boolean(),
  threads: z.number(),
  promised: z.number(),
  start: z.number(),
  settle: z.number(),
  confined: z.boolean(),
  sizes: z.array(z.number()),
  times: z.array(
    z.object({
      fit: z.number(),
      predict: z.number(),
      save: z.number(),
      /** What the cache of features saved the fold, and will not save the finish. */
      fitSpared: z.number().default(0),
      predictSpared: z.number().default(0),
    }),
  ),
  moves: z.array(z.array(z.tuple([z.string(), z.number().nonnegative()]))).catch([]),
});
const Crash = z.object({ lead: z.string(), error: z.string(), trace: z.string() });

export interface Fold {
  /** In the evaluation's order of rows. */
  valid: Predictions;
  sealed: Predictions;
  times: z.infer<typeof Header>["times"][number];
  /** Each column's name, and how far shuffling it moves the predictions. */
  moves?: [string, number][];
}

/** An attempt's params and its first folds, which may be all or none. */
export interface Progress {
  header: z.infer<typeof Header>;
  folds: Fold[];
}

export type FoldsResult =
  /** `part`: how far a cancelled job had come. */
  { kind: "failed"; outcome: Outcome; part?: Progress } | ({ kind: "done"; job: JobResult } & Progress);

export type RunFolds = (id: string, script: string, plan: Plan, context: AttemptContext) => Promise<FoldsResult>;

/** Runs folds of a script as one job, and reads back what they predicted. */
export function createFoldRunner(run: RunData): RunFolds {
  const { evaluation, task } = run;
  const Floats = floatArrayType(run);
  const files = runnerFiles("code/", ["validate"]);
  const positions = hostPositions(run);
  const sealedRanks = denseRanks(run.sealed, positions);
  const validRanks = Array.from({ length: fitCount(evaluation.split) }, (_, fold) =>
    denseRanks(
      evaluation.split.single
        ? evaluation.rows
        : evaluation.rows.subarray(evaluation.starts[fold], evaluation.starts[fold + 1]),
      positions,
    ),
  );
  const bytesFor = (folds: number[]) =>
    folds.reduce((rows, fold) => rows + validRanks[fold].length + sealedRanks.length, 0) *
    evaluation.width *
    Floats.BYTES_PER_ELEMENT;

  function parse(bytes: Buffer, plan: Plan) {
    const cut = bytes.indexOf("\n") + 1;
    const header = Header.parse(JSON.parse(bytes.toString("utf8", 0, cut)));
    z.record(z.string(), z.unknown()).parse(JSON.parse(header.params));
    // One fold's surplus would be read as the next one's predictions.
    const ran = plan.folds.slice(0, header.times.length);
    const fitting = ran.every((fold, i) => header.sizes[i] === bytesFor([fold]));
    if (!fitting || bytes.length - cut !== bytesFor(ran)) throw new Error("wrong size");
    const values = new Floats(aligned(bytes.subarray(cut)));
    if (!values.every(Number.isFinite)) throw new Error("not finite");
    let at = 0;
    const take = (ranks: Int32Array) => {
      const taken = inRowOrder(values.subarray(at, at + ranks.length * evaluation.width), ranks);
      at += taken.length;
      return taken;
    };
    const folds = header.times.map((times, i) => ({
      valid: take(validRanks[plan.folds[i]]),
      sealed: take(sealedRanks),
      times,
      moves: header.moves[i],
    }));
    return { header, folds };
  }

  /** A script can write these files, so one that makes no sense counts as absent. */
  async function read<T>(
    path: string,
    maxBytes: number,
    parser: (bytes: Buffer) => T,
    { host, signal }: AttemptContext,
  ) {
    const bytes = await readWithin(host, path, maxBytes, signal);
    try {
      return bytes && parser(bytes);
    } catch {
      return null;
    }
  }

  async function explain(id: string, job: JobResult, context: AttemptContext): Promise<Outcome> {
    const { info } = context;
    const bare = task.share === "schema";
    const crashed = job.end.kind === "exited";
    const parser = (bytes: Buffer) => Crash.parse(JSON.parse(bytes.toString()));
    const crash = crashed ? await read(`jobs/${id}/crash.json`, MAX_TEXT, parser, context) : null;
    // Whatever a script prints may be a cell, so only the runner's traceback, masked, is passed on.
    const output = bare ? withoutCells(crash?.trace ?? "") : job.output;
    const failure = jobFailure({ end: job.end, output }, info);
    const { seconds, peakMemory } = job.end;
    if (!failure) {
      const reason = "It ended without leaving its predictions.";
      return { status: "failed", reason, output: excerpt(output), seconds, peakMemory };
    }
    if (!crash || failure.status !== "failed") return failure;
    const general = jobFailure({ end: job.end, output: crash.trace }, info);
    if (general?.status === "failed" && general.reason.startsWith("It ran out of")) {
      return { ...failure, reason: general.reason };
    }
    const error = bare && crash.error ? withoutCells(`${TRACEBACK}\n${crash.error}`).split("\n")[1] : crash.error;
    return { ...failure, reason: `${crash.lead} ${error}`.trim() };
  }

  return async (id, script, plan, context) => {
    const { seconds, info } = context;
    const { stdin, table } = accessTo(run, plan.folds);
    const whole = JSON.stringify({ ...plan, ...table, ...hostResources(info), seconds });
    const job = await context.execute({
      id,
      files: { ...files, ...libraryFiles([script], "code/"), "code/script.py": script, "plan.json": whole },
      argv: ["code/folds.py"],
      stdin,
      seconds,
      preload: PRELOAD,
    });
    const [ended, cancelled] = [job.end.kind === "exited" && job.end.code === 0, job.end.kind === "cancelled"];
    const [path, limit] = [`jobs/${id}/result.bin`, bytesFor(plan.folds) + MAX_TEXT];
    const result = ended || cancelled ? await read(path, limit, (bytes) => parse(bytes, plan), context) : null;
    if (result && result.folds.length >= (ended ? 1 : plan.folds.length)) return { kind: "done", job, ...result };
    return { kind: "failed", outcome: await explain(id, job, context), part: (cancelled && result) || undefined };
  };
}
