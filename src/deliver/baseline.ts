// The delivered model against what `--from` gave.
import { join } from "node:path";
import type { BaselineGain } from "../journal/events.ts";
import { scoredBaseline } from "../journal/origin.ts";
import type { RunState } from "../journal/state.ts";
import { selectRows } from "../problem/scoring/evaluation.ts";
import { chooseRule, type Predictions, type Rule } from "../problem/scoring/index.ts";
import { measureAttempt, measureRows, paired } from "../problem/scoring/score.ts";
import { runFiles } from "../run-folder.ts";
import { type Blend, readPredictions, readRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { hostResources } from "../validate/runner.ts";
import { backtests, deliverySeconds } from "./blend.ts";
import { type FinishContext, refit } from "./refit.ts";

interface Delivered {
  /** For a job of the baseline's own. */
  job: string;
  chosen: Blend;
  rule: Rule;
  sealed: Predictions;
  /** The sealed rows as each member predicted them. */
  onSealed: ReadonlyMap<number, Predictions>;
}

/** The time to keep back for fitting the baseline as the members are fitted. */
export function baselineSeconds(run: RunData, state: RunState, cores: number): number {
  const baseline = scoredBaseline(state);
  return baseline && backtests(run) ? deliverySeconds(run, [readRecord(run, baseline.id).cost], cores) : 0;
}

/** Row by row on the sealed rows, or on the folds where the baseline has no predictions for those. */
export async function baselineGain(
  parts: FinishContext,
  delivered: Delivered,
  signal: AbortSignal,
): Promise<BaselineGain | undefined> {
  const { run, state } = parts;
  const { evaluation } = run;
  const attempt = scoredBaseline(state)?.id;
  if (attempt === undefined) return undefined;
  const { oof, sealed: byFolds } = readPredictions(run, attempt);
  const rule = chooseRule(evaluation, oof);
  const own =
    delivered.onSealed.get(attempt) ??
    (backtests(run) ? await backtest(parts, attempt, rule, delivered.job, signal) : byFolds);

  const sample = own?.length ? selectRows(evaluation.labels, run.sealed) : evaluation;
  const [model, baseline] = own?.length
    ? [measureRows(evaluation, sample, delivered.sealed, delivered.rule), measureRows(evaluation, sample, own, rule)]
    : [measureAttempt(evaluation, delivered.chosen.predictions), measureAttempt(evaluation, oof)];
  if (!Number.isFinite(model.score + baseline.score)) return undefined;
  return {
    ...{ attempt, baseline: baseline.score, model: model.score, rows: sample.y.length },
    ...paired({ ...evaluation, ...sample }, model, baseline),
    on: sample === evaluation ? "folds" : "sealed",
  };
}

/** The folds' models would not do: their mean flatters an unsteady model, and under --order they are out of date. */
async function backtest(parts: FinishContext, attempt: number, rule: Rule, id: string, signal: AbortSignal) {
  const seconds = baselineSeconds(parts.run, parts.state, hostResources(parts.info).cores);
  const limit = 3 * seconds + 20;
  const staging = join(runFiles(parts.run.folder).finishStaging, id);
  const order = { id, members: [{ attempt, weight: 1 }], rule, fitted: new Map(), test: null, limit, staging };
  parts.onRefit?.(limit);
  const progress = { notice: parts.progress.notice, doing: () => parts.progress.doing("Scoring the baseline") };
  return (await refit({ ...parts, progress }, { ...order, seconds: limit, sealed: "backtest" }, signal)).sealed.get(
    attempt,
  );
}
