import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { mcpServerSchema } from "../ask/mcp-config.ts";
import { apiChatSchemas } from "../chat/api/config.ts";
import { browserChatSchema } from "../chat/browser/config.ts";
import { commandChatSchemas, isCommandChat } from "../chat/command/config.ts";
import { errorMessage, UserFault } from "../faults.ts";
import { hostSchema } from "../host/config.ts";
import { explain } from "./errors.ts";
import { fromPycodei, isPycodei } from "./pycodei.ts";
import { atHome } from "./ssh-line.ts";
import { budgetKeys, count, mlflowWord, taskKeys, webAddress } from "./values.ts";

const pace = { messagesPerHour: z.number().positive().optional() };
const [openai, azure, anthropic] = apiChatSchemas;
const [claudeCode, codex] = commandChatSchemas;

export const chatSchema = z.discriminatedUnion("kind", [
  browserChatSchema.safeExtend(pace),
  openai.safeExtend(pace),
  azure.safeExtend(pace),
  anthropic.safeExtend(pace),
  claudeCode.safeExtend(pace),
  codex.safeExtend(pace),
]);

export const configSchema = z.strictObject({
  chat: z.union([z.string(), z.array(z.string()).min(1)], "must be a chat's name, or a list of names").default("none"),
  planner: z.string().optional(),
  host: z.union([z.string(), z.array(z.string()).min(1)], "must be a host's name, or a list of names").default("local"),
  mlflow: z
    .union(
      [mlflowWord, z.strictObject({ on: z.literal("host") })],
      "must be auto, off, an http(s) address or { on: host }",
    )
    .default("auto"),
  experiment: z.string().min(1).default("nightfit"),
  budget: z.strictObject(budgetKeys).default({}),
  steps: count.optional(),
  ...taskKeys,
  install: z.union([z.enum(["on", "off"]), z.array(z.string())], "must be on, off or a list of packages").default("on"),
  notify: z
    .union([webAddress, z.strictObject({ command: z.string() })], "must be a webhook's address or { command: ... }")
    .optional(),
  chats: z.record(z.string(), chatSchema).default({}),
  hosts: z.record(z.string(), hostSchema).default({}),
  mcpServers: z.record(z.string(), mcpServerSchema).default({}),
});

export type Config = z.infer<typeof configSchema> & {
  file: string | null;
  folder: string;
  /** The keys and addresses that a pycodei config holds, as the environment variables that they stand for. */
  variables: Record<string, string>;
};
export type ChatConfig = z.infer<typeof chatSchema>;

/** Reads the named file, or else ./config.yaml where there is one. Paths in it count from its own folder. */
export function loadConfig(named: string | null | undefined): Config {
  const file = resolve(named ?? "config.yaml");
  if (named === null || !existsSync(file)) {
    if (named) throw new UserFault(`There is no config file ${named}. Check --config.`);
    return { ...configSchema.parse({}), file: null, folder: process.cwd(), variables: {} };
  }
  const folder = dirname(file);
  const content = readYaml(file) ?? {};
  const { settings, variables } = isPycodei(content)
    ? fromPycodei(content, file)
    : { settings: content, variables: {} };
  const parsed = configSchema.safeParse(settings);
  if (!parsed.success) throw new UserFault(`${file}: ${explain(configSchema, settings, parsed.error.issues)}`);
  const config = parsed.data;
  const path = (text: string): string => resolve(folder, atHome(text));
  const program = (text: string): string => (/[/\\]/.test(text) ? path(text) : text);
  for (const chat of Object.values(config.chats)) {
    if (chat.kind === "browser") chat.profile &&= path(chat.profile);
    if (chat.kind === "browser" || isCommandChat(chat)) chat.executable &&= program(chat.executable);
  }
  for (const host of Object.values(config.hosts)) {
    if (host.kind === "local") {
      host.workdir &&= path(host.workdir);
      host.python &&= program(host.python);
    } else if ("address" in host) {
      host.key &&= path(host.key);
      host.knownHosts &&= path(host.knownHosts);
    }
  }
  for (const server of Object.values(config.mcpServers)) {
    server.command &&= program(server.command);
    server.cwd &&= path(server.cwd);
  }
  return { ...config, file, folder, variables };
}

function readYaml(file: string): unknown {
  try {
    return parse(readFileSync(file, "utf8"), { merge: true });
  } catch (error) {
    throw new UserFault(`${file} cannot be read as YAML: ${errorMessage(error).split("\n")[0]?.replace(/:$/, "")}`);
  }
}
