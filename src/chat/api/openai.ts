import OpenAI, { AzureOpenAI } from "openai";
import type { Dispatcher } from "undici";
import type { Access } from "./access.ts";
import type { ApiChatConfig } from "./config.ts";
import { cacheKey, createClient, type Piece, type Provider, parseArguments, type Turn } from "./provider.ts";

const AZURE_VERSION = "2024-10-21";

export function openaiProvider(config: ApiChatConfig, access: Access, dispatcher: Dispatcher): Provider {
  const client =
    config.kind === "azure"
      ? azureClient(config.apiVersion ?? (process.env.OPENAI_API_VERSION || AZURE_VERSION), access, dispatcher)
      : createClient(access, dispatcher, (options) => new OpenAI(options));
  // OpenAI's reasoning models refuse the old name, and some compatible servers ignore the new one.
  const cap = access.official || config.kind === "azure" ? "max_completion_tokens" : "max_tokens";

  return {
    list: (signal) => client.models.list({ signal }),
    retrieve: (signal) => client.models.retrieve(config.model, { signal }),

    async *stream(turns, signal, tools) {
      const chunks = await client.chat.completions.create(
        {
          [cap]: config.maxTokens,
          prompt_cache_key: access.official && config.kind === "openai" ? cacheKey(turns) : undefined,
          stream_options: { include_usage: true },
          ...config.extra,
          model: config.model,
          messages: turns.flatMap(requestMessages),
          ...(tools && {
            tools: tools.map(({ name, description, schema }) => ({
              type: "function" as const,
              function: { name, description, parameters: schema },
            })),
          }),
          stream: true,
        },
        { signal },
      );
      let refused = false;
      for await (const { choices, usage, model } of chunks) {
        const choice = choices?.[0];
        refused ||= Boolean(choice?.delta?.refusal);
        const end = finishReason(choice?.finish_reason);
        yield {
          model,
          text: choice?.delta?.content || choice?.delta?.refusal || "",
          calls: choice?.delta?.tool_calls?.map(({ index, id, function: part }) => ({
            index,
            id,
            name: part?.name,
            input: part?.arguments,
          })),
          end: end && refused ? "refused" : end,
          tokens: usage ? tokenCounts(usage) : undefined,
        };
      }
    },
  };
}

/** It is OpenAI's client underneath, and OpenAI's variables are not for Azure. */
function azureClient(apiVersion: string, access: Access, dispatcher: Dispatcher): OpenAI {
  const url = `${access.url.replace(/\/openai$/, "")}/openai`;
  const construct = (options: object) => new AzureOpenAI({ ...options, apiVersion });
  return createClient({ ...access, url, trusted: false }, dispatcher, construct);
}

function requestMessages({
  role,
  content,
  calls = [],
  results = [],
  images = [],
}: Turn): OpenAI.ChatCompletionMessageParam[] {
  if (role === "assistant") {
    const tool_calls = calls.map(({ id, name, input }) => ({
      id,
      type: "function" as const,
      function: { name, arguments: JSON.stringify(parseArguments(input)) },
    }));
    return [calls.length > 0 ? { role, content, tool_calls } : { role, content }];
  }
  // A tool's message cannot hold an image, so charts go with the user's.
  const pictures = images.map(({ type, data }) => ({
    type: "image_url" as const,
    image_url: { url: `data:${type};base64,${data}` },
  }));
  return [
    ...results.map(({ id, text }) => ({ role: "tool" as const, tool_call_id: id, content: text })),
    { role, content: images.length > 0 ? [...pictures, { type: "text", text: content }] : content },
  ];
}

function finishReason(reason: string | null | undefined): Piece["end"] {
  // The last two are how OpenRouter and vLLM end a reply that broke off.
  if (!reason || reason === "error" || reason === "abort") return undefined;
  if (reason === "length") return "capped";
  return reason === "content_filter" ? "refused" : "whole";
}

function tokenCounts(usage: OpenAI.CompletionUsage): Piece["tokens"] {
  return {
    input: usage.prompt_tokens ?? 0,
    cached: usage.prompt_tokens_details?.cached_tokens ?? 0,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
    output: usage.completion_tokens ?? 0,
  };
}
