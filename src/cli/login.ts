import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import {
  type BrowserChatConfig,
  HOSTED_SITES,
  resolveProfile,
  saveSelectors,
  termsNotice,
} from "../chat/browser/config.ts";
import { hasDisplay, signIn } from "../chat/browser/launch.ts";
import { type Learnt, learn, SetbackError } from "../chat/browser/learn.ts";
import { isUnknown, SITES } from "../chat/browser/sites.ts";
import { isCommandChat } from "../chat/command/config.ts";
import { type Config, loadConfig } from "../config/config.ts";
import { type Change, changed, configText, refuseJson, saveConfig } from "../config/edit.ts";
import { loadEnvironment } from "../config/environment.ts";
import { chatConfig, chatNames } from "../config/lookup.ts";
import { pageAddress, readFlags } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import { shortPath, stored } from "../paths.ts";
import { Terminal } from "../report/terminal.ts";
import { oneLine } from "../text.ts";

const loginFlags = z.object({
  config: z.string().optional(),
  name: z
    .string()
    .regex(/^(?!none$)[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u, "must be a word of letters, digits and dashes other than none")
    .optional(),
  pick: z.boolean().default(false),
  headless: z.boolean().default(false),
  /** From `init`: the page becomes the config's `chat`, whatever that was. */
  use: z.boolean().default(false),
});
type Flags = z.infer<typeof loginFlags>;

const isAddress = (text = ""): boolean => /:\/\/|:\d/.test(text);
const isUnseen = (chat: BrowserChatConfig, flags: Flags): boolean => !chat.cdp && (flags.headless || !hasDisplay());

export async function login(named: string | undefined, given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(loginFlags, given);
  const file = resolve(flags.config ?? "config.yaml");
  const config = loadConfig(isAddress(named) && !existsSync(file) ? null : flags.config);
  const url = named && isAddress(named) && !Object.hasOwn(config.chats, named) ? parseAddress(named) : undefined;
  const name = url ? (flags.name ?? nameFor(url, config)) : (named ?? firstBrowser(config));
  const known = !url || Object.hasOwn(config.chats, name) || HOSTED_SITES.some((site) => site === name);
  const chat = known ? chatConfig(config, name) : ({ kind: "browser", url, headless: false } as BrowserChatConfig);
  if (url && known && (chat.kind !== "browser" || !serves(chat, url))) {
    throw new UserFault(`The chat ${name} exists, and is not at ${url}. Give another --name.`);
  }
  if (isCommandChat(chat)) {
    const command = chat.kind === "codex" ? "codex login" : "claude auth login";
    throw new UserFault(`${name} uses its command's own sign-in. Run \`${command}\`.`);
  }
  if (chat.kind !== "browser") throw new UserFault(`${name} is an API and needs no sign-in. Put its key in .env.`);

  const terminal = new Terminal(process.stdout, loadEnvironment(config));
  try {
    const terms = termsNotice(chat);
    if (terms) terminal.notice(terms);
    if (!(flags.pick || (url && !chat.site) || isUnknown(resolveProfile(chat).selectors))) {
      if (url && flags.use) saveConfig(file, changed(configText(file), [[["chat"], name]]));
      await signIn(name, chat, terminal);
      return 0;
    }
    refuseJson(file);
    const { found: selectors, selectors: all, reply } = await study(name, chat, flags, terminal);
    // For a run that waits, and has read its config already; and for later ones, which `all` spares a repair.
    for (const saved of [{}, selectors]) saveSelectors({ ...chat, selectors: { ...chat.selectors, ...saved } }, all);
    terminal.doing("");
    for (const [key, css] of Object.entries(selectors)) terminal.line(`ok    ${key}: ${css}`, "good");
    terminal.line(`ok    the reply, read with them: ${oneLine(reply, 70)}`, "good");

    const changes: Change[] = [];
    const set = (key: string[], value: unknown, comment?: string) =>
      changes.push([["chats", name, ...key], value, comment]);
    if (!Object.hasOwn(config.chats, name)) for (const key of ["kind", "site", "url"] as const) set([key], chat[key]);
    if (isUnseen(chat, flags)) set(["headless"], true, "false shows the browser, where there is a display");
    for (const [key, css] of Object.entries(selectors)) set(["selectors", key], css);
    const inUse = chatNames(config, undefined);
    const chosen = flags.use || inUse.length === 0;
    if (chosen) changes.push([["chat"], name]);
    saveConfig(file, changed(configText(file), changes));
    const use = chosen || inUse.includes(name) ? "Runs now use it." : `Use it with --chat ${name}.`;
    terminal.line(`Saved as the chat ${name} in ${shortPath(file)}. ${use}`);
    return 0;
  } finally {
    terminal.close();
  }
}

/** Finds the page's selectors, after a sign-in where the page asks for one. */
async function study(name: string, chat: BrowserChatConfig, flags: Flags, progress: Terminal): Promise<Learnt> {
  const headless = isUnseen(chat, flags);
  if (flags.pick && headless) {
    throw new UserFault(
      "--pick needs a browser that you can see. Run it at a desktop or over `ssh -X`, without --headless.",
    );
  }
  const page = { ...chat, headless };
  const options = { progress, evidence: stored("evidence"), pick: flags.pick };
  try {
    return await learn(name, page, { ...options, stopAtWall: !flags.pick && !chat.cdp });
  } catch (error) {
    if (!(error instanceof SetbackError && error.setback.wall) || headless) throw error;
    await signIn(name, page, progress);
    return learn(name, page, { ...options, stopAtWall: false });
  }
}

function parseAddress(text: string): string {
  const parsed = pageAddress.safeParse(text);
  if (!parsed.success) throw new UserFault(`The page's address ${parsed.error.issues[0].message}.`);
  return parsed.data;
}

/** A shipped profile fits every page of its site. */
function serves(chat: BrowserChatConfig, url: string): boolean {
  const own = resolveProfile(chat).url;
  return chat.site ? new URL(own).origin === new URL(url).origin : own === url;
}

/** The chat that is already at the address, else a free name. */
function nameFor(url: string, { chats }: Config): string {
  const [existing] = Object.entries(chats).find(([, chat]) => chat.kind === "browser" && serves(chat, url)) ?? [];
  const hosted = HOSTED_SITES.find((site) => new URL(SITES[site].url).origin === new URL(url).origin);
  let name = "page";
  for (let number = 2; Object.hasOwn(chats, name); number++) name = `page-${number}`;
  return existing ?? hosted ?? name;
}

function firstBrowser(config: Config): string {
  const names = [...chatNames(config, undefined), ...Object.keys(config.chats)];
  const name = names.find((it) => chatConfig(config, it).kind === "browser");
  if (name === undefined) throw new UserFault("No browser chat is configured. Give its address: nightfit login URL");
  return name;
}
