import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { UserFault } from "../../faults.ts";
import type { SshHostConfig } from "../config.ts";

/** One machine on the way to a host. */
export interface Hop {
  host: string;
  port: number;
  user: string;
  /** The key that config.yaml names, which has to work. */
  key?: string;
  otherKeys: string[];
  /** The SSH agent's socket or pipe. */
  agent?: string;
  /** Of the agent's keys, only those of the files above are offered. */
  identitiesOnly: boolean;
  /** A shell command whose input and output stand for the connection. */
  proxyCommand?: string;
  /** Its name in known_hosts, and the files to look in. A new key goes into the first. */
  knownAs: string;
  knownHosts: string[];
  aliveSeconds: number;
}

const ADDRESS = /^(?:ssh:\/\/)?(?:(\w[\w.@\\-]*)@)?(?:\[([\da-f:.]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?$/i;
const MAX_JUMPS = 8;
const WINDOWS_AGENT = "//./pipe/openssh-ssh-agent";

export function parseAddress(address: string): { user?: string; host: string; port?: number } {
  const [, user, v6, name, port] = ADDRESS.exec(address) ?? [];
  const host = v6 ?? name;
  if (!host || (port && (Number(port) < 1 || Number(port) > 65535))) {
    throw new UserFault(`"${address}" is not an SSH address. Write user@host:port, or an alias from ~/.ssh/config.`);
  }
  return { user, host, port: port ? Number(port) : undefined };
}

/** What OpenSSH makes of an address, as lines of a keyword and a value. None where it is not installed. */
async function sshSettings({ user, host, port }: ReturnType<typeof parseAddress>): Promise<string[]> {
  // ssh finds the home folder in the user database, whatever HOME says.
  const file = join(homedir(), ".ssh", "config");
  const args = homedir() !== userInfo().homedir && existsSync(file) ? ["-F", file] : [];
  if (user) args.push("-l", user);
  if (port) args.push("-p", String(port));
  try {
    return (await promisify(execFile)("ssh", [...args, "-G", "--", host], { timeout: 20_000 })).stdout.split(/\r?\n/);
  } catch (error) {
    const { code, stderr = "" } = error as { code?: string; stderr?: string };
    if (code === "ENOENT") return [];
    throw new UserFault(`ssh cannot read its settings for ${host}: ${stderr.split("\n")[0]}\nMend ~/.ssh/config.`);
  }
}

const expand = (path: string) => path.replace(/^(~|%d)(?=[\\/])/, homedir());

/** `ssh -G` parts files by spaces, and does not quote one that has a space, as under C:\Users\Ann Lee. */
const filesIn = (list = "") => list.split(/ (?=[~%/]|[a-z]:[\\/]|__PROGRAMDATA__)/i).filter(Boolean);

function agentFor(identityAgent = "SSH_AUTH_SOCK"): string | undefined {
  if (identityAgent === "none") return undefined;
  if (identityAgent.startsWith("$")) return process.env[identityAgent.slice(1)];
  if (identityAgent !== "SSH_AUTH_SOCK") return expand(identityAgent);
  return process.env.SSH_AUTH_SOCK || (process.platform === "win32" ? WINDOWS_AGENT : undefined);
}

async function hopsTo(address: string, config: SshHostConfig, depth: number, direct = false): Promise<Hop[]> {
  if (depth > MAX_JUMPS) throw new UserFault(`The ProxyJump of ${address} goes in a circle. Mend ~/.ssh/config.`);
  const given = parseAddress(address);
  const lines = await sshSettings(given);
  const all = (key: string) => lines.filter((line) => line.startsWith(`${key} `)).map((l) => l.slice(key.length + 1));
  const one = (key: string) => all(key).find((value) => value !== "none");
  const host = one("hostname") ?? given.host;
  const port = Number(one("port") ?? given.port ?? 22);
  const usualKeys = ["id_ed25519", "id_ecdsa", "id_rsa"].map((name) => `~/.ssh/${name}`);
  const files = [one("userknownhostsfile") ?? "~/.ssh/known_hosts", one("globalknownhostsfile")].flatMap(filesIn);
  const user = one("user") ?? given.user ?? userInfo().username;
  const tokens: Record<string, string> = {
    ...{ h: host, p: String(port), r: user, n: given.host, k: one("hostkeyalias") ?? given.host },
    ...{ d: homedir(), u: userInfo().username, "%": "%" },
  };
  const filled = (text: string) => text.replace(/%(.)/g, (token, letter) => tokens[letter] ?? token);
  const proxyCommand = direct ? undefined : one("proxycommand");
  const hop: Hop = {
    host,
    port,
    user,
    key: config.key,
    otherKeys: (lines.length ? all("identityfile") : usualKeys).map(filled).map(expand),
    agent: agentFor(all("identityagent")[0]),
    identitiesOnly: one("identitiesonly") === "yes",
    proxyCommand: proxyCommand && filled(proxyCommand),
    knownAs: one("hostkeyalias") ?? (port === 22 ? host : `[${host}]:${port}`),
    knownHosts: config.knownHosts ? [config.knownHosts] : files.map(expand),
    aliveSeconds: Number(one("serveraliveinterval")) || 10,
  };
  const before: Hop[] = [];
  for (const jump of direct ? [] : (one("proxyjump")?.split(",") ?? [])) {
    before.push(...(await hopsTo(jump, config, depth + 1, before.length > 0)));
  }
  return [...before, hop];
}

/** The jump hosts in order, and last the host itself. */
export function route(config: SshHostConfig): Promise<Hop[]> {
  return hopsTo(config.address, config, 0);
}
