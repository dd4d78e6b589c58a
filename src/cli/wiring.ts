import { z } from "zod";
import { UserFault } from "../faults.ts";
import type { Host } from "../host/host.ts";
import type { Wiring } from "../journal/events.ts";
import type { Target } from "../tracking/tracker.ts";
import type { Config } from "./config.ts";
import { chatConfig, chatNames, hostConfig } from "./parts.ts";
import { mlflowWord } from "./values.ts";

const text = z.string().optional();

export const wiringFlags = z.object({
  config: text,
  chat: text,
  planner: text,
  model: text,
  host: text,
  mlflow: mlflowWord.optional(),
});

/** The chats, the host and the MLflow to use: by the flags, else as a resumed run had them, else by the config. */
export function wiringOf(flags: z.infer<typeof wiringFlags>, config: Config, before?: Wiring): Wiring {
  const kept = flags.chat === undefined ? before : undefined;
  const chats = kept?.chats ?? chatNames(config, flags.chat);
  const named = flags.planner ?? (before ? before.planner : config.planner);
  const planner = chats.length === 0 || named === "none" ? undefined : named;
  const model = flags.model ?? kept?.model;
  const host = flags.host ?? before?.host ?? config.host;
  const mlflow = flags.mlflow ?? before?.mlflow ?? (typeof config.mlflow === "string" ? config.mlflow : "host");

  if (model !== undefined && chats.every((name) => chatConfig(config, name).kind === "browser")) {
    throw new UserFault("--model needs an API chat. In a browser chat, choose the model on the page.");
  }
  if (hostConfig(config, host).kind === "local" && mlflow === "host") {
    return { config: config.file, chats, planner, model, host, mlflow: "auto" };
  }
  return { config: config.file, chats, planner, model, host, mlflow: mlflow.replace(/\/\/[^/]*@/, "//") };
}

export function targetOf(mlflow: string, host: Host): Target {
  return mlflow === "auto" ? { auto: true } : mlflow === "host" ? { host } : { url: mlflow };
}
