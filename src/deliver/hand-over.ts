// The last of the finish: a blend that has been refitted is scored, explained and put in the run's folder.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replaceResult } from "../edited-results.ts";
import { errorMessage } from "../faults.ts";
import { replaceFile, toBytes } from "../files.ts";
import type { Delivery } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { mix, type Predictions, type Rule, scoreAttempt, scoreSealed } from "../problem/scoring/index.ts";
import { LEFT_OUT } from "../progress.ts";
import { runFiles } from "../run-folder.ts";
import { type Blend, currentBlend, readPredictions, readRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { memberAlone } from "./alone.ts";
import { baselineGain } from "./baseline.ts";
import { blendWithin, deliverySeconds } from "./blend.ts";
import { computeFindings } from "./findings.ts";
import { readImportance, whyUnmeasured } from "./importance.ts";
import type { Insights } from "./insights.ts";
import { writeReadme } from "./readme.ts";
import type { FinishContext, Refit, Refitted } from "./refit.ts";
import { measureYardsticks } from "./yardsticks.ts";

const READ_WITHIN = 20_000;

/** What the last round of the finish chose, and what came of it. */
interface Made {
  order: Refit;
  answers: Refitted["answers"];
  chosen: Blend;
  allowance: Parameters<typeof blendWithin>[2];
  /** The sealed rows' predictions by the attempts that were fitted for them at the finish. */
  onSealed: Map<number, Predictions>;
  baselineJob: string;
}

export async function handOver(
  parts: FinishContext,
  made: Made,
  earlier: string[],
  signal: AbortSignal,
): Promise<Delivery> {
  const { run, state, progress } = parts;
  const { folder, dataset } = run;
  const { order, answers, chosen, allowance, onSealed } = made;
  const { staging, rule } = order;
  const files = ["model"];
  if (dataset.test && answers) {
    await dataset.test.writeSubmission(join(staging, "submission.csv"), answers);
    await replaceResult(folder, join(staging, "submission.csv"), runFiles(folder).submission, progress);
    files.unshift("submission.csv");
  }
  const sealed = mix(
    chosen.members.map(({ attempt, weight }) => {
      return { weight, predictions: onSealed.get(attempt) ?? readPredictions(run, attempt).sealed };
    }),
  );
  const yardsticks = measureYardsticks(run, state, chosen, (others) =>
    blendWithin(run, state, { ...allowance, without: new Set([...allowance.without, ...others]) }),
  );
  const scores = { ...finalScores(run, state, chosen, rule, sealed), yardsticks };
  await writeReadme(join(staging, "model"), run, state, scores);
  await replaceResult(folder, join(staging, "model"), runFiles(folder).model, progress);
  await writeInsights(parts, { job: order.id, chosen, rule, sealed, probed: order.probe?.attempt }, signal);
  replaceFile(runFiles(folder).sealedPredictions, toBytes(new Float64Array(sealed)));
  const baseline = await baselineGain(parts, { job: made.baselineJob, chosen, rule, sealed, onSealed }, signal);
  const warnings = [...earlier, ...droppedForTime(run, state, made)];
  if (!Number.isNaN(scores.sealed?.score)) return { ...scores, baseline, files, warnings };
  warnings.push(`There is no sealed score, since ${run.task.metric} fails on the sealed rows' predictions.`);
  return { ...scores, baseline, sealed: null, files, warnings };
}

/** A warning on the members of the search's blend that there was no time to refit. */
function droppedForTime(run: RunData, state: RunState, { chosen, allowance }: Made): string[] {
  const kept = chosen.members.map(({ attempt }) => attempt);
  const dropped = currentBlend(run, state).filter((id) => !allowance.without.has(id) && !kept.includes(id));
  const price = (ids: number[]) =>
    deliverySeconds(
      run,
      ids.map((id) => readRecord(run, id).cost),
      allowance.cores,
    );
  const [paid, needed] = [price(kept), price([...kept, ...dropped])];
  if (needed <= Math.max(allowance.seconds, paid) + 1) return [];
  const which = dropped.length > 1 ? `Attempts ${dropped.join(", ")} were` : `Attempt ${dropped[0]} was`;
  return [`${which} left out of the model: the final refit would have needed ${Math.ceil(needed - paid)} s more.`];
}

/** The model is delivered by now, so nothing here may fail the finish or hold it up for long. */
async function writeInsights(
  { run, host, state, progress }: FinishContext,
  {
    job,
    chosen,
    rule,
    sealed,
    probed,
  }: { job: string; chosen: Blend; rule: Rule; sealed: Predictions; probed?: number },
  signal: AbortSignal,
): Promise<void> {
  const path = runFiles(run.folder).insights;
  const soon = AbortSignal.any([signal, AbortSignal.timeout(READ_WITHIN)]);
  try {
    await rm(path, { force: true });
    const features = await readImportance(run, { host, job, rule }, soon).catch(() => []);
    const unmeasured = features.length > 0 ? undefined : whyUnmeasured(run, probed !== undefined);
    if (unmeasured && run.dataset.inputs.length > 1) {
      progress.notice(`The columns' importance was not measured: ${unmeasured}.`, LEFT_OUT);
    }
    const important = features.map(({ name }) => name);
    const findings = await computeFindings(run, state, chosen, rule, sealed, important);
    replaceFile(path, JSON.stringify({ ...findings, features, featuresOf: probed, unmeasured } satisfies Insights));
  } catch (error) {
    progress.notice(`The report lacks its charts of the model: ${errorMessage(error)}`, LEFT_OUT);
  }
}

function finalScores(run: RunData, state: RunState, { members, predictions }: Blend, rule: Rule, sealed: Predictions) {
  const { evaluation } = run;
  const threshold = rule.kind === "threshold" ? rule.threshold : undefined;
  const { score, folds } = scoreAttempt(evaluation, predictions);
  const blend = { members, score, threshold, alone: memberAlone(run, { members, predictions }) };
  if (run.sealed.length === 0) return { blend, sealed: null };
  return {
    blend,
    sealed: { ...scoreSealed(evaluation, sealed, rule, folds, predictions), reused: state.sealedReused },
  };
}
