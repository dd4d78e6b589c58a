import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "../files.ts";
import type { Host } from "../host/host.ts";
import type { Delivery } from "../journal/events.ts";
import { type Attempt, getAttempt, type RunState } from "../journal/state.ts";
import { chooseRule, fitCount, type Member, type Predictions } from "../problem/scoring/index.ts";
import { runFiles } from "../run-folder.ts";
import { readRecord } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { hostResources, jobPaths } from "../validate/runner.ts";
import { backtests, blendWithin, deliverySeconds } from "./blend.ts";
import { handOver } from "./hand-over.ts";
import { chooseProbe } from "./importance.ts";
import { digest, type FinishContext, refit } from "./refit.ts";

const FAILURES_A_SCRIPT = 2;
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
    const allowance = { seconds, cores, fitted, without, retry };
    const chosen = blendWithin(run, state, allowance);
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

    const warnings = folds ? [FOLD_MODELS, ...warningsAbout(rounds, members)] : warningsAbout(rounds);
    const made = { order, answers: result.answers, chosen, allowance, onSealed, baselineJob };
    return handOver(parts, made, warnings, signal);
  }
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
