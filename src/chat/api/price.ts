import type { ApiChatConfig } from "./config.ts";
import type { Tokens } from "./provider.ts";

/** How long Anthropic is asked to cache. An hour, since an attempt often outlasts five minutes. */
export function cacheLife(config: ApiChatConfig): "5m" | "1h" | undefined {
  return config.kind === "anthropic" && config.cache !== "off" ? (config.cache ?? "1h") : undefined;
}

/** Anthropic's price for writing to the cache, as a multiple of the input price. */
const WRITE_FACTOR = { "5m": 1.25, "1h": 2 };

/** The cost in USD, or null where the price is unknown. `served` is the model as the server named it. */
export async function costOf(
  tokens: Tokens,
  config: ApiChatConfig,
  url: string,
  served?: string,
): Promise<number | null> {
  const { cached, cacheWrite, output } = tokens;
  const fresh = Math.max(0, tokens.input - cached - cacheWrite);
  const life = cacheLife(config);
  const { price } = config;
  if (price) {
    const write = price.cacheWrite ?? price.input * (life ? WRITE_FACTOR[life] : 1);
    const read = price.cached ?? price.input;
    return (fresh * price.input + cached * read + cacheWrite * write + output * price.output) / 1e6;
  }
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const usage = {
    input_tokens: fresh + cached + cacheWrite,
    cache_read_tokens: cached,
    cache_write_tokens: cacheWrite,
    ...(life === "1h" ? { cache_write_1h_tokens: cacheWrite } : {}),
    output_tokens: output,
  };
  // An address that the list does not know, such as a gateway's, pays the maker's price for the model.
  const options = { providerId: findProvider({ providerApiUrl: url })?.id };
  const listed = (served && calcPrice(usage, served, options)) || calcPrice(usage, config.model, options);
  return listed?.total_price ?? null;
}

/** For a server that counts nothing. Three bytes a token errs high on English and code. */
export function estimate(sent: string[], received: string): Tokens {
  const count = (text: string) => Math.ceil(Buffer.byteLength(text) / 3);
  return { input: count(sent.join("")), cached: 0, cacheWrite: 0, output: count(received) };
}
