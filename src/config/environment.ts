import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { filledIn, type McpServerConfig } from "../ask/mcp-config.ts";
import { MAKERS } from "../chat/api/access.ts";
import { keyVariables, type Redact, redactor, secretsIn } from "../secrets.ts";
import type { Config } from "./config.ts";

export function dotenvFiles(config: Config): string[] {
  return [...new Set([process.cwd(), config.folder])].map((folder) => join(folder, ".env")).filter(existsSync);
}

/** Adds `.env` to the environment, and returns what masks every secret that is now known. */
export function loadEnvironment(config: Config, mlflow: unknown = config.mlflow): Redact {
  const fromFiles = Object.assign(
    {},
    ...dotenvFiles(config)
      .reverse()
      .map((file) => parse(readFileSync(file))),
  );
  // A key that is replaced below is still a secret.
  const replaced = secretsIn(process.env, {});
  for (const { urlEnv, keyEnvs } of Object.values(MAKERS)) {
    // An address in .env gets the key that stands beside it, and not the shell's.
    const paired = fromFiles[urlEnv] && !(urlEnv in process.env) && keyEnvs.some((name) => fromFiles[name]);
    if (paired) for (const name of keyEnvs) delete process.env[name];
  }
  for (const [name, value] of Object.entries<string>(fromFiles)) process.env[name] ??= value;
  // As in pycodei, its file beats the environment.
  Object.assign(process.env, config.variables);

  // An address is written to the journal, so its credentials move to where MLflow's own client keeps them.
  const address = typeof mlflow === "string" ? URL.parse(mlflow) : null;
  if (address?.username) {
    process.env.MLFLOW_TRACKING_USERNAME = decodeURIComponent(address.username);
    process.env.MLFLOW_TRACKING_PASSWORD = decodeURIComponent(address.password);
  }
  for (const chat of Object.values(config.chats)) if ("keyEnv" in chat && chat.keyEnv) keyVariables.add(chat.keyEnv);
  const keys = [...keyVariables].map((name) => process.env[name] ?? "");
  const webhook = typeof config.notify === "string" ? [config.notify] : [];
  const servers = Object.values(config.mcpServers).flatMap(knownSecrets);
  return redactor([...secretsIn(process.env, fromFiles), ...replaced, ...keys, ...webhook, ...servers]);
}

function knownSecrets({ env, headers, url = "" }: McpServerConfig): string[] {
  const address = URL.parse(url);
  const named = Object.entries({ ...filledIn(headers), ...Object.fromEntries(address?.searchParams ?? []) }).map(
    ([name, value]) => [
      name.replace(/^authorization$|^cookie$/i, "token").replaceAll("-", "_"),
      value.replace(/^(Bearer|Basic) /i, ""),
    ],
  );
  const all = [filledIn(env), ...named.map(([name, value]) => ({ [name]: value }))];
  return [...all.flatMap((values) => secretsIn(values, {})), address?.password ?? ""];
}
