import { existsSync, readFileSync } from "node:fs";
import ssh2, { type AnyAuthMethod } from "ssh2";
import { errorMessage, UserFault } from "../../faults.ts";
import type { Hop } from "./route.ts";

function readKey(path: string): ssh2.ParsedKey | Error {
  try {
    const key = ssh2.utils.parseKey(readFileSync(path), process.env.NIGHTFIT_SSH_PASSPHRASE);
    return key instanceof Error || key.isPrivateKey() ? key : new Error("it is a public key");
  } catch (error) {
    return new Error(errorMessage(error));
  }
}

/** Whether a key's file, or the .pub beside it, has this public key. A locked key's file keeps it in the clear. */
function holds(path: string, key: ssh2.ParsedKey): boolean {
  const blob = key.getPublicSSH();
  return [path, `${path}.pub`].some((file) => {
    try {
      const text = readFileSync(file, "utf8");
      return text.includes(blob.toString("base64")) || Buffer.from(text.replace(/^-.*/gm, ""), "base64").includes(blob);
    } catch {
      return false;
    }
  });
}

/** A server hangs up after six keys, and an agent may have dozens, so those that are named for this host go first. */
function agentAt(socket: string, { key, otherKeys, identitiesOnly }: Hop): ssh2.BaseAgent {
  const agent = ssh2.createAgent(socket) as ssh2.BaseAgent<ssh2.ParsedKey>;
  const list = agent.getIdentities.bind(agent);
  const paths = key ? [key, ...otherKeys] : otherKeys;
  agent.getIdentities = (done) =>
    list((error, found = []) => {
      const keys = found as ssh2.ParsedKey[];
      const named = paths.flatMap((path) => keys.filter((key) => holds(path, key)));
      done(error, [...new Set(identitiesOnly ? named : [...named, ...keys])]);
    });
  return agent;
}

/** The ways to log in, in the order to try them, and what to tell the person if none works. */
export function logins(hop: Hop, last: boolean): { methods: AnyAuthMethod[]; fix: string } {
  if (hop.key && !existsSync(hop.key)) {
    throw new UserFault(`There is no key file ${hop.key}. Set the host's \`key\` to your private key.`);
  }
  const username = hop.user;
  const methods: AnyAuthMethod[] = [{ type: "none", username }];
  let problem: string | undefined;
  const addKey = (path: string) => {
    const key = readKey(path);
    if (!(key instanceof Error)) methods.push({ type: "publickey", username, key });
    else if (/passphrase|encrypted/i.test(key.message)) {
      problem ??= `The key ${path} needs its passphrase: set NIGHTFIT_SSH_PASSPHRASE, or add the key to ssh-agent.`;
    } else if (path === hop.key) problem = `${path} is not a private key (${key.message}): mend the host's \`key\`.`;
  };
  if (hop.key) addKey(hop.key);
  if (hop.agent) methods.push({ type: "agent", username, agent: agentAt(hop.agent, hop) });
  if (!(hop.key && last)) for (const path of hop.otherKeys) if (existsSync(path)) addKey(path);
  // The password is the host's own: a jump host is not offered it.
  const password = process.env.NIGHTFIT_SSH_PASSWORD;
  if (password && last) {
    methods.push({ type: "password", username, password });
    methods.push({
      type: "keyboard-interactive",
      username,
      prompt: (_name, _instructions, _language, prompts, finish) => finish(prompts.map(() => password)),
    });
  }
  const usual = "Check the user name, and add your public key to its authorized_keys or set NIGHTFIT_SSH_PASSWORD.";
  return { methods, fix: problem ?? usual };
}
