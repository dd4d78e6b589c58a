// Which jobs an attempt's folds run in: the first, one that goes on from kept folds, and one for the rest after a pause.
import { aligned, toBytes } from "../files.ts";
import { baselineAttempt } from "../journal/origin.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { cannotHelp, fitCount, type Predictions } from "../problem/scoring/index.ts";
import { wantsFacts } from "./facts.ts";
import { excerpt } from "./failure.ts";
import type { Fold, FoldsResult, Plan, Progress, RunFolds } from "./folds.ts";
import { claimKept, keep } from "./kept.ts";
import { hasModules } from "./library.ts";
import { floatArrayType, isBuiltIn, readPredictions, readRecord } from "./records.ts";
import type { RunData } from "./run-data.ts";
import type { AttemptContext, JobResult } from "./runner.ts";

/** From this many cells, a chat's script is tried on a sample first. A text cell counts as many. */
const SAMPLE_OVER_CELLS = 500_000;
const SAMPLE_OVER_ROWS = 10_000;
const TEXT_CELL = 50;
/** Where the later folds take longer than this, in seconds, the first ones must show that they are worth it. */
const PAUSE_OVER = 8;
/** So many folds can show that the rest are not worth their time. */
const TELLING_FOLDS = 2;
const NO_JOB: JobResult = { end: { kind: "exited", code: 0, seconds: 0, peakMemory: 0 }, output: "" };
/** How many earlier attempts the tuner and the sealed guard look back on. */
export const LOOK_BACK = 200;

export type Done = Extract<FoldsResult, { kind: "done" }>;

/** Gives the function that runs all of an attempt's folds, but for those that an interrupted one left it. */
export function createAllFolds(run: RunData, runFolds: RunFolds, pauseOver = PAUSE_OVER) {
  const { evaluation, dataset } = run;
  const allFolds = Array.from({ length: fitCount(evaluation.split) }, (_, fold) => fold);

  function planFolds(attempt: Attempt, state: RunState): Plan {
    const rows = evaluation.labels.y.length;
    const cells = rows * dataset.inputs.reduce((sum, { role }) => sum + (role === "text" ? TEXT_CELL : 1), 0);
    const tuned = attempt.move.kind === "tune" && attempt.source === "tuned";
    const parent = tuned ? parentAttempt(attempt, state) : undefined;
    return {
      folds: allFolds,
      params: [
        parent ? readRecord(run, parent.id).given : (attempt.given ?? "{}"),
        JSON.stringify(attempt.params ?? {}),
      ],
      settled: false,
      tune: tuned ? { seed: (state.seed + attempt.id) >>> 0, trials: pastTrials(attempt, state) } : null,
      // A forecast's sample would have none of its lags.
      sample: isWritten(attempt) && !dataset.schema.forecast && rows >= SAMPLE_OVER_ROWS && cells >= SAMPLE_OVER_CELLS,
      pauseOver: mayStopEarly(attempt, state) ? pauseOver : null,
      trusted: isBuiltIn(attempt.script, state),
      shuffled: false,
      promised: null,
      pace: null,
      movesIn: wantsFacts(attempt, state) ? allFolds.length - 1 : null,
    };
  }

  function pastTrials(attempt: Attempt, state: RunState) {
    return state.attempts
      .filter((other) => other.source === "tuned" && isScored(other) && other.script === attempt.script)
      .slice(-LOOK_BACK)
      .map((other) => readRecord(run, other.id))
      .flatMap(({ point, loss }) => (point ? [{ point, loss }] : []));
  }

  /** Runs the folds that are left as the job `job`, unless the first ones show that they cannot help. */
  async function goOn(first: Done, job: string, { attempt, plan, state, context }: Work): Promise<FoldsResult> {
    const { seconds, peakMemory } = first.job.end;
    const params = JSON.parse(first.header.params);
    const { best } = state;
    const telling = first.folds.length >= TELLING_FOLDS;
    const trails = ({ id }: Attempt) =>
      cannotHelp(evaluation, outOfFold(run, first.folds), readPredictions(run, id).oof);
    // Features are judged against their learner, which need not be the best.
    const learner = hasModules(attempt.script) && attempt.move.kind === "improve" && parentAttempt(attempt, state);
    const hopeless = best && telling && trails(best) && (!learner || trails(learner));
    // The rest may have begun before a resume, when the best was another. It is then seen to its end.
    if (hopeless && (await context.host.list(`jobs/${job}`, context.signal)).length === 0) {
      const folds = `${first.folds.length} of ${allFolds.length} folds`;
      const reason = `It was stopped after ${folds}: they were clearly worse than attempt ${best.id}'s and added nothing to a blend.`;
      const output = shownOutput(run, first.job);
      return { kind: "failed", outcome: { status: "stopped", reason, output, seconds, peakMemory, params } };
    }
    const again = planAgain(first, allFolds.slice(first.folds.length), plan.trusted);
    const more = { ...again, movesIn: plan.movesIn, pauseOver: telling ? null : plan.pauseOver };
    // After a resume the limit has been cut by the first job already, but the second may be running by then anyway.
    const rest = { ...context, seconds: Math.max(1, context.seconds - seconds) };
    const second = await runFolds(job, attempt.script, more, rest);
    if (second.kind === "failed") {
      const outcome = { ...second.outcome, seconds: seconds + second.outcome.seconds };
      // An interrupted one has no params in its outcome, which is how it comes to be started again.
      if (outcome.status !== "stopped") return { kind: "failed", outcome: { ...outcome, params } };
      return { kind: "failed", outcome, part: second.part ? together(first, second.part) : first };
    }
    const { end, output } = second.job;
    const both = { ...end, seconds: seconds + end.seconds, peakMemory: Math.max(peakMemory, end.peakMemory) };
    return { kind: "done", job: { end: both, output: first.job.output || output }, ...together(first, second) };
  }

  return async (attempt: Attempt, state: RunState, context: AttemptContext): Promise<FoldsResult> => {
    const plan = planFolds(attempt, state);
    const kept = claimKept(run, attempt);
    const work = { attempt, plan, state, context };
    const result = kept
      ? await goOn({ ...kept, kind: "done", job: NO_JOB }, `${context.name}-kept`, work)
      : await runFolds(context.name, attempt.script, plan, context);
    const paused = result.kind === "done" && result.folds.length < allFolds.length;
    const last = paused ? await goOn(result, `${context.name}-rest`, work) : result;
    if (last.kind === "done" || !last.part || !keep(run, attempt, state, last.part)) return last;
    const further = !kept || last.part.folds.length > kept.folds.length;
    return further ? { ...last, outcome: { ...last.outcome, kept: true } } : last;
  };
}

/** What `--from` gave is scored however poor, and so is the chat's adaptation or repair that stands as the baseline. */
export function mayStopEarly({ id, source }: Attempt, state: RunState): boolean {
  return state.best !== undefined && source !== "given" && id !== baselineAttempt(state)?.id;
}

interface Work {
  attempt: Attempt;
  plan: Plan;
  state: RunState;
  context: AttemptContext;
}

export function outOfFold(run: RunData, folds: Fold[]): Predictions {
  return new (floatArrayType(run))(aligned(toBytes(...folds.map((fold) => fold.valid))));
}

/** What the model may read of a job's output. */
export function shownOutput({ task }: RunData, { output }: JobResult): string {
  return task.share === "schema" ? "" : excerpt(output, 1000);
}

/** More folds of an attempt, with the params that its first job chose. */
export function planAgain({ header }: Done, folds: number[], trusted: boolean): Plan {
  const params = [trusted ? header.params : header.given];
  const plain = { tune: null, sample: false, pauseOver: null, shuffled: false, movesIn: null };
  const last = header.times.at(-1);
  const pace = last ? last.fit + last.predict : null;
  return { ...plain, folds, params, settled: trusted, trusted, promised: header.promised, pace };
}

/** Where the first job ran no fold, all that it knows is how it chose the params. */
function together(first: Progress, second: Progress): Progress {
  const { given, point, settle } = first.header;
  const header = first.folds.length > 0 ? first.header : { ...second.header, given, point, settle };
  return { header, folds: [...first.folds, ...second.folds] };
}

/** By the chat or the user, so it has never run before. */
export function isWritten({ source }: Attempt): boolean {
  return source === "chat" || source === "given";
}

export function parentAttempt({ move }: Attempt, state: RunState): Attempt | undefined {
  return move.kind === "draft"
    ? undefined
    : state.attempts.find((other) => other.id === move.parent && isScored(other));
}
