import { join } from "node:path";
import { type AskContext, PROMPTS } from "../ask/context.ts";
import type { Limits, Setting } from "../ask/events.ts";
import { WORK } from "../ask/kernel-session.ts";
import type { Config } from "../config/config.ts";
import { loadInstructions } from "../config/instructions.ts";
import { privatePaths } from "../config/lookup.ts";
import { pycodeiFolder } from "../config/pycodei.ts";
import { loadTemplates } from "../conversation/prompts.ts";
import type { Wiring } from "../journal/events.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import type { Redact } from "../secrets.ts";
import { checkChats, closeChats, createChats } from "./chats.ts";
import { checkHosts, createHosts, type WiredHost } from "./hosts.ts";

interface Plan {
  id: string;
  folder: string;
  setting: Setting;
  limits: Limits;
  wiring: Wiring;
  /** A chat has been reached before, so one that does not answer now is waited for. */
  proven: boolean;
}

export interface AskParts extends Omit<AskContext, "journal" | "session" | "toolbox">, WiredHost {
  progress: Terminal;
  redact: Redact;
}

/** Builds and checks the parts that a conversation names, and closes them after their use. */
export async function withParts<T>(
  { id, folder, setting, limits, wiring, proven }: Plan,
  config: Config,
  redact: Redact,
  use: (parts: AskParts) => Promise<T>,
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
