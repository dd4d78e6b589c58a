import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replaceResult } from "../edited-results.ts";
import { errorMessage } from "../faults.ts";
import { replaceFile, toBytes } from "../files.ts";
import type { Host } from "../host/host.ts";
import type { Delivery } from "../journal/events.ts";
import { type Attempt, getAttempt, type RunState } from "../journal/state.ts";
import {
  chooseRule,
  fitCount,
  type Member,
  mix,
  type Predictions,
  type Rule,
  scoreAttempt,
  scoreSealed,
} from "../problem/scoring/index.ts";
import { LEFT_OUT } from "../progress.ts";
import { runFiles } from "../run-folder.ts";
import { type Blend, currentBlend, readPredictions, readRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { hostResources, jobPaths } from "../validate/runner.ts";
import { memberAlone } from "./alone.ts";
import { baselineGain } from "./baseline.ts";
import { backtests, blendWithin, deliverySeconds } from "./blend.ts";
import { computeFindings } from "./findings.ts";
import { chooseProbe, readImportance, whyUnmeasured } from "./importance.ts";
import type { Insights } from "./insights.ts";
import { writeReadme } from "./readme.ts";
import { digest, type FinishContext, refit } from "./refit.ts";
import { measureYardsticks } from "./yardsticks.ts";

const FAILURES_A_SCRIPT = 2;
const READ_WITHIN = 20_000;
const WEEK = 7 * 86_400;

const FOLD_MODELS =
  "No attempt could be refitted on all rows, so model/ holds models that were each trained on a fold. The sealed score is theirs.";
const NO_MODEL = "No model could be saved and made to predict, so none was delivered.";

/** Written before anything of a finish goes to the host. */
interface FinishRecord {
  /** Which finish it is, and the seconds that it was first given: with these a second call chooses the same blend. */
  name: string;
  seconds: number;
  /** The jobs of this finish and of all before it, and the hosts that are known to hold none of them. */
  jobs: string[];
  cleared: string[];
}

/** How far a finish has come. */
interface Rounds {
  record: FinishRecord;
  deadline: number;
  round: number;
  /** Why attempts failed, each the last time. */
  failures: Map<number, string>;
}

function readFinishRecord(folder: string): FinishRecord | undefined {
  const path = runFiles(folder).finish;
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

function writeFinishRecord(folder: string, record: FinishRecord): void {
  replaceFile(runFiles(folder).finish, JSON.stringify(record));
}

/** Takes the sealed labels and the refits of any finish off the host. */
export async function clearFinish({ folder }: RunData, host: Host, signal: AbortSignal): Promise<void> {
  const record = readFinishRecord(folder);
  if (!record || record.cleared.includes(host.name)) return;
  // The cache goes too: a refit may have left there what it learned from the sealed rows.
  await host.remove([...jobPaths(record.jobs), "cache"], signal);
  // Other hosts are cleared meanwhile.
  const now = readFinishRecord(folder) ?? record;
  writeFinishRecord(folder, { ...now, cleared: [...now.cleared, host.name] });
}

export async function finish(parts: FinishContext, given: number, signal: AbortSignal): Promise<Delivery> {
  const { run, host, state } = parts;
  const { folder, evaluation } = run;
  const name = `finish-${state.finishes}-${state.attempts.length}`;
  let record = readFinishRecord(folder);
  if (record?.name !== name) {
    await clearFinish(run, host, signal);
    record = { name, seconds: Math.min(given, WEEK), jobs: record?.jobs ?? [], cleared: [] };
  }
  const rounds: Rounds = { record, deadline: Date.now() + 1000 * record.seconds, round: 0, failures: new Map() };
  // Under --order the earlier folds' models are out of date.
  const folds = [...Array(fitCount(evaluation.split)).keys()].slice(evaluation.split.forward ? -1 : 0);
  const delivered = (await deliver(parts, rounds, undefined, signal)) ?? (await deliver(parts, rounds, folds, signal));
  await rm(runFiles(folder).finishStaging, { recursive: true, force: true });
  return delivered ?? { sealed: null, blend: null, files: [], warnings: [...warningsAbout(rounds), NO_MODEL] };
}

/** Delivers the best blend whose members can be fitted, on all rows or on `folds`. Each round leaves out one more. */
async function deliver(parts: FinishContext, rounds: Rounds, folds: number[] | undefined, signal: AbortSignal) {
  const { run, state, progress } = parts;
  const { folder, dataset } = run;
  const { record } = rounds;
  const { cores } = hostResources(parts.info);
  const sealed = run.sealed.length === 0 ? undefined : folds ? "delivered" : backtests(run) ? "backtest" : undefined;
  const failed = new Set<number>();
  const fitted = new Map<number, string>();
  const onSealed = new Map<number, Predictions>();
  for (;;) {
    progress.doing("Choosing the blend");
    const retry = rounds.round > 0;
    const seconds = retry ? (rounds.deadline - Date.now()) / 1000 : record.seconds;
    const without = withTunedCopies(failed, state);
    const chosen = blendWithin(run, state, { seconds, cores, fitted, without, retry });
    if (!chosen) return undefined;
    const { members } = chosen;
    const rule = chooseRule(run.evaluation, chosen.predictions);

    const id = `${record.name}-${rounds.round++}-${digest(members)}`;
    const baselineJob = `${record.name}-baseline`;
    record.jobs = [...new Set([...record.jobs, id, baselineJob])];
    writeFinishRecord(folder, record);
    // A late model is better than none, so the job is ended only when it is far past its estimate.
    const costs = members.map(({ attempt }) => readRecord(run, attempt).cost);
    const estimate = deliverySeconds(run, costs, cores) * (folds?.length ?? 1);
    const probe = chooseProbe(run, members, state.budget.time / 1000, seconds - estimate);
    // Nor is it given all of a long night, since a scheduler would keep it waiting for that.
    const ample = costs.reduce((sum, cost) => sum + 2 * cost.promised, 10 * estimate + 600);
    const limit = Math.max(Math.min(seconds, ample), 3 * estimate + 20 + (probe?.seconds ?? 0));
    const staging = join(runFiles(folder).finishStaging, id);
    const order = {
      id,
      members,
      rule,
      fitted,
      folds,
      sealed,
      test: dataset.test,
      seconds,
      limit,
      probe,
      staging,
    } as const;
    parts.onRefit?.(limit);
    const result = await refit(parts, order, signal);

    for (const [attempt, pickle] of result.fitted) fitted.set(attempt, pickle);
    for (const [attempt, predictions] of result.sealed) onSealed.set(attempt, predictions);
    for (const [attempt, reason] of result.failures) {
      failed.add(attempt);
      rounds.failures.set(attempt, reason);
    }
    if (result.failures.size > 0) continue;

    const files = ["model"];
    if (dataset.test && result.answers) {
      await dataset.test.writeSubmission(join(staging, "submission.csv"), result.answers);
      await replaceResult(folder, join(staging, "submission.csv"), runFiles(folder).submission, progress);
      files.unshift("submission.csv");
    }
    const blended = mix(
      members.map(({ attempt, weight }) => {
        return { weight, predictions: onSealed.get(attempt) ?? readPredictions(run, attempt).sealed };
      }),
    );
    const yardsticks = measureYardsticks(run, state, chosen, (others) =>
      blendWithin(run, state, { seconds, cores, fitted, without: new Set([...without, ...others]), retry }),
    );
    const own = { ...finalScores(run, state, chosen, rule, blended), yardsticks };
    await writeReadme(join(staging, "model"), run, state, own);
    await replaceResult(folder, join(staging, "model"), runFiles(folder).model, progress);
    await writeInsights(parts, { job: id, chosen, rule, sealed: blended, probed: probe?.attempt }, signal);
    const warnings = folds ? [FOLD_MODELS, ...warningsAbout(rounds, members)] : warningsAbout(rounds);
    const dropped = currentBlend(run, state).filter((id) => !without.has(id) && !members.some((one) => one.attempt === id));
    const needed = deliverySeconds(run, [...costs, ...dropped.map((id) => readRecord(run, id).cost)], cores);
    if (dropped.length > 0 && needed > Math.max(seconds, estimate) + 1) warnings.push(tooSlow(dropped, needed - estimate));
    replaceFile(runFiles(folder).sealedPredictions, toBytes(new Float64Array(blended)));
    const baseline = await baselineGain(parts, { job: baselineJob, chosen, rule, sealed: blended, onSealed }, signal);
    const scores = { ...own, baseline };
    if (!Number.isNaN(scores.sealed?.score)) return { ...scores, files, warnings };
    warnings.push(`There is no sealed score, since ${run.task.metric} fails on the sealed rows' predictions.`);
    return { ...scores, sealed: null, files, warnings };
  }
}

function tooSlow(attempts: number[], seconds: number): string {
  const which = attempts.length > 1 ? `Attempts ${attempts.join(", ")} were` : `Attempt ${attempts[0]} was`;
  return `${which} left out of the model: the finish would have needed ${Math.ceil(seconds)} s more.`;
}

function warningsAbout({ failures }: Rounds, delivered: Member[] = []): string[] {
  return [...failures].map(([id, reason]) =>
    delivered.some(({ attempt }) => attempt === id)
      ? `The refit of attempt ${id} on all rows failed. ${reason}`
      : `Attempt ${id} was left out of the model, because its refit failed. ${reason}`,
  );
}

/** The attempts that failed, and the tuned copies of any script that has failed so often that it is the cause. */
function withTunedCopies(failed: ReadonlySet<number>, state: RunState): Set<number> {
  const scripts = [...failed].map((id) => getAttempt(state, id).script);
  const hopeless = ({ source, script }: Attempt) =>
    source === "tuned" && scripts.filter((other) => other === script).length >= FAILURES_A_SCRIPT;
  return new Set([...failed, ...state.attempts.filter(hopeless).map(({ id }) => id)]);
}

/** The model is delivered by now, so nothing here may fail the finish or hold it up for long. */
async function writeInsights(
  { run, host, state, progress }: FinishContext,
  { job, chosen, rule, sealed, probed }: { job: string; chosen: Blend; rule: Rule; sealed: Predictions; probed?: number },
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
