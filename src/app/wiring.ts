import { z } from "zod";
import type { Chat } from "../chat/chat.ts";
import type { Config } from "../config/config.ts";
import { chatConfig, chatNames, hostConfig, hostNames } from "../config/lookup.ts";
import { mlflowWord } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import type { Host } from "../host/host.ts";
import type { Origin, Task, Wiring } from "../journal/events.ts";
import type { Target } from "../tracking/server.ts";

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

/** A program's own chat or host, in place of those that the config names. */
export interface OwnBackends {
  chat?: Chat;
  host?: Host;
}

/** The chats, the hosts and the MLflow to use: by the flags, else as a resumed run had them, else by the config. */
export function resolveWiring(
  flags: z.infer<typeof wiringFlags>,
  config: Config,
  before?: Wiring,
  own: OwnBackends = {},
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

/** MLflow's database holds no longer name. */
const LONGEST_NAME = 256;

/** Refuses now what script mode or --share schema cannot do, and what the registry would refuse at the run's end. */
export function checkWiring({ chats, register: name }: Wiring, task: Task, from?: Origin): void {
  if (chats.length > 0 && task.share === "schema" && from?.sawCells) {
    throw new UserFault(
      `This run started from ${from.name}, with scripts and ideas from a chat that was shown cell values. They may hold some, which --share schema rules out.\n` +
        "Resume it with --chat none.",
    );
  }
  const script = task.mode === "script";
  if (script && chats.length === 0) {
    throw new UserFault(
      "--goal alone needs a chat to write the scripts. Name one with --chat, or start a run with a table's --target or a folder of class folders.",
    );
  }
  if (name === undefined) return;
  if (script) {
    throw new UserFault(
      "--register needs verified mode: a script saves what it likes, so MLflow could not predict with it.\nGive a table's --target, or leave out --register.",
    );
  }
  // A `models:/` address could not name it.
  if (/[/:\\@?#%\p{Cc}]|^\.$|^\.\./u.test(name) || name.length > LONGEST_NAME) {
    throw new UserFault(
      `--register needs a name of up to ${LONGEST_NAME} characters with none of / \\ : @ ? # %, such as churn-model.`,
    );
  }
}
