import { z } from "zod";
import type { Config } from "../config/config.ts";
import { chatConfig, chatNames, hostConfig, hostNames } from "../config/lookup.ts";
import { mlflowWord } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import type { Host } from "../host/host.ts";
import type { Wiring } from "../journal/events.ts";
import type { Target } from "../tracking/tracker.ts";
import type { OwnParts } from "./caller.ts";

const text = z.string().optional();

export const wiringFlags = z.object({
  config: text,
  chat: text,
  planner: text,
  model: text,
  host: text,
  mlflow: mlflowWord.optional(),
  register: z.string().trim().min(1, "must be a name").optional(),
});

/** The chats, the hosts and the MLflow to use: by the flags, else as a resumed run had them, else by the config. */
export function resolveWiring(
  flags: z.infer<typeof wiringFlags>,
  config: Config,
  before?: Wiring,
  own: OwnParts = {},
): Wiring {
  const kept = flags.chat === undefined ? before : undefined;
  const chats = own.chat ? [own.chat.name] : (kept?.chats ?? chatNames(config, flags.chat));
  const named = flags.planner ?? (before ? before.planner : config.planner);
  const planner = chats.length === 0 || named === "none" ? undefined : named;
  const model = flags.model ?? kept?.model;
  const hosts = own.host
    ? [own.host.name]
    : (flags.host === undefined && before?.hosts) || hostNames(config, flags.host);
  const mlflow = flags.mlflow ?? before?.mlflow ?? (typeof config.mlflow === "string" ? config.mlflow : "host");
  const register = flags.register ?? (mlflow === "off" ? undefined : before?.register);

  if (model !== undefined && chats.every((name) => chatConfig(config, name).kind === "browser")) {
    throw new UserFault(
      "--model needs an API chat, claude-code or codex. In a browser chat, choose the model on the page.",
    );
  }
  if (register && mlflow === "off") throw new UserFault("--register needs MLflow, which is off. Add --mlflow auto.");
  const [first] = own.host ? [] : hosts.map((name) => hostConfig(config, name));
  const where = first?.kind === "local" && mlflow === "host" ? "auto" : mlflow.replace(/\/\/[^/]*@/, "//");
  return { config: config.file, chats, planner, model, hosts, mlflow: where, register };
}

export function trackingTarget(mlflow: string, host: Host): Target {
  return mlflow === "auto" ? { auto: true } : mlflow === "host" ? { host } : { url: mlflow };
}
