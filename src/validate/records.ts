import { readFileSync } from "node:fs";
import { aligned, replaceFile, toBytes } from "../files.ts";
import type { Comparison, Proposal } from "../journal/events.ts";
import { type Attempt, builtInRoot, type RunState } from "../journal/state.ts";
import { blend, type Entrant, type Gap, type Member, type Predictions } from "../problem/scoring/index.ts";
import { attemptFiles } from "../run-folder.ts";
import { hasModules } from "./library.ts";
import type { RunData } from "./run-data.ts";

/** What an attempt would cost at the finish, in seconds, going by its folds. */
export interface Cost {
  /** Importing its libraries and reading the table. */
  start: number;
  /** Fitting on all rows, with `threads`. */
  fit: number;
  threads: number;
  parallel: boolean;
  /** Saving, sending and loading the model, and predicting the test rows. */
  deliver: number;
  /** The work on the test rows that the folds found in the cache for their own. */
  uncached?: number;
  /** The `context.seconds` that would match what its folds were given. */
  promised: number;
}

/** What is kept of a scored attempt beside its predictions. It is read when needed, so memory stays flat. */
export interface AttemptRecord {
  /** As Python wrote them: JavaScript would turn 1.0 into 1, which means something else to scikit-learn. */
  params: string;
  /** The same before `settle`. Tuning starts from these, since what was settled for one point is wrong for another. */
  given: string;
  /** Where Optuna chose the params: its point, as the runner takes it back. */
  point: string | null;
  loss: number;
  gap: Gap | null;
  cost: Cost;
  /** The blend once this attempt had been offered to it. */
  blend: Member[];
}

export interface AttemptPredictions {
  oof: Predictions;
  sealed: Predictions;
}

/** Whether nightfit wrote all of this script itself. A tuned attempt has its parent's. */
export function isBuiltIn(script: string, state: RunState): boolean {
  const isOurs = (attempt: Attempt) => attempt.source === "builtin" && attempt.script === script;
  return !hasModules(script) && state.attempts.some((attempt) => isOurs(attempt) && builtInRoot(state, attempt));
}

/** Probabilities are kept in single precision, values in double. */
export function floatArrayType({ evaluation }: RunData): Float32ArrayConstructor | Float64ArrayConstructor {
  return evaluation.output.continuous ? Float64Array : Float32Array;
}

export function writeAttempt(
  run: RunData,
  attempt: number,
  record: AttemptRecord,
  { oof, sealed }: AttemptPredictions,
): void {
  const files = attemptFiles(run.folder, attempt);
  replaceFile(files.predictions, toBytes(oof, sealed));
  replaceFile(files.record, JSON.stringify(record));
}

export function readRecord(run: Pick<RunData, "folder">, attempt: number): AttemptRecord {
  return JSON.parse(readFileSync(attemptFiles(run.folder, attempt).record, "utf8"));
}

export function readPredictions(run: RunData, attempt: number): AttemptPredictions {
  const bytes = readFileSync(attemptFiles(run.folder, attempt).predictions);
  const all = new (floatArrayType(run))(aligned(bytes));
  const length = run.evaluation.rows.length * run.evaluation.width;
  return { oof: all.subarray(0, length), sealed: all.subarray(length) };
}

export type Blend = ReturnType<typeof blend>;

/** The attempt whose place in the blend this one takes. A single seed's lead over a mean of seeds is luck, unless it is large. */
export function standsFor({ averages }: Proposal, versusParent: Comparison | undefined): number | undefined {
  return averages && versusParent && versusParent.difference >= -3 * versusParent.noise
    ? versusParent.attempt
    : undefined;
}

export function currentBlend(run: RunData, state: RunState): number[] {
  const last = state.lastScored;
  return last ? readRecord(run, last.id).blend.map((member) => member.attempt) : [];
}

export function blendAttempts(run: RunData, attempts: number[], ...newcomers: Entrant[]): Blend {
  const stored = attempts.map((attempt) => ({ attempt, predictions: readPredictions(run, attempt).oof }));
  return blend(run.evaluation, [...stored, ...newcomers]);
}
