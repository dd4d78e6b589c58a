import { existsSync, writeFileSync } from "node:fs";
import { within } from "../abort.ts";
import { replaceFile } from "../files.ts";
import { type GpuUse, type HostInfo, HostReset, type Job, Preempted } from "../host/host.ts";
import { requirementName } from "../host/requirements.ts";
import { hostSlots, seenFrom } from "../host/slots.ts";
import { GAVE_WAY, type Outcome, type Place, type Proposal } from "../journal/events.ts";
import { type Attempt, isWritten, jobName } from "../journal/state.ts";
import { attemptFiles } from "../run-folder.ts";
import { printable } from "../text.ts";
import { excerpt } from "../validate/failure.ts";
import type { JobResult } from "../validate/runner.ts";
import { searchLeft } from "./budget.ts";
import type { SearchContext } from "./context.ts";
import { allowed, missingImport, policyInWords } from "./installs.ts";
import { Output } from "./output.ts";
import type { Worker } from "./worker.ts";

const CANCEL_WITHIN = 20_000;
/** A script that takes the host down with it this often is the cause, not the victim. */
const MOST_RESETS = 4;

export function start({ journal }: SearchContext, work: Proposal | undefined, place: Place): Attempt | undefined {
  if (!work) return undefined;
  const script = work.move.kind === "tune" ? undefined : work.script;
  journal.record({ type: "started", attempt: journal.state.attempts.length + 1, ...work, script, place });
  return journal.state.attempts.at(-1);
}

/** Runs an attempt, or adopts its job, and records how it ended. Installs and resets of the host cost it nothing. */
export async function perform(
  context: SearchContext,
  worker: Worker,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = context;
  let resets = 0;
  const rerun = (install: string[]): void => journal.record({ type: "rerun", attempt: attempt.id, install });
  const onReset = (reset: HostReset): void => {
    if (!(reset instanceof Preempted)) resets++;
    rerun([]);
  };
  const once = async (info: HostInfo): Promise<Outcome> => {
    if (resets >= MOST_RESETS) return unscored("failed", `The host went down each of the ${resets} times that it ran.`);
    await worker.catchUp(signal);
    return (await installFor(context, worker, info, attempt, signal)) ?? run(context, worker, info, attempt, signal);
  };

  for (;;) {
    const outcome = await worker.using(signal, once, onReset);
    const missing = outcome.status === "failed" ? missingImport(outcome.output) : undefined;
    const [known] = allowed(context.install, missing?.requirement ? [missing.requirement] : []);
    if (known && !attempt.install?.includes(known)) {
      rerun([known]);
      continue;
    }
    if (missing && outcome.status === "failed") outcome.reason += ` ${policyInWords(context.install)}`;
    return journal.record({ type: "ended", attempt: attempt.id, outcome });
  }
}

/** Ends an attempt now. It is gone through once more with each job cancelled, so one that had just ended still counts. */
export async function cutShort(
  context: SearchContext,
  worker: Worker | undefined,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<void> {
  let outcome = unscored("stopped", "It was stopped before it ended.");
  const confirmed =
    worker &&
    (await within(CANCEL_WITHIN, signal, async (signal) => {
      try {
        outcome = await run(context, worker, await worker.ready(signal), attempt, signal, true);
      } catch (error) {
        if (!(error instanceof HostReset)) throw error;
      }
    }));
  if (outcome.status === "stopped") {
    if (attempt.skipped) outcome.reason = "The user skipped it.";
    else if (!context.journal.state.stop) outcome.reason = GAVE_WAY;
  }
  if (!confirmed) outcome.warnings = [`The host did not answer, so attempt ${attempt.id} may run on until its limit.`];
  context.journal.record({ type: "ended", attempt: attempt.id, outcome });
}

function unscored(status: "failed" | "stopped", reason: string, output = ""): Outcome {
  return { status, reason, output, seconds: 0 };
}

async function installFor(
  context: SearchContext,
  { host, installing }: Worker,
  { packages }: HostInfo,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const { journal, progress } = context;
  const asked = attempt.install ?? [];
  const wanted = allowed(context.install, asked);
  const refused = asked.filter((text) => !wanted.includes(text) && !(requirementName(text) in packages));
  if (refused.length > 0) {
    const text = `Attempt ${attempt.id} asked for ${refused.join(", ")}, which the install rules do not allow.`;
    if (!journal.state.warnings.includes(text)) journal.record({ type: "warning", text });
  }
  if (wanted.length === 0) return undefined;
  progress.doing(`Installing ${wanted.join(", ")}`);
  installing.add(attempt.id);
  const { ok, output } = await host.install(wanted, signal).finally(() => installing.delete(attempt.id));
  if (ok) return undefined;
  writeTexts(context, attempt);
  const reason = `Installing ${wanted.join(", ")} failed.`;
  const warnings = isWritten(attempt) ? [] : [`${reason} A built-in candidate is left out.`];
  return { ...unscored("failed", reason, excerpt(printable(output), 1000)), warnings };
}

async function run(
  context: SearchContext,
  { host, jobs }: Worker,
  whole: HostInfo,
  attempt: Attempt,
  signal: AbortSignal,
  cancel = false,
): Promise<Outcome> {
  const { journal, progress } = context;
  const slots = hostSlots(whole);
  const slot = slots[attempt.place.slot % slots.length];
  const mark = (): string => (journal.state.running.length > 1 ? `#${attempt.id} ` : "");
  let gpu: GpuUse | undefined;
  writeTexts(context, attempt);
  const log = attemptFiles(context.folder, attempt.id).output;
  // Jobs are followed from their first byte, so after a resume the file is simply written again.
  writeFileSync(log, "");

  async function execute(job: Job): Promise<JobResult> {
    jobs.set(job.id, attempt.id);
    await host.start({ ...job, slot }, signal);
    if (cancel) await host.cancel(job.id, signal);
    const output = new Output(log, context.redact, cancel ? () => {} : (line) => progress.output(mark() + line));
    let text = "";
    const end = await host
      .follow(job.id, 0, (chunk) => output.write(chunk), signal)
      .finally(() => {
        text = output.close();
      });
    gpu = end.gpu ?? gpu;
    return { end, output: text };
  }

  // The run's deadline is kept by the loop; the job's own limit only backs it up, so it comes a little later.
  const left = Math.max(0, searchLeft(context, Date.now())) + 2000;
  const seconds = Math.min(attempt.seconds ?? Infinity, Math.min(journal.state.budget.attemptTime, left) / 1000);
  progress.doing("");
  const given = { host, info: seenFrom(whole, slot), name: jobName(attempt), seconds, signal, execute };
  return { ...(await context.mode.run(attempt, journal.state, given)), gpu };
}

function writeTexts({ folder, journal: { state } }: SearchContext, attempt: Attempt): void {
  const files = attemptFiles(folder, attempt.id);
  if (existsSync(files.script)) return;
  const turn = state.turns[(attempt.turn ?? 0) - 1];
  const before = state.turns[(attempt.turn ?? 0) - 2];
  const plan = before?.role === "planner" ? before.reply?.text : undefined;
  if (turn) replaceFile(files.prompt, turn.prompt);
  if (turn?.reply) replaceFile(files.reply, turn.reply.text);
  if (plan !== undefined) replaceFile(files.plan, plan);
  replaceFile(files.script, attempt.script);
}
