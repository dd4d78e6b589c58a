import { existsSync } from "node:fs";
import type { Config } from "../config/config.ts";
import { errorMessage, UserFault } from "../faults.ts";
import type { Journal } from "../journal/journal.ts";
import { messagesSent, type RunState } from "../journal/state.ts";
import { shellPath } from "../paths.ts";
import { type Concern, LEFT_OUT } from "../progress.ts";
import { handoverLines, outcomeLines } from "../report/ending.ts";
import { Reporter } from "../report/reporter.ts";
import type { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { Unfinished } from "../search/finish.ts";
import { runSearch } from "../search/loop.ts";
import { removeWorkspace } from "../search/prune.ts";
import type { Tracker } from "../tracking/tracker.ts";
import { allChats, closeChats } from "./chats.ts";
import { stillBilling, type WiredHost } from "./hosts.ts";
import type { Services } from "./services.ts";
import { type OwnBackends, trackingTarget } from "./wiring.ts";

const DRAIN_WITHIN = 180_000;
/** A large model may need longer than that, which `resume` on a finished run gives it. */
const CATCH_UP_WITHIN = 3_600_000;
const FETCH_WITHIN = 600_000;

/** How a night was started: from the command line, or by a program through the library. */
export interface Invocation extends OwnBackends {
  output: NodeJS.WritableStream;
  /** The time counts from here. */
  began: number;
  /** Called as the night begins. `interrupt` goes to the finish, and `abandon` gives that up too. */
  watch(terminal: Terminal, reporter: Reporter): { interrupt: AbortSignal; abandon: AbortSignal };
}

export interface RunEnd {
  folder: string;
  state: RunState;
  /** It has a score and, if it is verified, a model. */
  succeeded: boolean;
  interrupted: boolean;
  /** What kept the run from its finish. */
  fault?: unknown;
}

/** A verified run has a score, and no model/ that predicts. */
export function lacksModel(folder: string, { task, best, delivery }: RunState): boolean {
  if (task.mode !== "verified" || !best) return false;
  return !delivery?.files.includes("model") || !existsSync(runFiles(folder).modelFacts);
}

/** The way to a model for a run whose search is over, and whose hosts are gone. */
export function finishLocally({ folder, hosts }: Services, { stop, best, delivery }: RunState): string[] {
  if (!stop || !best || delivery || hosts.some(({ host }) => host.name === "local")) return [];
  return [`If the host is gone, finish on this computer: nightfit resume ${shellPath(folder)} --host local`];
}

/** Takes a run whose checks have passed to its end, whatever kind of end that is. */
export async function execute(
  services: Services,
  journal: Journal,
  config: Config,
  invocation: Invocation,
): Promise<RunEnd> {
  const { folder, progress: terminal, redact } = services;
  const { state } = journal;
  const reporter = new Reporter({ folder, journal, terminal, redact, notify: config.notify });
  const recordTrouble = (text: string, concern: Concern): void => {
    try {
      journal.record({ type: "trouble", text, ...concern });
    } catch {
      // The disk is full, and the terminal has said it.
    }
  };
  terminal.onTrouble(recordTrouble);
  const { interrupt, abandon } = invocation.watch(terminal, reporter);
  const tracker = await track(services, journal, config, reporter);
  const wasFinished = state.delivery !== undefined;
  reporter.mirror((lines) => {
    for (const { chat } of allChats(services)) chat.show?.(lines);
  });

  let fault: unknown;
  try {
    for (const text of services.warnings) if (!state.warnings.includes(text)) journal.record({ type: "warning", text });
    if (!wasFinished) await runSearch({ ...services, journal }, interrupt, abandon);
  } catch (error) {
    fault = abandon.aborted ? abandon.reason : error;
  }
  // The user is still at the keyboard, and will want the host again in a minute.
  if (fault instanceof UserFault && messagesSent(state) + state.attempts.length === 0) {
    await Promise.all([tracker?.close(AbortSignal.abort()), reporter.close()]);
    throw fault;
  }

  if (fault !== undefined) recordTrouble(describeFault(fault), { kind: "stopped" });
  reporter.summarise();
  await reporter.writeReports();
  const sendRest = async (): Promise<void> => {
    if (!tracker) return;
    terminal.doing("Sending the last results to MLflow");
    const limit = wasFinished
      ? AbortSignal.any([interrupt, AbortSignal.timeout(CATCH_UP_WITHIN)])
      : AbortSignal.timeout(abandon.aborted ? 2000 : DRAIN_WITHIN);
    const { missing } = await tracker.close(limit);
    if (missing > 0)
      terminal.notice(`MLflow lacks ${missing} of the results. \`nightfit resume\` sends them.`, { kind: "mlflow" });
  };
  const onHost = state.wiring.mlflow === "host";
  if (onHost) {
    await sendRest();
    await tracker?.fetchStore(AbortSignal.timeout(abandon.aborted ? 10_000 : FETCH_WITHIN));
  }
  if (onHost || !wasFinished) await Promise.all(services.hosts.map(({ host }) => removeWorkspace(state, folder, host)));
  // The host of a run that had finished before may be at work for another by now.
  const releases = Promise.all(wasFinished ? [] : services.hosts.map((host) => release(host, services, journal)));
  const billing = (await Promise.all([releases, closeChats(services), onHost || sendRest()]))[0].flat().join("\n");
  const unstopped = stillBilling(services.hosts);
  for (const text of wasFinished ? [] : unstopped) recordTrouble(text, LEFT_OUT);
  await reporter.catchUp();

  terminal.doing("");
  const trouble = fault === undefined ? [] : [describeFault(fault), `Go on with: nightfit resume ${shellPath(folder)}`];
  trouble.push(...finishLocally(services, state));
  if (fault !== undefined) reporter.log.error(fault);
  const outcome = outcomeLines(state);
  terminal.line("");
  for (const { text, tone } of outcome) terminal.line(text, tone);
  for (const line of ["", ...handoverLines(folder, state)]) terminal.line(line);
  if (reporter.link) terminal.line(`MLflow: ${onHost ? `nightfit ui ${shellPath(folder)}` : reporter.link}`);
  for (const line of tracker?.results() ?? []) terminal.line(line);
  for (const line of trouble) terminal.line(line, "bad");
  for (const { host, stops } of wasFinished ? services.hosts : []) {
    if (!stops || !state.hosts.has(host.name) || state.released.has(host.name)) continue;
    unstopped.push(`This run never saw ${host.name} stop. If it is up and no other run uses it, stop it yourself.`);
  }
  for (const line of unstopped) terminal.notice(line);
  // A notification may be cut short, so what needs the person comes first.
  const news = [...trouble, billing || [], unstopped, outcome.map(({ text }) => text)].flat();
  if (!wasFinished) reporter.call(news.join("\n"));
  await reporter.close();
  const succeeded = Boolean(state.best) && !lacksModel(folder, state);
  return { folder, state, succeeded, interrupted: interrupt.aborted, fault };
}

async function track(
  { hosts: [{ host }], folder, progress }: Services,
  journal: Journal,
  config: Config,
  reporter: Reporter,
): Promise<Tracker | undefined> {
  const { mlflow } = journal.state.wiring;
  if (mlflow === "off") return undefined;
  const target = trackingTarget(mlflow, host);
  const onLink = (link: string): void => {
    if (link !== reporter.link) progress.line(`MLflow: ${link}`);
    reporter.link = link;
  };
  const { startTracker } = await import("../tracking/tracker.ts");
  const tracker = startTracker({
    target,
    experiment: config.experiment,
    folder,
    state: () => journal.state,
    progress,
    onLink,
  });
  journal.onEntry(() => tracker.changed());
  return tracker;
}

/** Runs the host's `stop:` command. Returns a warning where the host may still cost money. */
async function release({ host, stops }: WiredHost, { progress }: Services, journal: Journal): Promise<string[]> {
  if (!stops || journal.state.released.has(host.name)) return [];
  progress.doing(`Stopping the host ${host.name}`);
  const stopped = await host.stop(new AbortController().signal);
  if (!stopped) return [];
  const text = stopped.kind === "unknown" ? stopped.text : undefined;
  // A warning that the journal holds already is not shown again.
  if (text && journal.state.warnings.includes(text)) progress.notice(text);
  try {
    journal.record(text ? { type: "warning", text } : { type: "released", host: host.name });
  } catch {
    // The disk is full, which must not keep this from the person.
    if (text) progress.notice(text);
  }
  return text ? [text] : [];
}

function describeFault(fault: unknown): string {
  const { code, name } = fault as NodeJS.ErrnoException;
  if (code === "ENOSPC" || code === "EDQUOT") return "The run stopped because the disk is full. Free some space.";
  if (name === "AbortError") return "The run was stopped before its finish.";
  if (fault instanceof UserFault || fault instanceof Unfinished) return fault.message;
  return `The run stopped on an error: ${errorMessage(fault)} (log.jsonl has the details).`;
}
