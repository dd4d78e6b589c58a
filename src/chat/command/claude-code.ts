import { z } from "zod";
import { UserFault } from "../../faults.ts";
import { shipped } from "../../paths.ts";
import { jsonIn, oneLine } from "../../text.ts";
import type { CommandChatConfig } from "./config.ts";
import { type Driver, eventsLike, findCommand, inherited, type Outcome, query } from "./program.ts";

const INSTALL = "Install it with `npm install -g @anthropic-ai/claude-code`, or set the chat's `executable`.";
const SIGN_IN = "Sign in with your plan: `claude auth login`.";
/** Safe mode leaves out hooks, plugins and CLAUDE.md. Restricted leaves out the settings files, which can hold a key. */
const ISOLATED = ["--safe-mode", "--restricted"];
const NO_TOOLS = ["--tools=", "--strict-mcp-config", "--disable-slash-commands", "--no-chrome"];
const VARIABLES = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  // A script's output is in the prompt, and an @path in it must attach no file.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
  CLAUDE_CODE_MAX_RETRIES: "2",
};

const count = z.number().catch(0);
const status = z.object({
  loggedIn: z.boolean(),
  authMethod: z.string(),
  apiProvider: z.string(),
  apiKeySource: z.string().nullish(),
  subscriptionType: z.string().nullish(),
});
const limitEvent = z.object({
  rate_limit_info: z.object({
    status: z.string(),
    resetsAt: z.number().nullish(),
    isUsingOverage: z.boolean().catch(false),
  }),
});
const assistantEvent = z.object({
  type: z.literal("assistant"),
  is_api_error_message: z.literal(false).optional(),
  message: z.object({ id: z.string(), content: z.array(z.object({ text: z.string().catch("") })) }),
});
/** The command asks again by itself after a reply that stopped short. */
const nudgeEvent = z.object({ type: z.literal("user"), isSynthetic: z.literal(true) });
const resultEvent = z.object({
  type: z.literal("result"),
  session_id: z.string(),
  is_error: z.boolean(),
  result: z.string().catch(""),
  errors: z.array(z.string()).catch([]),
  stop_reason: z.string().nullish(),
  api_error: z.string().nullish(),
  api_error_status: z.number().nullish(),
  usage: z.object({
    input_tokens: count,
    cache_creation_input_tokens: count,
    cache_read_input_tokens: count,
    output_tokens: count,
  }),
  model_usage_since_last_result: z
    .record(z.string(), z.object({ costUSD: z.number() }))
    .optional()
    .catch(undefined),
});

export function claudeCode(config: CommandChatConfig, cwd: string): Driver {
  return {
    cumulative: false,
    signInAdvice: SIGN_IN,

    async prepare(signal) {
      const own = inherited("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_GIT_BASH_PATH");
      const program = {
        command: findCommand(config.executable ?? "claude", INSTALL),
        cwd,
        env: { ...own, ...VARIABLES },
      };
      const { out, err } = await query(program, [...ISOLATED, "auth", "status"], signal);
      const auth = status.safeParse(jsonIn(out)).data;
      if (!auth)
        throw new UserFault(
          `claude gave no sign-in status: ${oneLine(err || out, 200)}\nUpdate it: \`claude update\`.`,
        );
      if (!auth.loggedIn) throw new UserFault(`claude is not signed in.\n${SIGN_IN}`);
      const plan =
        auth.authMethod === "claude.ai" || (auth.authMethod === "oauth_token" && own.CLAUDE_CODE_OAUTH_TOKEN);
      // A key left by a Console sign-in gives way to the plan. Any other beats it.
      const key = auth.apiKeySource && !(auth.subscriptionType && auth.apiKeySource === "/login managed key");
      if (!plan || key || auth.apiProvider !== "firstParty") {
        const route = auth.apiKeySource ?? (plan ? auth.apiProvider : auth.authMethod);
        throw new UserFault(
          `claude would bill ${route}, not a plan.\n${SIGN_IN} For a key, use a chat of kind anthropic.`,
        );
      }
      return { program, signIn: `claude is signed in to a ${auth.subscriptionType ?? "Claude"} plan` };
    },

    args: (session) => [
      ...["--print", "--output-format=stream-json", "--verbose", ...ISOLATED, ...NO_TOOLS],
      `--system-prompt-file=${shipped("prompts/command.md")}`,
      ...(config.model ? [`--model=${config.model}`] : []),
      ...(config.effort ? [`--effort=${config.effort}`] : []),
      ...(session ? [`--resume=${session}`] : []),
    ],

    read,
  };
}

function read(events: unknown[]): Outcome | undefined {
  const result = eventsLike(events, resultEvent).at(-1);
  if (!result) return undefined;
  const plan = eventsLike(events, limitEvent).at(-1)?.rate_limit_info;
  const until = plan?.resetsAt ? plan.resetsAt * 1000 : null;
  const refused = result.stop_reason === "refusal";
  if (result.is_error && !refused && result.api_error !== "max_output_tokens") {
    const limit = until && plan?.status === "rejected" && !plan.isUsingOverage ? { until } : undefined;
    return { error: [result.result, ...result.errors].join(" "), status: result.api_error_status ?? undefined, limit };
  }

  const messages = eventsLike(events, assistantEvent).map(({ message }) => message);
  const parts = messages.filter(({ id }) => id === messages.at(-1)?.id).flatMap(({ content }) => content);
  const { usage, model_usage_since_last_result: costs } = result;
  const cost = costs ? Object.values(costs).reduce((sum, { costUSD }) => sum + costUSD, 0) : null;
  return {
    session: result.session_id,
    text: parts.map(({ text }) => text).join(""),
    usage: {
      input: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
      cached: usage.cache_read_input_tokens,
      output: usage.output_tokens,
      usd: plan?.isUsingOverage ? cost : 0,
    },
    ...((result.is_error || eventsLike(events, nudgeEvent).length > 0) && { cut: true }),
    ...(refused && { worn: true, notice: "Claude Code refused to answer." }),
    ...(plan?.isUsingOverage && { paidUntil: until }),
  };
}
