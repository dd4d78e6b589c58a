import OpenAI from "openai";
import type { Dispatcher } from "undici";
import type { Access } from "./access.ts";
import type { ApiChatConfig } from "./config.ts";
import { cacheKey, createClient, type Piece, type Provider, parseArguments, type Turn } from "./provider.ts";

/** OpenAI's Responses API. Nothing is stored at the service, so each request carries the whole conversation. */
export function responsesProvider(config: ApiChatConfig, access: Access, dispatcher: Dispatcher): Provider {
  // Azure serves it under /openai/v1, where no api-version is needed and the key is a bearer token.
  const azure = config.kind === "azure";
  const url = azure ? `${access.url.replace(/\/openai$/, "")}/openai/v1` : access.url;
  const trusted = access.trusted && !azure;
  const client = createClient({ ...access, url, trusted }, dispatcher, (options) => new OpenAI(options));

  return {
    list: (signal) => client.models.list({ signal }),
    retrieve: (signal) => client.models.retrieve(config.model, { signal }),

    async *stream(turns, signal, tools) {
      const events = await client.responses.create(
        {
          max_output_tokens: config.maxTokens,
          prompt_cache_key: access.official ? cacheKey(turns) : undefined,
          store: false,
          ...renamed(config.extra),
          model: config.model,
          input: turns.flatMap(inputItems),
          ...(tools && {
            tools: tools.map(({ name, description, schema }) => ({
              type: "function" as const,
              name,
              description,
              parameters: schema,
              // Strict, which is the default here, would make every optional argument required.
              strict: false,
            })),
          }),
          stream: true,
        },
        { signal },
      );
      let refused = false;
      let writing: string | undefined;
      for await (const event of events) {
        if (event.type === "response.output_text.delta" || event.type === "response.refusal.delta") {
          refused ||= event.type === "response.refusal.delta";
          // A reply may be several messages, and a fence must start its line.
          const gap = writing && writing !== event.item_id ? "\n\n" : "";
          writing = event.item_id;
          yield { text: gap + event.delta };
        } else if (event.type === "response.output_item.done" && event.item.type === "function_call") {
          const { call_id: id, name, arguments: input } = event.item;
          yield { calls: [{ index: event.output_index, id, name, input }] };
        } else if (event.type === "response.completed" || event.type === "response.incomplete") {
          const { model, usage, incomplete_details } = event.response;
          // llama.cpp calls a reply that hit the cap completed.
          const atCap = (usage?.output_tokens ?? 0) >= (config.maxTokens ?? Number.POSITIVE_INFINITY);
          const whole = event.type === "response.completed" && !incomplete_details && !atCap;
          refused ||= incomplete_details?.reason === "content_filter";
          yield { model, tokens: usage && countTokens(usage), end: refused ? "refused" : whole ? "whole" : "capped" };
        } else if (event.type === "error" || event.type === "response.failed") {
          const error = event.type === "error" ? event : event.response.error;
          throw Object.assign(new Error(error?.message ?? "the response failed"), { code: error?.code });
        } else yield "response" in event ? { model: event.response.model } : {};
      }
    },
  };
}

/** `extra` may be written for Chat Completions, since a chat can move here by itself. */
function renamed({ reasoning_effort, verbosity, max_completion_tokens, ...rest }: ApiChatConfig["extra"] = {}): object {
  return {
    ...(reasoning_effort !== undefined && { reasoning: { effort: reasoning_effort } }),
    ...(verbosity !== undefined && { text: { verbosity } }),
    ...(max_completion_tokens !== undefined && { max_output_tokens: max_completion_tokens }),
    ...rest,
  };
}

function inputItems({ role, content, calls = [], results = [], images = [] }: Turn): OpenAI.Responses.ResponseInput {
  const pictures = images.map(
    ({ type, data }) => ({ type: "input_image", image_url: `data:${type};base64,${data}`, detail: "auto" }) as const,
  );
  const parts = pictures.length > 0 ? [...pictures, { type: "input_text", text: content } as const] : content;
  return [
    ...results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }) as const),
    ...(parts ? [{ type: "message", role, content: parts } as const] : []),
    ...calls.map(
      ({ id, name, input }) =>
        ({ type: "function_call", call_id: id, name, arguments: JSON.stringify(parseArguments(input)) }) as const,
    ),
  ];
}

function countTokens(usage: OpenAI.Responses.ResponseUsage): Piece["tokens"] {
  return {
    input: usage.input_tokens ?? 0,
    cached: usage.input_tokens_details?.cached_tokens ?? 0,
    cacheWrite: usage.input_tokens_details?.cache_write_tokens ?? 0,
    output: usage.output_tokens ?? 0,
  };
}
