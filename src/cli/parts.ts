import { HOSTED_SITES } from "../chat/browser/config.ts";
import { UserFault } from "../faults.ts";
import { type HostConfig, hostSchema } from "../host/config.ts";
import { type ChatConfig, type Config, chatSchema, didYouMean } from "./config.ts";
import { dotenvFiles } from "./environment.ts";

function unknown(what: string, name: string, known: string[]): UserFault {
  const advice =
    didYouMean(name, known) || ` Add it under \`${what}s:\` in config.yaml, or use one of ${known.join(", ")}.`;
  return new UserFault(`There is no ${what} named ${name}.${advice}`);
}

export function chatConfig(config: Config, name: string): ChatConfig {
  if (Object.hasOwn(config.chats, name)) return config.chats[name] as ChatConfig;
  if (HOSTED_SITES.some((site) => site === name)) return chatSchema.parse({ kind: "browser", site: name });
  throw unknown("chat", name, [...Object.keys(config.chats), "none", ...HOSTED_SITES]);
}

export function hostConfig(config: Config, name: string): HostConfig {
  if (Object.hasOwn(config.hosts, name)) return config.hosts[name] as HostConfig;
  if (name === "local") return hostSchema.parse({ kind: "local" });
  throw unknown("host", name, [...Object.keys(config.hosts), "local"]);
}

/** The hosts that a flag or the config names. */
export function hostNames(config: Config, flag: string | undefined): string[] {
  return [...new Set((flag?.split(",") ?? [config.host].flat()).map((name) => name.trim()))];
}

/** What a host is called in the output and the journal. */
export function hostLabel(name: string): string {
  return name;
}

/** What a script on this machine must not see, wherever it lies. */
export function privatePaths(config: Config): string[] {
  const profiles = Object.values(config.chats).flatMap((chat) => (chat.kind === "browser" && chat.profile) || []);
  const keys = Object.values(config.hosts).flatMap((host) => ("key" in host && host.key) || []);
  return [process.cwd(), config.file ?? [], dotenvFiles(config), profiles, keys].flat();
}

/** The chats that a flag or the config names, in order. `none` names no chat. */
export function chatNames(config: Config, flag: string | undefined): string[] {
  return (flag?.split(",") ?? [config.chat].flat()).map((name) => name.trim()).filter((name) => name !== "none");
}
