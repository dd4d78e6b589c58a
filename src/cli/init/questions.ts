import type { z } from "zod";
import { takesMakersKey } from "../../chat/api/access.ts";
import { HOSTED_SITES } from "../../chat/browser/config.ts";
import { hasDisplay } from "../../chat/browser/launch.ts";
import { SITES, type SiteName } from "../../chat/browser/sites.ts";
import { COMMAND_CHATS, isCommandChat } from "../../chat/command/config.ts";
import type { Config } from "../../config/config.ts";
import type { Change } from "../../config/edit.ts";
import { didYouMean } from "../../config/errors.ts";
import { duration, mlflowWord, pageAddress } from "../../config/values.ts";
import { UserFault } from "../../faults.ts";
import type { Asker } from "./asker.ts";

export interface ChatAnswer {
  changes: Change[];
  /** A browser chat to sign in to. */
  signIn?: string;
  /** The address of a page whose selectors are yet to be found. */
  page?: string;
}

const CHATS: Record<string, string> = {
  none: "No chat: the built-in search",
  openai: "OpenAI's API, or a server like it (Ollama, vLLM, OpenRouter)",
  anthropic: "Anthropic's API",
  azure: "Azure OpenAI",
  "claude-code": "My Claude plan, through the claude command",
  codex: "My ChatGPT plan, through the codex command",
  "open-webui": "My Open WebUI page",
  "llama-cpp": "My llama.cpp page",
  librechat: "My LibreChat page",
  page: "Another chat page",
  ...Object.fromEntries(
    HOSTED_SITES.map((site) => [site, `${new URL(SITES[site].url).host}, whose terms restrict automated use`]),
  ),
};
const KEYS: Record<string, string> = {
  openai: "the key goes in .env as OPENAI_API_KEY",
  anthropic: "the key goes in .env as ANTHROPIC_API_KEY",
  azure: "the key goes in .env as AZURE_OPENAI_API_KEY",
};
const OWN_KEY = "if this server needs a key, put it in .env and name that variable in keyEnv";

/** Keeps the words of an answer that the schema takes. */
export const checked = (flag: string, schema: z.ZodType) => (answer: string) => {
  const parsed = schema.safeParse(answer);
  if (!parsed.success) throw new UserFault(`--${flag} ${parsed.error.issues[0].message}.`);
  return typeof parsed.data === "string" ? parsed.data : answer;
};
const address = checked("url", pageAddress);

/** The entry is changed key by key where it is of this kind already, so that its other settings stay. */
export function entry(
  path: string[],
  isOther: boolean,
  keys: Record<string, [value: unknown, comment?: string]>,
): Change[] {
  const changes = Object.entries(keys).map(([key, [value, comment]]): Change => [[...path, key], value, comment]);
  return isOther ? [[path, undefined], ...changes] : changes;
}

export async function askChat(asker: Asker, config: Config, headless: boolean): Promise<ChatAnswer> {
  const now = [config.chat].flat().join(",");
  const kept: [string, string][] = now === "none" ? [] : [["", `${now}, as now`]];
  const name = await asker.choice("chat", "Who writes the training code?", [...kept, ...Object.entries(CHATS)]);
  if (name === "" || (name === "none" && now === "none")) return { changes: [] };
  if (/:\/\/|:\d/.test(name)) return { changes: [], page: checked("chat", pageAddress)(name) };
  if (name === "page")
    return { changes: [], page: await asker.text("url", { message: "What is the page's address?", read: address }) };

  const chosen: Change = [["chat"], name];
  const old = Object.hasOwn(config.chats, name) ? config.chats[name] : undefined;
  if (name === "none" || (old && !Object.hasOwn(CHATS, name))) return { changes: [chosen] };
  if (!Object.hasOwn(CHATS, name)) {
    const advice = didYouMean(name, Object.keys({ ...CHATS, ...config.chats }));
    throw new UserFault(`There is no chat named ${name}.${advice || ` Use one of ${Object.keys(CHATS).join(", ")}.`}`);
  }

  if (COMMAND_CHATS.some((kind) => kind === name)) {
    const same = old?.kind === name && old.kind !== "browser" ? old : undefined;
    const question = {
      message: "Which model?",
      usual: same?.model ?? "",
      example: "Enter for the command's own choice",
    };
    const model = await asker.text("model", question);
    return { changes: [chosen, ...entry(["chats", name], !same, { kind: [name], model: [model || undefined] })] };
  }

  if (name in KEYS) {
    const api = old?.kind === name && old.kind !== "browser" && !isCommandChat(old) ? old : undefined;
    const usual = api?.baseUrl ?? (name === "azure" && !process.env.AZURE_OPENAI_ENDPOINT ? undefined : "");
    const example = {
      openai: "Enter for OpenAI, or such as http://127.0.0.1:11434/v1",
      anthropic: "Enter for Anthropic",
    }[name];
    const baseUrl = await asker.text("url", { message: "What is the API's address?", usual, example, read: address });
    const model = await asker.text("model", {
      message: `Which ${name === "azure" ? "deployment" : "model"}?`,
      usual: api?.model,
    });
    const foreign = baseUrl && !takesMakersKey(name as "openai", baseUrl);
    // The key of the earlier server is not for this one.
    const moved = api?.keyEnv && URL.parse(baseUrl)?.origin !== URL.parse(api.baseUrl ?? "")?.origin;
    return {
      changes: [
        chosen,
        ...entry(["chats", name], !api, {
          kind: [name, foreign ? OWN_KEY : KEYS[name]],
          ...(moved && { keyEnv: [undefined] }),
          model: [model],
          baseUrl: [baseUrl.replace(/\/$/, "") || undefined],
        }),
      ],
    };
  }

  const page = old?.kind === "browser" && old.site === name ? old : undefined;
  const hosted = HOSTED_SITES.some((site) => site === name);
  const usual = page?.url ?? SITES[name as SiteName].url;
  const url = hosted
    ? page?.url
    : await asker.text("url", { message: "What is the page's address?", usual, read: address });
  const unseen = headless || !hasDisplay() || page?.headless;
  const changes = entry(["chats", name], !page, {
    kind: ["browser", `sign in once with \`nightfit login ${name}\``],
    site: [name],
    url: [url],
    headless: [unseen || undefined, "false shows the browser, where there is a display"],
  });
  const signIn = hasDisplay() && (await asker.confirm("login", "Open the browser to sign in?"));
  return { changes: [chosen, ...changes], signIn: signIn ? name : undefined };
}

/** `time` is the budget as the file words it. */
export async function askRest(asker: Asker, config: Config, time: string): Promise<Change[]> {
  const now = typeof config.mlflow === "string" ? config.mlflow : "host";
  const mlflow = await asker.text("mlflow", {
    message: "MLflow: auto starts one here, host runs it on the host, or off, or your server's address",
    usual: now,
    read: (answer) => (answer === "host" ? answer : checked("mlflow", mlflowWord)(answer)),
  });
  const answer = await asker.text("time", {
    message: "How long may a run take?",
    usual: time,
    read: checked("time", duration),
  });
  return [
    ...(mlflow === now ? [] : [[["mlflow"], mlflow === "host" ? { on: "host" } : mlflow] as Change]),
    ...(answer === time ? [] : [[["budget", "time"], answer] as Change]),
  ];
}
