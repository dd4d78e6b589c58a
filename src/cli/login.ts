import { z } from "zod";
import { termsNotice } from "../chat/browser/config.ts";
import { login as signIn } from "../chat/browser/login.ts";
import { UserFault } from "../faults.ts";
import { Terminal } from "../report/terminal.ts";
import { loadConfig } from "./config.ts";
import { loadEnvironment } from "./environment.ts";
import { readFlags } from "./flags.ts";
import { chatConfig, chatNames } from "./parts.ts";

export async function login(named: string | undefined, given: Record<string, unknown>): Promise<number> {
  const config = loadConfig(readFlags(z.object({ config: z.string().optional() }), given).config);
  const browsers = [...chatNames(config, undefined), ...Object.keys(config.chats)].filter(
    (name) => chatConfig(config, name).kind === "browser",
  );
  const name = named ?? browsers[0];
  if (name === undefined) throw new UserFault("No browser chat is configured. Add one under `chats:` in config.yaml.");
  const chat = chatConfig(config, name);
  if (chat.kind !== "browser") throw new UserFault(`${name} is an API and needs no sign-in. Put its key in .env.`);

  const terminal = new Terminal(process.stdout, loadEnvironment(config));
  try {
    const terms = termsNotice(chat);
    if (terms) terminal.notice(terms);
    await signIn(name, chat, terminal);
    return 0;
  } finally {
    terminal.close();
  }
}
