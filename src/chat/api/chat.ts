import { randomUUID } from "node:crypto";
import { Agent, type Dispatcher } from "undici";
import { Unreachable, UserFault } from "../../faults.ts";
import type { Answer, Chat, Message, Reply, Tool, ToolCall } from "../chat.ts";
import { type Access, resolveAccess } from "./access.ts";
import type { ApiChatConfig } from "./config.ts";
import { estimate, tokenCost } from "./price.ts";
import { historyTurns, type Piece, type Provider, type Turn } from "./provider.ts";
import { badKeyText, isBadKey, parseFailure, toSetback } from "./setback.ts";

/** A reasoning model can think for minutes without sending anything. */
const STALL_SECONDS = 600;
const PROBE_MS = 30_000;
const MAX_CHARACTERS = 1_000_000;
const NO_IMAGES = /image|vision|multi-?modal|content.{0,30}must be a string/i;
const NO_TOOLS = /support.{0,30}(tool|function)|tool.{0,60}(requires|not supported|unsupported|not permitted)/i;
const NO_CHAT_COMPLETIONS =
  /v1\/responses|responses (api|endpoint)|not a chat model|chatCompletion operation|requested operation is unsupported/i;
const RESPONSES_ONLY = /codex|^(gpt-|o\d).*-(pro|deep-research)\b/;

const PROVIDERS = {
  messages: async () => (await import("./anthropic.ts")).anthropicProvider,
  chat: async () => (await import("./openai.ts")).openaiProvider,
  responses: async () => (await import("./responses.ts")).responsesProvider,
};

/** Another server's model of the same name is not OpenAI's, so only that server's refusal can tell. */
export function firstFormat(config: ApiChatConfig, { official }: Access): keyof typeof PROVIDERS {
  if (config.kind === "anthropic") return "messages";
  return config.api ?? (official && RESPONSES_ONLY.test(config.model) ? "responses" : "chat");
}

/** A reply as far as it came. */
type Draft = Omit<Piece, "calls"> & {
  text: string;
  calls: (ToolCall & { index: number })[];
  begun: boolean;
  error?: unknown;
};

/** Throws a UserFault where the chat has no address or lacks a key that it needs. */
export function createApiChat(name: string, config: ApiChatConfig, { needsPrice }: { needsPrice: boolean }): Chat {
  const access = resolveAccess(name, config);
  const { origin } = new URL(access.url);
  // Without this, fetch gives up by itself after five silent minutes.
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const dispatcher = agent.compose(onlyTo(origin));
  let format = firstFormat(config, access);
  const mayMove = !("api" in config && config.api);
  const load = async () => (await PROVIDERS[format]())(config, access, dispatcher);
  /** Replies that broke off are billed too. Their cost joins the next reply's. */
  let unbilled = 0;
  let saidEstimated = false;
  const takes = { tools: config.tools ?? true, images: config.images ?? true };

  async function probe(signal: AbortSignal): Promise<string> {
    // On Azure the name is a deployment's, which is in no list of models.
    const listsEvery = access.official && config.kind !== "azure";
    const api = await load();
    try {
      const patience = AbortSignal.any([signal, AbortSignal.timeout(PROBE_MS)]);
      await api.retrieve(patience).catch((error) => {
        // Many compatible servers only list their models. The list is no first choice: llama.cpp gives it to any key.
        if (listsEvery || isBadKey(parseFailure(error, access))) throw error;
        return api.list(patience);
      });
      return `${origin} answers`;
    } catch (error) {
      signal.throwIfAborted();
      const failure = parseFailure(error, access);
      const { status, said } = failure;
      // A restricted OpenAI key may chat without being allowed to list models.
      if ((isBadKey(failure) || status === 403) && !/missing scopes/i.test(failure.clues)) {
        throw new UserFault(badKeyText(name, access, failure));
      }
      if (!status) {
        throw new Unreachable(`Chat "${name}" cannot reach ${origin}: ${said}\nStart the server, or correct baseUrl.`);
      }
      if (status === 404 && listsEvery) {
        throw new UserFault(`Chat "${name}": ${origin} has no model "${config.model}". Correct the model's name.`);
      }
      return `${origin} answers, but gave ${status} for its models, so the key is untried`;
    }
  }

  async function check(signal: AbortSignal): Promise<string[]> {
    const priced = (await tokenCost(estimate([], ""), config, access.url)) !== null;
    if (needsPrice && !priced) {
      throw new UserFault(
        `--spend needs the price of "${config.model}", which is unknown.\n` +
          `Give chat "${name}" a price: { input: 2, cached: 0.5, output: 8 }, in USD per million tokens.`,
      );
    }
    return [await probe(signal), `the price of ${config.model} is ${priced ? "known" : "unknown"}`];
  }

  async function send(message: Message, signal: AbortSignal): Promise<Answer> {
    const turns = historyTurns(message).map((turn) => (takes.images ? turn : { ...turn, images: undefined }));
    const draft = await receive(await load(), turns, config.stallSeconds ?? STALL_SECONDS, signal, message.tools);
    const counted = draft.tokens?.input ? draft.tokens : undefined;
    const sent = turns.flatMap(({ content, calls = [], results = [] }) => [
      content,
      ...calls.map(({ input }) => input),
      ...results.map(({ text }) => text),
    ]);
    const tokens = counted ?? estimate(sent, draft.text + draft.calls.map(({ input }) => input).join(""));
    const cost = draft.begun ? await tokenCost(tokens, config, access.url, draft.model) : null;
    if (!draft.end) {
      unbilled += cost ?? 0;
      const failure = parseFailure(draft.error ?? new Error("the stream ended before the reply did"), access);
      // No list says which models take images and tools, so the server's refusal does.
      const refused = !draft.begun && [400, 404, 415, 422, 500].includes(failure.status ?? 0);
      if (refused && mayMove && format === "chat" && NO_CHAT_COMPLETIONS.test(failure.clues)) {
        format = "responses";
        return send(message, signal);
      }
      if (refused && turns.some(({ images }) => images?.length) && NO_IMAGES.test(failure.said)) {
        takes.images = false;
        return send(message, signal);
      }
      if (refused && message.tools && NO_TOOLS.test(failure.said)) {
        takes.tools = false;
        return { kind: "lost", sent: "no", text: `Chat "${name}" takes no tools, so it is asked for code blocks.` };
      }
      return toSetback(failure, { name, access, fresh: turns.length === 1, begun: draft.begun });
    }
    const { input, cached, output } = tokens;
    const usage = { input, cached, output, usd: cost === null ? null : cost + unbilled };
    const reply: Reply = { kind: "reply", text: draft.text, usage, ...remarksOn(draft, name) };
    if (draft.calls.length > 0)
      reply.calls = draft.calls.map(({ id, name, input }) => ({ id: id || randomUUID(), name, input }));
    unbilled = 0;
    if (!counted && !saidEstimated && !reply.notice) {
      saidEstimated = true;
      reply.notice = `Chat "${name}" reports no usage, so its tokens are estimated from the text.`;
    }
    return reply;
  }

  return {
    name,
    get takesTools() {
      return takes.tools;
    },
    get takesImages() {
      return takes.images;
    },
    check,
    send: (message, { signal }) => send(message, signal),
    recover: async () => ({ kind: "lost", sent: "unknown", text: `Chat "${name}" keeps no replies to look up.` }),
    close: () => agent.destroy(),
  };
}

/** A redirect would take the prompt and most kinds of key along. Only a move to https on the same host is followed. */
function onlyTo(origin: string): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (request, handler) => {
    if ([origin, origin.replace(/^http:/, "https:")].includes(String(request.origin)))
      return dispatch(request, handler);
    throw new Error(`it redirects to another server, ${request.origin}`);
  };
}

/** Reads a stream to its end, its failure or its stall. Rejects only when the signal aborts. */
async function receive(
  provider: Provider,
  turns: Turn[],
  stallSeconds: number,
  signal: AbortSignal,
  tools?: Tool[],
): Promise<Draft> {
  signal.throwIfAborted();
  const draft: Draft = { text: "", calls: [], begun: false };
  const request = new AbortController();
  const cancel = () => request.abort(new Error(`nothing came for ${stallSeconds} s`));
  const timer = setTimeout(cancel, stallSeconds * 1000);
  signal.addEventListener("abort", cancel);
  try {
    for await (const piece of provider.stream(turns, request.signal, tools)) {
      timer.refresh();
      draft.begun = true;
      draft.text += piece.text ?? "";
      for (const part of piece.calls ?? []) addTo(draft.calls, part);
      const size = draft.calls.reduce((sum, { input }) => sum + input.length, draft.text.length);
      draft.model ||= piece.model;
      draft.tokens = piece.tokens ?? draft.tokens;
      draft.end ??= size > MAX_CHARACTERS ? "full" : piece.end;
      if (size > MAX_CHARACTERS) break;
    }
  } catch (error) {
    draft.error = error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
  }
  // The SDKs end an aborted stream quietly, as if it were over.
  signal.throwIfAborted();
  if (request.signal.aborted) draft.error = request.signal.reason;
  return draft;
}

/** Some servers give every call the same index, so a new id starts a new call too. */
function addTo(calls: Draft["calls"], { index, id, name, input }: NonNullable<Piece["calls"]>[number]): void {
  const call = calls.findLast((call) => call.index === index && (!id || id === call.id));
  if (call) Object.assign(call, { name: call.name || (name ?? ""), input: call.input + (input ?? "") });
  else calls.push({ index, id: id ?? "", name: name ?? "", input: input ?? "" });
}

function remarksOn({ end, text, calls }: Draft, name: string): Pick<Reply, "cut" | "worn" | "notice"> {
  switch (end) {
    case "capped":
      return { cut: true, notice: `Chat "${name}" stopped at its token cap. Raise maxTokens if this repeats.` };
    case "full":
      return { cut: true, worn: true };
    case "refused":
      // A conversation that holds a refusal draws more of them, and a filter may have struck in mid-script.
      return { cut: text.includes("```") || calls.length > 0, worn: true, notice: `Chat "${name}" refused to answer.` };
    default:
      return {};
  }
}
