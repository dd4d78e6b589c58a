import { HOSTED_SITES } from "../chat/browser/config.ts";
import { COMMAND_CHATS } from "../chat/command/config.ts";
import { UserFault } from "../faults.ts";
import { type HostConfig, hostSchema } from "../host/config.ts";
import { type ChatConfig, type Config, chatSchema } from "./config.ts";
import { dotenvFiles } from "./environment.ts";
import { didYouMean } from "./errors.ts";
import { atHome, isSshLine, plainSshLine, readSshLine, workdirFor } from "./ssh-line.ts";

function unknown(what: string, name: string, known: string[]): UserFault {
  const advice =
    didYouMean(name, known) || ` Add it under \`${what}s:\` in config.yaml, or use one of ${known.join(", ")}.`;
  return new UserFault(`There is no ${what} named ${name}.${advice}`);
}

export function chatConfig(config: Config, name: string): ChatConfig {
  if (Object.hasOwn(config.chats, name)) return config.chats[name] as ChatConfig;
  if (HOSTED_SITES.some((site) => site === name)) return chatSchema.parse({ kind: "browser", site: name });
  if (COMMAND_CHATS.some((kind) => kind === name)) return chatSchema.parse({ kind: name });
  throw unknown("chat", name, [...Object.keys(config.chats), "none", ...HOSTED_SITES, ...COMMAND_CHATS]);
}

export function hostConfig(config: Config, name: string): HostConfig {
  if (Object.hasOwn(config.hosts, name)) return config.hosts[name] as HostConfig;
  if (name === "local") return hostSchema.parse({ kind: "local" });
  if (!isSshLine(name)) throw unknown("host", name, [...Object.keys(config.hosts), "local"]);
  const { address, key, knownHosts } = readSshLine(name);
  const files = { key: key && atHome(key), knownHosts: knownHosts && atHome(knownHosts) };
  return hostSchema.parse({ kind: "ssh", address, ...files, workdir: workdirFor(address) });
}

/** The hosts that a flag or the config names. A pasted ssh line is its own name, in a form that holds in any folder. */
export function hostNames(config: Config, flag: string | undefined): string[] {
  const named = (name: string): boolean => name === "local" || Object.hasOwn(config.hosts, name);
  const given = flag === undefined ? [config.host].flat() : [];
  for (const piece of flag?.split(",") ?? []) {
    // A comma may also be inside a line, as in `-o Ciphers=a,b`.
    const goesOn = /\s-/.test(given.at(-1) ?? "") && !named(piece.trim()) && !/^\s*(\$ )?ssh[\s:]/.test(piece);
    given.push(goesOn ? `${given.pop()},${piece}` : piece);
  }
  const folder = flag === undefined ? config.folder : process.cwd();
  const plain = (name: string): string =>
    named(name) || !isSshLine(name) ? name : plainSshLine(readSshLine(name, folder));
  return [...new Set(given.map((name) => plain(name.trim())))];
}

/** What a script on this machine must not see, wherever it lies. `hosts` may be pasted lines, with keys of their own. */
export function privatePaths(config: Config, hosts: string[] = []): string[] {
  const profiles = Object.values(config.chats).flatMap((chat) => (chat.kind === "browser" && chat.profile) || []);
  const keys = [...Object.values(config.hosts), ...hosts.map((name) => hostConfig(config, name))].flatMap(
    (host) => ("key" in host && host.key) || [],
  );
  const signIns = [process.env.CLAUDE_CONFIG_DIR || [], process.env.CODEX_HOME || []].flat();
  return [process.cwd(), config.file ?? [], dotenvFiles(config), profiles, keys, signIns].flat();
}

/** The chats that a flag or the config names, in order. `none` names no chat. */
export function chatNames(config: Config, flag: string | undefined): string[] {
  return (flag?.split(",") ?? [config.chat].flat()).map((name) => name.trim()).filter((name) => name !== "none");
}
