import Anthropic from "@anthropic-ai/sdk";
import type { Dispatcher } from "undici";
import type { Access } from "./access.ts";
import type { ApiChatConfig } from "./config.ts";
import { cacheLife } from "./price.ts";
import { createClient, type Piece, type Provider, parseArguments, type Turn } from "./provider.ts";

const MAX_TOKENS = 32_000;

const ENDS: Partial<Record<Anthropic.StopReason, Piece["end"]>> = {
  max_tokens: "capped",
  model_context_window_exceeded: "full",
  refusal: "refused",
};

export function anthropicProvider(config: ApiChatConfig, access: Access, dispatcher: Dispatcher): Provider {
  // The SDK sends a key and a token alike, as a bearer token.
  const client = createClient(access, dispatcher, (options) => new Anthropic({ ...options, streamIdleTimeout: null }));
  const ttl = cacheLife(config);

  return {
    list: (signal) => client.models.list({}, { signal }),
    retrieve: (signal) => client.models.retrieve(config.model, {}, { signal }),

    async *stream(turns, signal, tools) {
      // One mark at the end is enough: the service looks back from it for the last turn's entry.
      const messages = turns.map((turn, index): Anthropic.MessageParam => {
        const marked = ttl && index === turns.length - 1;
        const cache_control = marked ? ({ type: "ephemeral", ttl } as const) : undefined;
        return { role: turn.role, content: contentBlocks(turn, cache_control) };
      });
      const offered = tools && {
        tools: tools.map(({ name, description, schema }) => ({ name, description, input_schema: schema })),
      };
      const events = await client.messages.create(
        {
          max_tokens: config.maxTokens ?? MAX_TOKENS,
          ...config.extra,
          model: config.model,
          messages,
          ...offered,
          stream: true,
        },
        { signal },
      );
      let opening: Anthropic.Usage | undefined;
      for await (const event of events) {
        if (event.type === "message_start") {
          opening = event.message.usage;
          yield { model: event.message.model };
        } else if (event.type === "message_delta") {
          const reason = event.delta.stop_reason;
          yield { end: reason ? (ENDS[reason] ?? "whole") : undefined, tokens: tokenCounts(opening, event.usage) };
        } else if (event.type === "content_block_start" && event.content_block.type === "tool_use") {
          yield { calls: [{ index: event.index, id: event.content_block.id, name: event.content_block.name }] };
        } else if (event.type === "content_block_delta" && event.delta.type === "input_json_delta") {
          yield { calls: [{ index: event.index, input: event.delta.partial_json }] };
        } else {
          yield event.type === "content_block_delta" && event.delta.type === "text_delta"
            ? { text: event.delta.text }
            : {};
        }
      }
    },
  };
}

/** Results must come first in their turn. */
function contentBlocks(
  { content, calls = [], results = [], images = [] }: Turn,
  cache_control?: Anthropic.CacheControlEphemeral,
): Anthropic.ContentBlockParam[] {
  return [
    ...results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text }) as const),
    ...images.map(({ type, data }) => ({ type: "image", source: { type: "base64", media_type: type, data } }) as const),
    ...(content ? [{ type: "text", text: content, cache_control } as const] : []),
    ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input: parseArguments(input) }) as const),
  ];
}

/** The closing counts are totals, but may leave out what the opening gave. */
function tokenCounts(opening?: Anthropic.Usage, closing?: Anthropic.MessageDeltaUsage): Piece["tokens"] {
  const count = (key: keyof Anthropic.MessageDeltaUsage & `${string}_tokens`) => closing?.[key] ?? opening?.[key] ?? 0;
  const cached = count("cache_read_input_tokens");
  const cacheWrite = count("cache_creation_input_tokens");
  return { input: count("input_tokens") + cached + cacheWrite, cached, cacheWrite, output: count("output_tokens") };
}
