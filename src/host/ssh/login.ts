import { existsSync, readFileSync } from "node:fs";
import ssh2, { type AnyAuthMethod } from "ssh2";
import { messageOf, UserFault } from "../../faults.ts";
import type { Hop } from "./route.ts";

function readKey(path: string): ssh2.ParsedKey | Error {
  try {
    const key = ssh2.utils.parseKey(readFileSync(path), process.env.NIGHTFIT_SSH_PASSPHRASE);
    return key instanceof Error || key.isPrivateKey() ? key : new Error("it is a public key");
  } catch (error) {
    return new Error(messageOf(error));
  }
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
  const { SSH_AUTH_SOCK: agent, NIGHTFIT_SSH_PASSWORD: password } = process.env;
  if (agent) methods.push({ type: "agent", username, agent });
  if (!(hop.key && last)) for (const path of hop.otherKeys) if (existsSync(path)) addKey(path);
  // The password is the host's own: a jump host is not offered it.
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
