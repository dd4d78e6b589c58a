import { join } from "node:path";
import { type Desk, PROMPTS } from "../analyst/desk.ts";
import type { Limits, Setting } from "../analyst/events.ts";
import { WORK } from "../analyst/lab.ts";
import type { Wiring } from "../journal/events.ts";
import { loadTemplates } from "../loop/prompts.ts";
import { Terminal } from "../report/terminal.ts";
import type { Redact } from "../secrets.ts";
import { checkChats, closeChats, createChats } from "./chats.ts";
import type { Config } from "./config.ts";
import { checkHosts, createHosts, type WiredHost } from "./hosts.ts";
import { loadInstructions } from "./instructions.ts";
import { privatePaths } from "./parts.ts";
import { pycodeiFolder } from "./pycodei.ts";

interface Plan {
  id: string;
  folder: string;
  setting: Setting;
  limits: Limits;
  wiring: Wiring;
  /** A chat has been reached before, so one that does not answer now is waited for. */
  proven: boolean;
}

export interface AskParts extends Omit<Desk, "journal" | "lab" | "toolbox">, WiredHost {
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

  const evidence = join(folder, "evidence");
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
