import { existsSync, readFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../faults.ts";
import { replaceFile } from "../../files.ts";
import type { Host } from "../../host/host.ts";
import type { Delivery } from "../../journal/events.ts";
import type { RunState } from "../../journal/state.ts";
import { chooseRule, type Rule, scoreAttempt, scoreSealed } from "../../task/scoring/index.ts";
import { type Blend, blendWithin, deliverySeconds, poolOf } from "./choice.ts";
import { findingsOf, sealedOf } from "./findings.ts";
import { probeOf, readImportance } from "./importance.ts";
import { INSIGHTS, type Insights } from "./insights.ts";
import { kept, type Layout } from "./layout.ts";
import { readRecord } from "./records.ts";
import { digest, type Finisher, pathsOf, refit, replaceFolder } from "./refit.ts";
import { machineOf } from "./runner.ts";

const MAX_ROUNDS = 5;
const READ_WITHIN = 20_000;
const WEEK = 7 * 86_400;

/** Written before anything of a finish goes to the host. */
interface Trace {
  /** Which finish it is, and the seconds that it was first given: with these a second call chooses the same blend. */
  name: string;
  seconds: number;
  /** The jobs of this finish and of all before it, and the hosts that are known to hold none of them. */
  jobs: string[];
  cleared: string[];
}

function readTrace(folder: string): Trace | undefined {
  const path = kept(folder, "finish.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

function writeTrace(folder: string, trace: Trace): void {
  replaceFile(kept(folder, "finish.json"), JSON.stringify(trace));
}

/** Takes the sealed labels and the refits of any finish off the host. */
export async function clearFinish({ folder }: Layout, host: Host, signal: AbortSignal): Promise<void> {
  const trace = readTrace(folder);
  if (!trace || trace.cleared.includes(host.name)) return;
  // The cache goes too: a refit may have left there what it learned from the sealed rows.
  await host.remove([...pathsOf(trace.jobs), "cache"], signal);
  // Other hosts are cleared meanwhile.
  const now = readTrace(folder) ?? trace;
  writeTrace(folder, { ...now, cleared: [...now.cleared, host.name] });
}

export async function finish(parts: Finisher, given: number, signal: AbortSignal): Promise<Delivery> {
  const { layout, host, state, progress } = parts;
  const { folder, dataset, board } = layout;
  const { cores } = machineOf(parts.info);
  const started = Date.now();
  const name = `finish-${state.finishes}-${state.attempts.length}`;
  let trace = readTrace(folder);
  if (trace?.name !== name) {
    await clearFinish(layout, host, signal);
    trace = { name, seconds: Math.min(given, WEEK), jobs: trace?.jobs ?? [], cleared: [] };
  }

  const warnings: string[] = [];
  const dropped = new Set<number>();
  const fitted = new Map<number, string>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const pool = poolOf(layout, state, dropped);
    if (pool.length === 0) break;
    progress.doing("Choosing the blend");
    const seconds = trace.seconds - (round === 0 ? 0 : (Date.now() - started) / 1000);
    const chosen = blendWithin(layout, pool, { seconds, cores, fitted });
    const { members } = chosen;
    const rule = chooseRule(board, chosen.predictions);

    const id = `${name}-${round}-${digest(members)}`;
    trace.jobs = [...new Set([...trace.jobs, id])];
    writeTrace(folder, trace);
    // A late model is better than none, so the job is ended only when it is far past its estimate.
    const costs = members.map(({ attempt }) => readRecord(layout, attempt).cost);
    const estimate = deliverySeconds(layout, costs, cores);
    const probe = probeOf(layout, costs[0], state.budget.time / 1000);
    // Nor is it given all of a long night, since a scheduler would keep it waiting for that.
    const ample = costs.reduce((sum, cost) => sum + cost.promised, 10 * estimate + 600);
    const limit = Math.max(Math.min(seconds, ample), 3 * estimate + 20);
    const staging = kept(folder, "staging", id);
    const result = await refit(
      parts,
      { id, members, rule, fitted, test: dataset.test, seconds, limit, probe, staging },
      signal,
    );

    for (const [attempt, pickle] of result.fitted) fitted.set(attempt, pickle);
    for (const [attempt, reason] of result.failures) {
      dropped.add(attempt);
      warnings.push(`Attempt ${attempt} was left out of the model, because its refit on all rows failed. ${reason}`);
    }
    if (result.failures.size > 0) continue;

    const files = ["model"];
    if (dataset.test && result.answers) {
      await dataset.test.writeSubmission(join(staging, "submission.csv"), result.answers);
      await rename(join(staging, "submission.csv"), join(folder, "submission.csv"));
      files.unshift("submission.csv");
    }
    await replaceFolder(join(staging, "model"), join(folder, "model"));
    await rm(kept(folder, "staging"), { recursive: true, force: true });
    await writeInsights(parts, { job: id, chosen, rule }, signal);
    return { ...scoresOf(layout, state, chosen, rule), files, warnings };
  }
  await rm(kept(folder, "staging"), { recursive: true, force: true });
  return {
    sealed: null,
    blend: null,
    files: [],
    warnings: [...warnings, "No model could be refitted, so none was delivered."],
  };
}

/** The model is delivered by now, so nothing here may fail the finish or hold it up for long. */
async function writeInsights(
  { layout, host, state, progress }: Finisher,
  { job, chosen, rule }: { job: string; chosen: Blend; rule: Rule },
  signal: AbortSignal,
): Promise<void> {
  const path = join(layout.folder, INSIGHTS);
  const soon = AbortSignal.any([signal, AbortSignal.timeout(READ_WITHIN)]);
  try {
    await rm(path, { force: true });
    const features = await readImportance(layout, { host, job, rule }, soon).catch(() => []);
    replaceFile(path, JSON.stringify({ ...findingsOf(layout, state, chosen, rule), features } satisfies Insights));
  } catch (error) {
    progress.notice(`The report will lack its charts of the model: ${messageOf(error)}`);
  }
}

/** The sealed rows are scored with the folds' models, which never saw their labels. */
function scoresOf(layout: Layout, state: RunState, { members, predictions }: Blend, rule: Rule) {
  const { board } = layout;
  const threshold = rule.kind === "threshold" ? rule.threshold : undefined;
  const blend = { members, score: scoreAttempt(board, predictions).score, threshold };
  if (layout.sealed.length === 0) return { blend, sealed: null };
  return { blend, sealed: { ...scoreSealed(board, sealedOf(layout, members), rule), reused: state.finishes > 0 } };
}
