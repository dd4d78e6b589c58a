import { existsSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { z } from "zod";
import { DEFAULT_LIMITS, extended } from "../ask/budget.ts";
import { type Event, FORMAT, type Setting } from "../ask/events.ts";
import { linkInputs, namedInputs, workingFolder } from "../ask/files.ts";
import { ASK } from "../ask/fold.ts";
import type { State } from "../ask/state.ts";
import { type Config, loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { chatNames } from "../config/lookup.ts";
import { PYCODEI, pycodeiFolder } from "../config/pycodei.ts";
import { budgetKeys, count, readFlags } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import { claimId, isCopy, newRunId } from "../journal/copies.ts";
import type { Wiring } from "../journal/events.ts";
import { JournalFile, locked } from "../journal/journal.ts";
import { journalKind, readAs } from "../journal/read.ts";
import { shortPath } from "../paths.ts";
import { executeAsk, withAskServices } from "./ask.ts";
import { newRunFolder } from "./folders.ts";
import { resolveWiring, wiringFlags } from "./wiring.ts";

const askFlags = z.object({
  ...wiringFlags.shape,
  data: z.array(z.string()).default([]),
  out: z.string().optional(),
  workspace: z.string().optional(),
});
const limitFlags = z.object({ ...budgetKeys, steps: count.optional() }).omit({ until: true });

/** Starts a conversation, which is interactive where there is no question. Gives the exit code. */
export async function startAsk(question: string | undefined, given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(askFlags, given);
  const own = loadConfig(flags.config);
  const config = withPycodei(own, chatNames(own, flags.chat).length === 0 && flags.chat === undefined);
  const { until, ...budget } = config.budget;
  const limits = {
    ...DEFAULT_LIMITS,
    steps: config.steps ?? DEFAULT_LIMITS.steps,
    ...budget,
    ...readFlags(limitFlags, given),
  };
  const redact = loadEnvironment(config);
  const wiring = checkFit({ ...resolveWiring(flags, config), mlflow: "off" }, config);

  const folder = newRunFolder("ask", flags.out);
  const setting: Setting = {
    data: flags.data.map((path) => resolve(path)),
    workspace:
      flags.workspace === undefined ? null : checkWorkspace(flags.workspace, [process.cwd(), folder, config.folder]),
    interactive: question === undefined,
  };
  const inputs = namedInputs(setting.data);
  refuseUsed(folder);
  const id = newRunId();

  return withAskServices({ id, folder, setting, limits, wiring, proven: false }, config, redact, async (services) => {
    const lock = locked(folder);
    refuseUsed(folder);
    linkInputs(workingFolder(folder, setting), inputs);
    const header = { type: "ask", format: FORMAT, id, setting, limits, wiring, at: Date.now() } as const;
    const journal = new JournalFile<State, Event>(ASK, folder, lock, redact, header);
    claimId(id, folder);
    services.progress.line(
      `Conversation ${shortPath(folder)}: chat ${wiring.chats.join(", ")}, host ${services.host.name}`,
    );
    if (question) journal.record({ type: "question", text: question });
    return executeAsk(services, journal, config, setting.interactive);
  });
}

/** Finishes the question that was left open. Where none was, or the conversation was interactive, it asks for more. */
export async function resumeAsk(folder: string, given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(wiringFlags, given);
  const more = readFlags(limitFlags, given);
  const lock = locked(folder);
  const contents = readAs(ASK, folder);
  if (!contents) throw new UserFault(`${folder} holds no conversation. Start one with \`nightfit ask\`.`);
  const { state } = contents;
  const own = loadConfig(flags.config ?? state.wiring.config);
  const config = withPycodei(own, state.wiring.chats.includes(PYCODEI) && !(PYCODEI in own.chats));
  const redact = loadEnvironment(config);
  const wiring = checkFit(resolveWiring(flags, config, state.wiring), config);
  const limits = extended(state, more);

  const copy = isCopy(state.id, folder) ? { id: newRunId() } : {};

  return withAskServices(
    { ...state, ...copy, folder, limits, wiring, proven: state.turns.length > 0 },
    config,
    redact,
    (services) => {
      const journal = new JournalFile<State, Event>(ASK, folder, lock, redact, contents);
      journal.record({ type: "resumed", limits, wiring, ...copy });
      claimId(state.id, folder);
      services.progress.line(`Resuming the conversation ${shortPath(folder)}`);
      return executeAsk(services, journal, config, state.setting.interactive || !state.open);
    },
  );
}

/** Adds pycodei's chat and MCP servers to a config that names no chat. */
function withPycodei(config: Config, wanted: boolean): Config {
  const file = join(pycodeiFolder(), "config.json");
  if (!wanted || !existsSync(file)) return config;
  const { chat, chats, steps, mcpServers, variables } = loadConfig(file);
  return {
    ...{ ...config, chat, variables, steps: config.steps ?? steps },
    chats: { ...config.chats, ...chats },
    mcpServers: { ...mcpServers, ...config.mcpServers },
  };
}

function checkFit(wiring: Wiring, config: Config): Wiring {
  if (wiring.chats.length === 0) {
    throw new UserFault("`nightfit ask` needs a chat. Name one with --chat, or as `chat:` in config.yaml.");
  }
  if (config.share === "schema") {
    throw new UserFault(
      "`nightfit ask` shows the chat all that cells print, which `share: schema` forbids.\nUse a config without it.",
    );
  }
  return wiring;
}

/** Cells write here, so it must not hold what nightfit itself reads. */
function checkWorkspace(named: string, kept: string[]): string {
  const workspace = resolve(named);
  if (existsSync(workspace) && !statSync(workspace).isDirectory()) {
    throw new UserFault(`--workspace ${named} is a file. Name a folder.`);
  }
  const held = kept.find((path) => !/^(\.\.|[a-z]:)([/\\]|$)/i.test(relative(workspace, path)));
  if (held)
    throw new UserFault(`Cells could overwrite ${held} through --workspace ${named}. Give them a folder of their own.`);
  return workspace;
}

/** A conversation that never got a reply may be replaced. */
function refuseUsed(folder: string): void {
  const kind = journalKind(folder);
  if (kind === undefined || (kind === ASK.header && !readAs(ASK, folder)?.state.turns.some(({ reply }) => reply)))
    return;
  throw new UserFault(`${folder} is in use already. Go on with \`nightfit resume\`, or choose another --out.`);
}
