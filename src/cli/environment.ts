import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { type Redact, redactor, secretsIn } from "../secrets.ts";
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
  for (const [name, value] of Object.entries<string>(fromFiles)) process.env[name] ??= value;

  // An address is written to the journal, so its credentials move to where MLflow's own client keeps them.
  const address = typeof mlflow === "string" ? URL.parse(mlflow) : null;
  if (address?.username) {
    process.env.MLFLOW_TRACKING_USERNAME = decodeURIComponent(address.username);
    process.env.MLFLOW_TRACKING_PASSWORD = decodeURIComponent(address.password);
  }
  const keys = Object.values(config.chats).map(
    (chat) => ("keyEnv" in chat && chat.keyEnv && process.env[chat.keyEnv]) || "",
  );
  const webhook = typeof config.notify === "string" ? [config.notify] : [];
  return redactor([...secretsIn(process.env, fromFiles), ...keys, ...webhook]);
}
