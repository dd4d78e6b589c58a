import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { parse, quote } from "shell-quote";
import { UserFault } from "../faults.ts";
import { parseAddress } from "../host/ssh/route.ts";

/** What a pasted ssh line says of a host, in the keys of config.yaml. */
export interface SshLine {
  address: string;
  key?: string;
  knownHosts?: string;
}

/** ssh's options that take a value. */
const VALUED = "BbcDEeFIiJLlmOoPpQRSWw";
const OPTIONS = Object.fromEntries([...VALUED].map((short) => [short, { type: "string", short } as const]));
const MEANINGS: Record<string, string> = { p: "port", l: "user", i: "identityfile", J: "proxyjump", F: "config" };
const ROUTING = ["proxyjump", "proxycommand", "config", "hostname"];
const COMMAND = /^\s*([$>%]\s*)?ssh(\.exe)?(\s+|$)/;
const EXAMPLE = "ssh root@203.0.113.7 -p 22022 -i ~/.ssh/id_ed25519";
const LONGEST = 4096;

/** A whole ssh command, or only its address. */
export const isSshLine = (text: string): boolean => COMMAND.test(text) || /^\s*(ssh:\/\/|\S+@\S)/.test(text);

/** A Windows path's backslashes escape nothing, and Windows takes slashes as well. */
const withSlashes = (text: string): string =>
  /\b[a-z]:\\|\\\.ssh\\|(^|\s)\.\\\w/i.test(text)
    ? text.replaceAll("\\", "/").replace(/%USERPROFILE%|\$env:USERPROFILE/gi, "~")
    : text;

/** Its words up to any pipe or redirection. Nothing in it is run or looked up. */
function shellWords(line: string): string[] {
  const variable = (name: string): string => (name === "HOME" ? "~" : `$${name}`);
  try {
    const entries = parse(withSlashes(line.replace(/\\\r?\n/g, " ")).replace(COMMAND, ""), variable);
    const words = entries.map((entry) => (typeof entry === "string" ? entry : "pattern" in entry && entry.pattern));
    return words.slice(0, words.includes(false) ? words.indexOf(false) : undefined) as string[];
  } catch {
    return [];
  }
}

/** Reads the line as ssh would. Forwarded ports, a remote command and options that change no route are dropped. */
export function readSshLine(line: string, folder = process.cwd()): SshLine {
  if (line.length > LONGEST) throw new UserFault(`The ssh line is too long. It should look like: ${EXAMPLE}`);
  const { tokens } = parseArgs({ args: shellWords(line), options: OPTIONS, strict: false, tokens: true });
  const [destination, command] = tokens.filter((token) => token.kind === "positional");
  const settings = new Map<string, string>();
  for (const token of tokens) {
    if (token.kind !== "option" || token.index > (command?.index ?? Number.POSITIVE_INFINITY)) continue;
    if (token.name.length === 1 && VALUED.includes(token.name) && !token.value) {
      throw new UserFault(`${token.rawName} in the ssh line has no value. Paste the whole line.`);
    }
    const [, name = MEANINGS[token.rawName.slice(1)], value = token.value] =
      (token.name === "o" && /^(\w+)[=\s]+(.*)$/.exec(token.value ?? "")) || [];
    if (name && value && !settings.has(name.toLowerCase())) settings.set(name.toLowerCase(), value);
  }
  if (!destination) throw new UserFault(`The ssh line names no host. Put it in quotes, as in "${EXAMPLE}".`);
  if (ROUTING.some((name) => settings.has(name))) {
    throw new UserFault(
      "nightfit takes no -J, -F, ProxyCommand or HostName from an ssh line.\n" +
        "Give the host an alias in ~/.ssh/config, with ProxyJump or ProxyCommand if need be, and name that: ssh ALIAS",
    );
  }

  const given = parseAddress(destination.value.replace(/(?<=^|@)[\da-f]*:[\da-f]*:[\da-f:.]*$/i, "[$&]"));
  if (given.host.toLowerCase() === "ssh.runpod.io") {
    throw new UserFault(
      "ssh.runpod.io is RunPod's proxy, which carries no files.\n" +
        'Paste the pod\'s other line, "SSH over exposed TCP". A pod has one if it has a public IP and exposes TCP port 22.',
    );
  }
  const [user, port] = [settings.get("user") ?? given.user, settings.get("port") ?? given.port];
  const host = given.host.includes(":") ? `[${given.host}]` : given.host;
  const address = `${user ? `${user}@` : ""}${host}${port ? `:${port}` : ""}`;
  parseAddress(address);
  const path = (name: string): string | undefined => {
    const file = settings.get(name);
    return file && (file.startsWith("~/") ? file : resolve(folder, file));
  };
  return { address, key: path("identityfile"), knownHosts: path("userknownhostsfile") };
}

/** A line that means the same from any folder, and holds nothing else. */
export function plainSshLine({ address, key, knownHosts }: SshLine): string {
  const options = [key && ["-i", key], knownHosts && ["-o", `UserKnownHostsFile=${knownHosts}`]];
  return `ssh ${address} ${quote(options.flatMap((words) => words || []))}`.trim();
}

export const atHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir());

/** RunPod and Vast.ai both let root in on a port of their own choosing, and have their large disk at /workspace. */
export function workdirFor(address: string): string | undefined {
  const { user, host, port = 22 } = parseAddress(address);
  return user === "root" && port !== 22 && !/^(localhost|127\..*|::1)$/.test(host) ? "/workspace/nightfit" : undefined;
}

/** Makes one argument of an ssh line that was pasted after --host with no quotes. */
export function joinSshLine(args: string[]): string[] {
  const start = args.findIndex((arg, index) => arg === "ssh" && args[index - 1] === "--host");
  if (start < 0) return args;
  let end = start + 1;
  for (let named = false; end < args.length; end++) {
    const word = args[end];
    if (/^-(?![hy]$)\w/.test(word)) end += Number(new RegExp(`^-[^${VALUED}]*[${VALUED}]$`).test(word));
    else if (!named && !word.startsWith("-") && (word.includes("@") || end > start + 1)) named = true;
    else break;
  }
  return args.toSpliced(start, end - start, quote(args.slice(start, end).map(withSlashes)));
}
