import { setImmediate } from "node:timers/promises";
import type { Outcome, Params } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import type { Facts } from "../problem/facts.ts";
import type { Slicing } from "../problem/labels.ts";
import * as scoring from "../problem/scoring/index.ts";
import { attemptFiles } from "../run-folder.ts";
import {
  createAllFolds,
  type Done,
  isWritten,
  LOOK_BACK,
  outOfFold,
  parentAttempt,
  planAgain,
  shownOutput,
} from "./all-folds.ts";
import { compareByLoss } from "./by-loss.ts";
import { gatherFacts, wantsFacts } from "./facts.ts";
import { createFoldRunner, type Fold } from "./folds.ts";
import { missingModules } from "./library.ts";
import {
  blendAttempts,
  type Cost,
  currentBlend,
  floatArrayType,
  isBuiltIn,
  readPredictions,
  readRecord,
  standsFor,
  writeAttempt,
} from "./records.ts";
import type { RunData } from "./run-data.ts";
import { type AttemptContext, fetchCharts } from "./runner.ts";
import { speltNames } from "./spelt-names.ts";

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

/** Without the marks by which nightfit_lib knows an import that has been settled. */
function shownParams(json: string): Params | undefined {
  const entries = Object.entries<Params[string]>(JSON.parse(json)).filter(([name]) => !name.endsWith(" is settled"));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Runs an attempt's folds and judges what they predicted. */
export function createValidator(run: RunData, pauseOver?: number) {
  const { evaluation, dataset, task } = run;
  const runFolds = createFoldRunner(run);
  const runAll = createAllFolds(run, runFolds, pauseOver);
  const allFolds = Array.from({ length: scoring.fitCount(evaluation.split) }, (_, fold) => fold);
  const trainingRows = allFolds.map((fold) => scoring.foldRows(evaluation.split, fold).train.length);
  let turn: Promise<Slicing[]> | undefined;

  function refitCost({ header, folds }: Done, state: RunState): Cost {
    // Under --order only the last fold is near the full size.
    const telling = allFolds.slice(evaluation.split.forward ? -1 : 0);
    const mean = (of: (fold: number) => number) => telling.reduce((sum, fold) => sum + of(fold), 0) / telling.length;
    const growth = (fold: number) => (evaluation.labels.y.length / trainingRows[fold]) ** GROWTH;
    const asked = (fold: number) => (folds[fold].valid.length + folds[fold].sealed.length) / evaluation.width;
    const predictions = (fold: number) => (dataset.test ? Math.max(0.5, dataset.test.count / asked(fold)) : 0);
    const fitting = (fold: number) => folds[fold].times.fit + folds[fold].times.fitSpared;
    const predicting = (fold: number) => folds[fold].times.predict + folds[fold].times.predictSpared;
    return {
      start: header.start,
      fit: mean((fold) => fitting(fold) * growth(fold)),
      threads: header.threads,
      parallel: header.parallel,
      deliver: folds[0].times.save * growth(0) + mean((fold) => predicting(fold) * predictions(fold)),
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
    const gap = scoring.sealedGap(evaluation, outOfFold(run, done.folds), sealedBy(done.folds));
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
    const oof = outOfFold(run, folds);
    const { seconds, peakMemory } = job.end;
    const params = shownParams(header.params);
    const facts = { seconds, peakMemory, params, output: shownOutput(run, job) };

    const { score, spread, loss } = scoring.scoreAttempt(evaluation, oof);
    if (!Number.isFinite(score + loss)) {
      const reason = Number.isFinite(loss)
        ? `${task.metric} raises an error on its predictions, or gives no finite score.`
        : "Its predictions are too large to be scored.";
      return { ...facts, status: "failed", reason };
    }
    if (guarded.verdict) return { ...facts, ...guarded.verdict };

    const versus = (other?: Attempt) =>
      other && { attempt: other.id, ...scoring.compare(evaluation, oof, readPredictions(run, other.id).oof) };
    const parent = parentAttempt(attempt, state);
    const versusBest = versus(state.best);
    const versusParent = parent?.id === state.best?.id ? versusBest : versus(parent);
    const rivals = currentBlend(run, state).filter((id) => id !== standsFor(attempt, versusParent));
    const entrant = { attempt: attempt.id, predictions: oof };
    const { members, predictions: blended } = blendAttempts(run, rivals, entrant);
    const record = { params: header.params, given: header.given, point: header.point, loss, gap: guarded.gap };
    writeAttempt(
      run,
      attempt.id,
      { ...record, cost: refitCost(done, state), blend: members },
      { oof, sealed: sealedBy(folds) },
    );
    const validation = {
      spread,
      logLoss: evaluation.scorer.loss === "log" ? loss : undefined,
      foldSeconds: folds.map(({ times }) => times.fit + times.predict),
      versusBest,
      versusParent,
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
    const facts = wantsFacts(attempt, state)
      ? await gatherFacts(run, speltNames(attempt.script, state), folds, outOfFold(run, folds))
      : undefined;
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
