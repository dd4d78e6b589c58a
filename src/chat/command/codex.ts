import { randomUUID } from "node:crypto";
import { existsSync, linkSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { z } from "zod";
import { errorMessage, UserFault } from "../../faults.ts";
import { replaceFile } from "../../files.ts";
import { shipped } from "../../paths.ts";
import { jsonIn, oneLine } from "../../text.ts";
import { readBanner } from "../browser/banners.ts";
import type { CommandChatConfig } from "./config.ts";
import {
  type Driver,
  eventsLike,
  findCommand,
  inherited,
  type Outcome,
  type Program,
  query,
  start,
  stop,
} from "./program.ts";

const INSTALL = "Install it with `npm install -g @openai/codex`, or set the chat's `executable`.";
const SIGN_IN =
  "Sign in with ChatGPT, into a file and not the keyring: `codex login -c cli_auth_credentials_store=file`.";
const CATALOG = "models.json";
const LIMITS_WITHIN = 20_000;

/** No switch turns all tools off. Some come with a feature, some with a setting, and some with the model's entry. */
const SETTINGS = {
  cli_auth_credentials_store: "file",
  approval_policy: "never",
  sandbox_mode: "read-only",
  web_search: "disabled",
  "agents.enabled": false,
  "tools.experimental_request_user_input.enabled": false,
  "tools.update_plan.enabled": false,
  "skills.include_instructions": false,
  "skills.bundled.enabled": false,
  project_doc_max_bytes: 0,
  project_root_markers: [],
  include_permissions_instructions: false,
  include_environment_context: false,
  "analytics.enabled": false,
  check_for_update_on_startup: false,
};
const WITHOUT_TOOLS = {
  shell_type: "disabled",
  tool_mode: null,
  apply_patch_tool_type: null,
  multi_agent_version: null,
  experimental_supported_tools: [],
  supports_search_tool: false,
};

const count = z.number().catch(0);
const catalog = z.object({ models: z.array(z.looseObject({})).min(1) });
const threadEvent = z.object({ type: z.literal("thread.started"), thread_id: z.string() });
const messageEvent = z.object({
  type: z.literal("item.completed"),
  item: z.object({ type: z.literal("agent_message"), text: z.string() }),
});
const failedEvent = z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) });
const completedEvent = z.object({
  type: z.literal("turn.completed"),
  usage: z.object({ input_tokens: count, cached_input_tokens: count, output_tokens: count }),
});
const limitWindow = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();
const limitsAnswer = z.object({
  id: z.literal(1),
  result: z
    .object({ rateLimits: z.object({ primary: limitWindow, secondary: limitWindow }) })
    .optional()
    .catch(undefined),
});

/** Codex reads AGENTS.md, skills, hooks and a .env from its home, so it gets one of nightfit's that shares only the sign-in. */
export function codex(config: CommandChatConfig, home: string): Driver {
  let overrides: { version: string; args: string[] } | undefined;

  return {
    cumulative: true,
    signInAdvice: SIGN_IN,

    async prepare(signal) {
      const env = { ...inherited("CODEX_CA_CERTIFICATE"), CODEX_HOME: home, CODEX_EXEC_SERVER_URL: "none" };
      const program = { command: findCommand(config.executable ?? "codex", INSTALL), cwd: home, env };
      shareSignIn(home);
      writeSettings(home);
      const { out, err } = await query(program, ["login", "status"], signal);
      if (!/logged in using ChatGPT/i.test(out + err)) {
        const state = /\bkey\b/i.test(out + err) ? "would bill a key, not a plan" : "is not signed in";
        throw new UserFault(`codex ${state}.\n${SIGN_IN}`);
      }
      // An update during the night may bring new features.
      const version = (await query(program, ["--version"], signal)).out.trim();
      if (overrides?.version !== version || !existsSync(join(home, CATALOG)))
        overrides = { version, args: await toolsOff(program, signal) };
      return { program, signIn: `${version} is signed in with ChatGPT` };
    },

    exhausted: (program, signal) => exhausted(program, overrides?.args ?? [], signal),

    args: (session) => [
      ...["exec", "--json", "--skip-git-repo-check", ...(overrides?.args ?? [])],
      ...(config.model ? [`--model=${config.model}`] : []),
      ...(config.effort ? [`--config=model_reasoning_effort=${config.effort}`] : []),
      ...(session ? ["resume", session] : []),
      "-",
    ],

    read,
  };
}

/** A link, and not a copy: Codex renews its token in place, and a renewal makes the older token useless. */
function shareSignIn(home: string): void {
  const file = resolve(process.env.CODEX_HOME || join(homedir(), ".codex"), "auth.json");
  if (!existsSync(file)) throw new UserFault(`codex is not signed in.\n${SIGN_IN}`);
  const link = join(home, `auth-${randomUUID()}`);
  try {
    // A symbolic link needs a privilege on Windows.
    (process.platform === "win32" ? linkSync : symlinkSync)(file, link);
    renameSync(link, join(home, "auth.json"));
  } catch (error) {
    throw new UserFault(
      `${file} cannot be linked: ${errorMessage(error)}\nSet NIGHTFIT_HOME to a folder on its drive.`,
    );
  } finally {
    rmSync(link, { force: true });
  }
}

function writeSettings(home: string): void {
  // These skills are found from any home, and a `$name` in a prompt would send one along.
  const folder = join(homedir(), ".agents", "skills");
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const skills = files.filter((file) => /SKILL\.md$/i.test(file)).map((file) => JSON.stringify(join(folder, file)));
  const lines = [
    ...Object.entries({ ...SETTINGS, model_instructions_file: shipped("prompts/command.md") }).map(
      ([key, value]) => `${key} = ${JSON.stringify(value)}`,
    ),
    `skills.config = [${skills.map((path) => `{ path = ${path}, enabled = false }`).join(", ")}]`,
  ];
  replaceShared(join(home, "config.toml"), `${lines.join("\n")}\n`);
}

/** Another night may be writing the same file. */
function replaceShared(path: string, content: string): void {
  replaceFile(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
}

/** Arguments that turn off every feature that this version has on, and give it its models without their tools. */
async function toolsOff(program: Program, signal: AbortSignal): Promise<string[]> {
  const { out: listed } = await query(program, ["features", "list"], signal);
  const features = [...listed.matchAll(/^(\S+)\s+(?!\s|removed|deprecated).*\btrue\s*$/gm)].map(([, name]) => name);
  const off = features.filter((name) => !/proxy/.test(name)).map((name) => `--disable=${name}`);
  const { out, err } = await query(program, ["debug", "models", ...off], signal);
  const models = catalog.safeParse(jsonIn(out)).data?.models;
  if (!models || off.length === 0) {
    throw new UserFault(
      `The tools of this codex cannot be turned off: ${oneLine(err, 200)}\nUpdate it: \`codex update\`.`,
    );
  }
  const file = join(program.cwd, CATALOG);
  replaceShared(file, JSON.stringify({ models: models.map((model) => ({ ...model, ...WITHOUT_TOOLS })) }));
  return [...off, `--config=model_catalog_json=${JSON.stringify(file)}`];
}

/** Past the plan's limit Codex spends the account's credits without a word, so its app server is asked first. */
async function exhausted(program: Program, overrides: string[], signal: AbortSignal) {
  const child = start(program, ["app-server", ...overrides]).on("error", () => {});
  const { stdin, stdout, stderr } = child;
  stderr.resume();
  const requests = [
    { id: 0, method: "initialize", params: { clientInfo: { name: "nightfit", version: "1" } } },
    { method: "initialized" },
    { id: 1, method: "account/rateLimits/read" },
  ];
  stdin.on("error", () => {}).write(requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
  const late = AbortSignal.timeout(LIMITS_WITHIN);
  late.addEventListener("abort", () => stop(child));
  try {
    for await (const line of createInterface({ input: stdout, signal: AbortSignal.any([signal, late]) })) {
      const answer = limitsAnswer.safeParse(jsonIn(line)).data;
      if (!answer) continue;
      const { primary, secondary } = answer.result?.rateLimits ?? {};
      const full = [primary, secondary].filter((window) => window && window.usedPercent >= 100);
      if (full.length > 0) return { until: Math.max(...full.map((window) => window?.resetsAt ?? 0)) * 1000 || null };
      break;
    }
    return undefined;
  } finally {
    // It may be renewing the token, so it is first asked to end.
    stdin.end();
  }
}

function read(events: unknown[]): Outcome | undefined {
  const [failed] = eventsLike(events, failedEvent);
  if (failed) {
    const error = failed.error.message;
    const banner = /usage limit/i.test(error) ? readBanner(error) : null;
    // The words give only the minute.
    const limit = banner?.kind === "limit" ? { until: banner.until && banner.until + 60_000 } : undefined;
    // Codex gives a refused request's body as it came, with no status.
    const status = jsonIn(error) ? 400 : Number(error.match(/status:? (\d{3})/)?.[1]) || undefined;
    return { error, status, limit };
  }
  const [thread] = eventsLike(events, threadEvent);
  const [completed] = eventsLike(events, completedEvent);
  if (!thread || !completed) return undefined;
  const { input_tokens: input, cached_input_tokens: cached, output_tokens: output } = completed.usage;
  const text = eventsLike(events, messageEvent).at(-1)?.item.text ?? "";
  return { session: thread.thread_id, text, usage: { input, cached, output, usd: 0 } };
}
