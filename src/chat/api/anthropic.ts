import Anthropic from "@anthropic-ai/sdk";
import type { Dispatcher } from "undici";
import type { Access } from "./access.ts";
import type { ApiChatConfig } from "./config.ts";
import { cacheLife } from "./price.ts";
import { clientOptions, type Piece, type Provider } from "./provider.ts";

const MAX_TOKENS = 32_000;

const ENDS: Partial<Record<Anthropic.StopReason, Piece["end"]>> = {
  max_tokens: "capped",
  model_context_window_exceeded: "full",
  refusal: "refused",
};

export function anthropicProvider(config: ApiChatConfig, access: Access, dispatcher: Dispatcher): Provider {
  const client = new Anthropic({
    ...clientOptions(access, dispatcher),
    ...(access.keyEnv === "ANTHROPIC_AUTH_TOKEN" && access.key ? { apiKey: null, authToken: access.key } : {}),
    streamIdleTimeout: null,
  });
  const ttl = cacheLife(config);

  return {
    list: (signal) => client.models.list({}, { signal }),
    retrieve: (signal) => client.models.retrieve(config.model, {}, { signal }),

    async *stream(turns, signal) {
      // One mark at the end is enough: the service looks back from it for the last turn's entry.
      const messages = turns.map(({ role, content }, index): Anthropic.MessageParam => {
        const marked = ttl && index === turns.length - 1;
        const cache_control = marked ? ({ type: "ephemeral", ttl } as const) : undefined;
        return { role, content: [{ type: "text", text: content, cache_control }] };
      });
      const events = await client.messages.create(
        { max_tokens: config.maxTokens ?? MAX_TOKENS, ...config.extra, model: config.model, messages, stream: true },
        { signal },
      );
      let opening: Anthropic.Usage | undefined;
      for await (const event of events) {
        if (event.type === "message_start") {
          opening = event.message.usage;
          yield { model: event.message.model };
        } else if (event.type === "message_delta") {
          const reason = event.delta.stop_reason;
          yield { end: reason ? (ENDS[reason] ?? "whole") : undefined, tokens: tokensOf(opening, event.usage) };
        } else {
          yield event.type === "content_block_delta" && event.delta.type === "text_delta"
            ? { text: event.delta.text }
            : {};
        }
      }
    },
  };
}

/** The closing counts are totals, but may leave out what the opening gave. */
function tokensOf(opening?: Anthropic.Usage, closing?: Anthropic.MessageDeltaUsage): Piece["tokens"] {
  const count = (key: keyof Anthropic.MessageDeltaUsage & `${string}_tokens`) => closing?.[key] ?? opening?.[key] ?? 0;
  const cached = count("cache_read_input_tokens");
  const cacheWrite = count("cache_creation_input_tokens");
  return { input: count("input_tokens") + cached + cacheWrite, cached, cacheWrite, output: count("output_tokens") };
}
