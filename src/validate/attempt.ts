import { setImmediate } from "node:timers/promises";
import { aligned, toBytes } from "../files.ts";
import type { Outcome, Params } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import type { Facts } from "../problem/facts.ts";
import type { Slicing } from "../problem/labels.ts";
import * as scoring from "../problem/scoring/index.ts";
import { attemptFiles } from "../run-folder.ts";
import { compareByLoss } from "./by-loss.ts";
import { gatherFacts, wantsFacts } from "./facts.ts";
import { excerpt } from "./failure.ts";
import { createFoldRunner, type Fold, type FoldsResult, type Plan, type Progress } from "./folds.ts";
import { claimKept, keep } from "./kept.ts";
import { hasModules, missingModules } from "./library.ts";
import {
  blendAttempts,
  type Cost,
  currentBlend,
  floatArrayType,
  isBuiltIn,
  readPredictions,
  readRecord,
  writeAttempt,
} from "./records.ts";
import type { RunData } from "./run-data.ts";
import { type AttemptContext, fetchCharts, type JobResult } from "./runner.ts";

/** From this many cells, a chat's script is tried on a sample first. A text cell counts as many. */
const SAMPLE_OVER_CELLS = 500_000;
const SAMPLE_OVER_ROWS = 10_000;
const TEXT_CELL = 50;
/** Where the later folds take longer than this, in seconds, the first ones must show that they are worth it. */
const PAUSE_OVER = 8;
/** How many earlier attempts the tuner and the sealed guard look back on. */
const LOOK_BACK = 200;
/** Fitting takes a little more than linear time in the rows. */
const GROWTH = 1.1;
/** The most seconds that are believed of an encoder's measured load. */
const MOST_LOAD = 20;

const CHEATED =
  "It did far better in cross-validation than on rows whose labels the host never had, so validation labels leaked into it.";

const DRIFTS =
  "Some attempts did far better in cross-validation than on the latest, sealed rows, so the data seems to drift. Go by the sealed score.";
const UNCONFINED =
  "has no Landlock, so a script that sets out to can pass labels from fold to fold there. That could win it the ranking, unless the sealed guard catches it.";

type Done = Extract<FoldsResult, { kind: "done" }>;

/** So many folds can show that the rest are not worth their time. */
const TELLING_FOLDS = 2;
const NO_JOB: JobResult = { end: { kind: "exited", code: 0, seconds: 0, peakMemory: 0 }, output: "" };

interface Seen {
  slicings: Slicing[];
  facts?: Facts;
}

interface Guarded {
  gap: scoring.Gap | null;
  drifts?: boolean;
  /** Why the attempt gets no score. */
  verdict?: Pick<Exclude<Outcome, { status: "scored" }>, "status" | "reason">;
}

/** Runs an attempt's folds and judges what they predicted. */
export function createValidator(run: RunData, pauseOver = PAUSE_OVER) {
  const { evaluation, dataset, task } = run;
  const runFolds = createFoldRunner(run);
  const allFolds = Array.from({ length: scoring.fitCount(evaluation.split) }, (_, fold) => fold);
  const trainingRows = allFolds.map((fold) => scoring.foldRows(evaluation.split, fold).train.length);
  const joined = (folds: Fold[]) => new (floatArrayType(run))(aligned(toBytes(...folds.map((fold) => fold.valid))));
  const shown = (output: string) => (task.share === "schema" ? "" : excerpt(output, 1000));
  let turn: Promise<Slicing[]> | undefined;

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
      // The user's own module is the baseline, so it is scored however poor.
      pauseOver: state.best && attempt.source !== "given" ? pauseOver : null,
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

  /** Runs all of an attempt's folds but those that an interrupted one left it, in one job or in two. */
  async function runAll(attempt: Attempt, state: RunState, context: AttemptContext): Promise<FoldsResult> {
    const plan = planFolds(attempt, state);
    const kept = claimKept(run, attempt);
    const result = kept
      ? await goOn({ ...kept, kind: "done", job: NO_JOB }, `${context.name}-kept`)
      : await runFolds(context.name, attempt.script, plan, context);
    const paused = result.kind === "done" && result.folds.length < allFolds.length;
    const last = paused ? await goOn(result, `${context.name}-rest`) : result;
    if (last.kind === "done" || !last.part || !keep(run, attempt, state, last.part)) return last;
    const further = !kept || last.part.folds.length > kept.folds.length;
    return further ? { ...last, outcome: { ...last.outcome, kept: true } } : last;

    /** Runs the folds that are left, unless the first ones show that they cannot help. */
    async function goOn(first: Done, job: string): Promise<FoldsResult> {
      const { seconds, peakMemory } = first.job.end;
      const params = JSON.parse(first.header.params);
      const { best } = state;
      const telling = first.folds.length >= TELLING_FOLDS;
      const trails = ({ id }: Attempt) => scoring.cannotHelp(evaluation, joined(first.folds), readPredictions(run, id).oof);
      // Features are judged against their learner, which need not be the best.
      const learner = hasModules(attempt.script) && attempt.move.kind === "improve" && parentAttempt(attempt, state);
      const hopeless = best && telling && trails(best) && (!learner || trails(learner));
      // The rest may have begun before a resume, when the best was another. It is then seen to its end.
      if (hopeless && (await context.host.list(`jobs/${job}`, context.signal)).length === 0) {
        const folds = `${first.folds.length} of ${allFolds.length} folds`;
        const reason = `It was stopped after ${folds}: they were clearly worse than attempt ${best.id}'s and added nothing to a blend.`;
        const output = shown(first.job.output);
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
  }

  function refitCost({ header, folds }: Done, state: RunState): Cost {
    // Under --order only the last fold is near the full size.
    const telling = allFolds.slice(evaluation.split.forward ? -1 : 0);
    const mean = (of: (fold: number) => number) => telling.reduce((sum, fold) => sum + of(fold), 0) / telling.length;
    const growth = (fold: number) => (evaluation.labels.y.length / trainingRows[fold]) ** GROWTH;
    const asked = (fold: number) => (folds[fold].valid.length + folds[fold].sealed.length) / evaluation.width;
    const predictions = (fold: number) => (dataset.test ? Math.max(0.5, dataset.test.count / asked(fold)) : 0);
    return {
      start: header.start,
      fit: mean((fold) => folds[fold].times.fit * growth(fold)),
      threads: header.threads,
      parallel: header.parallel,
      deliver: folds[0].times.save * growth(0) + mean((fold) => folds[fold].times.predict * predictions(fold)),
      promised: header.promised * mean(growth),
      uncached: Math.max(
        unseenSeconds(JSON.parse(header.params), dataset.test?.count ?? 0),
        dataset.files ? uncachedSeconds(header.settle, folds, state) : 0,
      ),
    };
  }

  /** What only one fold or `settle` had to do was cached. Later attempts find it done, so they inherit its cost. */
  function uncachedSeconds(settle: number, folds: Fold[], { lastScored }: RunState): number {
    const seconds = folds.map(({ times }) => times.fit + times.predict);
    const once = settle + Math.max(...seconds) - (folds.length > 1 ? Math.min(...seconds) : 0);
    const before = lastScored && readRecord(run, lastScored.id).cost.uncached;
    return Math.max(before ?? 0, (once * (dataset.test?.count ?? 0)) / evaluation.labels.y.length);
  }

  /** Under --order only the last fold's model is recent enough. */
  function sealedBy(folds: Fold[]): scoring.Predictions {
    const voters = folds.slice(evaluation.split.forward ? -1 : 0);
    const mean = scoring.mix(voters.map((fold) => ({ weight: 1 / voters.length, predictions: fold.sealed })));
    return new (floatArrayType(run))(mean);
  }

  /** The sealed guard. Under --order a gap may be drift, so a chat's script is then fitted to shuffled labels. */
  async function guard(done: Done, attempt: Attempt, state: RunState, context: AttemptContext): Promise<Guarded> {
    if (run.sealed.length === 0) return { gap: null };
    const gap = scoring.sealedGap(evaluation, joined(done.folds), sealedBy(done.folds));
    const earlier = state.attempts.filter(isScored).slice(-LOOK_BACK);
    const usual = earlier.flatMap(({ id }) => readRecord(run, id).gap ?? []);
    if (!scoring.tripsGuard(gap, usual)) return { gap };
    const cheated = { gap, verdict: { status: "disqualified", reason: CHEATED } } as const;
    if (!evaluation.split.forward && !evaluation.split.newRows) return cheated;

    if (!isBuiltIn(attempt.script, state)) {
      const fold = scoring.sharpestFold(
        evaluation,
        done.folds.map(({ valid }) => valid),
      );
      const plan = { ...planAgain(done, [fold], false), shuffled: true };
      const again = await runFolds(`${context.name}-shuffled`, attempt.script, plan, context);
      if (again.kind === "done" && scoring.knowsAnswers(evaluation, fold, again.folds[0])) return cheated;
      if (again.kind === "failed" && again.outcome.status === "stopped") return { gap, verdict: again.outcome };
    }
    // A forecast's sealed rows lie beyond its folds' horizon, where errors are larger with no drift at all.
    return { gap, drifts: !evaluation.labels.forecast };
  }

  function judge(done: Done, guarded: Guarded, attempt: Attempt, state: RunState, seen: Seen): Outcome {
    const { header, folds, job } = done;
    const oof = joined(folds);
    const { seconds, peakMemory } = job.end;
    const params = header.params === "{}" ? undefined : JSON.parse(header.params);
    const facts = { seconds, peakMemory, params, output: shown(job.output) };

    const { score, spread, loss } = scoring.scoreAttempt(evaluation, oof);
    if (!Number.isFinite(score + loss)) {
      const reason = Number.isFinite(loss)
        ? `${task.metric} raises an error on its predictions, or gives no finite score.`
        : "Its predictions are too large to be scored.";
      return { ...facts, status: "failed", reason };
    }
    if (guarded.verdict) return { ...facts, ...guarded.verdict };

    const entrant = { attempt: attempt.id, predictions: oof };
    const { members, predictions: blended } = blendAttempts(run, currentBlend(run, state), entrant);
    const record = { params: header.params, given: header.given, point: header.point, loss, gap: guarded.gap };
    writeAttempt(
      run,
      attempt.id,
      { ...record, cost: refitCost(done, state), blend: members },
      { oof, sealed: sealedBy(folds) },
    );
    const versus = (other?: Attempt) =>
      other && { attempt: other.id, ...scoring.compare(evaluation, oof, readPredictions(run, other.id).oof) };
    const parent = parentAttempt(attempt, state);
    const versusBest = versus(state.best);
    const validation = {
      spread,
      logLoss: evaluation.scorer.loss === "log" ? loss : undefined,
      foldSeconds: folds.map(({ times }) => times.fit + times.predict),
      versusBest,
      versusParent: parent?.id === state.best?.id ? versusBest : versus(parent),
      lossVersusParent:
        parent && attempt.move.kind === "improve"
          ? compareByLoss(evaluation, parent.id, oof, readPredictions(run, parent.id).oof)
          : undefined,
      blendWeight: members.find((member) => member.attempt === attempt.id)?.weight ?? 0,
      blend: { members, loss: scoring.smoothLoss(evaluation, blended) },
      weakest: scoring.weakest(evaluation, oof, seen.slicings, task.share),
      tunable: header.tunable,
      given: header.given === "{}" ? undefined : header.given,
      facts: seen.facts,
    };
    const exposed = !header.confined && !isBuiltIn(attempt.script, state);
    const warnings = [guarded.drifts ? DRIFTS : [], exposed ? `Host ${attempt.place.host} ${UNCONFINED}` : []].flat();
    return { ...facts, status: "scored", score, validation, warnings: warnings.length > 0 ? warnings : undefined };
  }

  return async (attempt: Attempt, state: RunState, context: AttemptContext): Promise<Outcome> => {
    const reason = missingModules(attempt.script, state);
    if (reason) return { status: "failed", reason, output: "", seconds: 0 };
    const result = await runAll(attempt, state, context);
    if (isWritten(attempt) && !context.signal.aborted) {
      await fetchCharts(context.host, context.name, attemptFiles(run.folder, attempt.id).folder, context.signal);
    }
    if (result.kind === "failed") return result.outcome;
    const guarded = await guard(result, attempt, state, context);
    const { folds } = result;
    const facts = wantsFacts(attempt, state) ? await gatherFacts(run, attempt.script, folds, joined(folds)) : undefined;
    // Attempts that end together are judged in turns of the event loop, so that each finds the one before it recorded.
    turn = (turn ?? dataset.slicings()).then((slicings) => setImmediate(slicings));
    return judge(result, guarded, attempt, state, { slicings: await turn, facts });
  };
}

/** The seconds to encode rows that no fold has seen, by the pace that a candidate's `settle` put into its params. */
export function unseenSeconds({ load_seconds: load, row_seconds: each }: Params, rows: number): number {
  if (rows === 0 || typeof load !== "number" || typeof each !== "number") return 0;
  return Math.min(load, MOST_LOAD) + rows * each;
}

/** More folds of an attempt, with the params that its first job chose. */
function planAgain({ header }: Done, folds: number[], trusted: boolean): Plan {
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
function isWritten({ source }: Attempt): boolean {
  return source === "chat" || source === "given";
}

function parentAttempt({ move }: Attempt, state: RunState): Attempt | undefined {
  return move.kind === "draft"
    ? undefined
    : state.attempts.find((other) => other.id === move.parent && isScored(other));
}
