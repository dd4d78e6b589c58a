import { join } from "node:path";
import { race, within } from "../abort.ts";
import { type AskContext, PROMPTS, type Toolbox } from "../ask/context.ts";
import type { Entry, Limits, Setting } from "../ask/events.ts";
import { workingFolder } from "../ask/files.ts";
import { KernelSession, WORK } from "../ask/kernel-session.ts";
import { answer } from "../ask/loop.ts";
import { writeRecords } from "../ask/notebook.ts";
import { linesFor, used } from "../ask/view.ts";
import type { Config } from "../config/config.ts";
import { loadInstructions } from "../config/instructions.ts";
import { privatePaths } from "../config/lookup.ts";
import { pycodeiFolder } from "../config/pycodei.ts";
import { firstToRunOut, timeLeft } from "../conversation/budget.ts";
import { loadTemplates } from "../conversation/prompts.ts";
import { errorMessage, UserFault } from "../faults.ts";
import type { Wiring } from "../journal/events.ts";
import { shortPath } from "../paths.ts";
import { notify } from "../report/notify.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { keepAlive } from "../search/heartbeat.ts";
import type { Redact } from "../secrets.ts";
import { printable } from "../text.ts";
import { Keyboard } from "./ask-keyboard.ts";
import { checkChats, closeChats, createChats } from "./chats.ts";
import { checkHosts, createHosts, stillBilling, type WiredHost } from "./hosts.ts";
import { keepAwake } from "./signals.ts";

const CLOSE_WITHIN = 20_000;
const RECORDED_AFTER: Entry["type"][] = ["question", "replied", "ended", "stopped"];

type Journal = AskContext["journal"];

interface Plan {
  id: string;
  folder: string;
  setting: Setting;
  limits: Limits;
  wiring: Wiring;
  /** A chat has been reached before, so one that does not answer now is waited for. */
  proven: boolean;
}

interface AskServices extends Omit<AskContext, "journal" | "session" | "toolbox">, WiredHost {
  progress: Terminal;
  redact: Redact;
}

/** Builds and checks the chats and the host that a conversation names, and closes them after their use. */
export async function withAskServices<T>(
  { id, folder, setting, limits, wiring, proven }: Plan,
  config: Config,
  redact: Redact,
  use: (services: AskServices) => Promise<T>,
): Promise<T> {
  const prompts = loadTemplates(PROMPTS, join(config.folder, "prompts"), loadInstructions(config));
  const progress = new Terminal(process.stderr, redact);
  const hidden = [privatePaths(config, wiring.hosts), pycodeiFolder(), folder, setting.workspace ?? []].flat();
  const options = { run: id, hidden, progress, mount: `${WORK}/data` };
  // A conversation has one kernel, so of a pool it takes the first host.
  const [wired] = createHosts(wiring, config, options);
  const { host } = wired;

  const { evidence } = runFiles(folder);
  const chats = await createChats(wiring, config, { progress, evidence, needsPrice: limits.spend !== undefined });
  try {
    progress.doing("Checking the host and the chat");
    const { signal } = new AbortController();
    await checkHosts({ hosts: [wired], progress }, () => host.connect(signal), limits.spend);
    await checkChats(chats, proven, signal);
    return await use({ ...chats, ...wired, progress, folder, prompts, redact, install: config.install });
  } finally {
    progress.close();
    await Promise.allSettled([closeChats(chats), host.close()]);
  }
}

/** Takes a conversation whose checks have passed to its end, and returns the exit code. */
export async function executeAsk(
  services: AskServices,
  journal: Journal,
  config: Config,
  interactive: boolean,
): Promise<number> {
  const { folder, host, stops, progress, redact } = services;
  const { state } = journal;
  const calls: Promise<void>[] = [];
  journal.onEntry((entry) => show(services, journal, entry, config, calls));
  const preview = async (path: string) => (await import("../data/table/preview.ts")).previewFiles(path, "samples");
  const session = new KernelSession({ ...services, journal, preview });
  const keyboard = new Keyboard(interactive, redact);
  let toolbox: (Toolbox & { close?(): Promise<void> }) | undefined;
  process.on("unhandledRejection", (error) => progress.notice(errorMessage(error)));
  if (!interactive) keepAwake();

  const talk = async (abandon: AbortSignal): Promise<void> => {
    toolbox = await startToolbox(services, config, state.budget.attemptTime, keyboard.leave);
    const context = { ...services, journal, session, toolbox };
    for (;;) {
      if (state.open) await keyboard.interruptible((interrupt) => answer(context, interrupt, abandon));
      if (!interactive || (state.stop && state.stop !== "interrupted" && state.stop !== "steps")) return;
      const text = await nextQuestion(context, services, keyboard);
      if (text === undefined) return;
      journal.record({ type: "question", text });
    }
  };
  const pulse = { host, journal, time: state.budget.time, left: () => timeLeft(state, Date.now()) };
  let fault: unknown;
  await race(keyboard.abandon, talk, (signal) => keepAlive(pulse, signal)).catch((error) => {
    if (!keyboard.leave.aborted) fault = error;
  });
  keyboard.close();

  const { signal } = new AbortController();
  await Promise.allSettled([
    within(CLOSE_WITHIN, signal, (signal) => session.close(signal)),
    toolbox?.close?.(),
    ...calls,
  ]);
  // After a mistake at the start, the user is still at the keyboard and will want the host again in a minute.
  const early = fault instanceof UserFault && !state.turns.some(({ reply }) => reply);
  if (stops && !early) {
    progress.doing(`Stopping the host ${host.name}`);
    const stopped = await host.stop(signal);
    if (stopped?.kind === "unknown") progress.notice(stopped.text);
    else progress.line(`The host ${host.name} is stopped.`);
  }
  progress.doing("");
  if (early) throw fault;
  if (state.turns.length > 0) {
    progress.line(
      `${used(state)}. Notebook: ${shortPath(folder)}/notebook.ipynb; files: ${shortPath(workingFolder(folder, state.setting))}`,
    );
  }
  if (fault !== undefined) progress.line(errorMessage(fault), "bad");
  for (const line of stillBilling([services])) progress.notice(line);
  if (state.open) progress.line(`Go on with: nightfit resume ${shortPath(folder)}`);

  if (keyboard.leave.aborted) return 130;
  if (fault !== undefined) return fault instanceof UserFault ? 2 : 1;
  return state.open && state.stop !== "interrupted" ? 1 : 0;
}

/** The SDK is loaded only where there is a server. */
async function startToolbox(
  { progress, redact }: AskServices,
  config: Config,
  callWithin: number,
  signal: AbortSignal,
) {
  if (Object.keys(config.mcpServers).length === 0) return { tools: [], call: async () => ({ ok: false, outputs: [] }) };
  progress.doing("Connecting to the MCP servers");
  const { openToolbox } = await import("../ask/mcp.ts");
  return openToolbox(config.mcpServers, { progress, redact, callWithin }, signal);
}

/** Waits for the person, but not past the budget: a host may be billing meanwhile. */
async function nextQuestion(
  { journal, session }: AskContext,
  { progress }: AskServices,
  keyboard: Keyboard,
): Promise<string | undefined> {
  await session.ready(keyboard.leave);
  progress.doing("");
  progress.line("");
  let text: string | undefined;
  const now = Date.now();
  const limit = firstToRunOut(journal.state, now);
  const inTime = await within(Math.max(0, timeLeft(journal.state, now)), keyboard.leave, async (signal) => {
    text = await keyboard.question(signal);
  });
  if (!inTime) progress.notice(`The budget is used. \`nightfit resume\` with --${limit} gives it more.`);
  return text;
}

/** The answer goes to stdout, and all else to stderr. */
function show(services: AskServices, { state }: Journal, entry: Entry, config: Config, calls: Promise<void>[]): void {
  const { folder, progress, redact } = services;
  if (RECORDED_AFTER.includes(entry.type)) {
    try {
      const text = writeRecords(folder, state);
      if (text && (entry.type === "question" || entry.type === "stopped")) progress.notice(text);
    } catch (error) {
      progress.notice(`The notebook could not be written: ${errorMessage(error)}`);
    }
  }
  const lines = linesFor(entry, state);
  for (const { text, tone } of lines) progress.line(text, tone);
  if (entry.type === "replied" && entry.reading.kind === "answer") {
    progress.doing("");
    progress.line("");
    process.stdout.write(`${redact(printable(entry.text)).trim()}\n`);
  }
  if (entry.type === "setback" && entry.setback.kind === "blocked" && lines.length > 0) {
    progress.ring();
    const sent =
      config.notify && notify(config.notify, redact(`nightfit ask: the chat needs you. ${entry.setback.text}`));
    if (sent) calls.push(sent.catch((error) => progress.notice(`The notification failed: ${errorMessage(error)}`)));
  }
}
