import type { ApiChatConfig } from "./config.ts";
import type { Tokens } from "./provider.ts";

/** How long Anthropic is asked to cache. An hour, since an attempt often outlasts five minutes. */
export function cacheLife(config: ApiChatConfig): "5m" | "1h" | undefined {
  return config.kind === "anthropic" && config.cache !== "off" ? (config.cache ?? "1h") : undefined;
}

/** Anthropic's price for writing to the cache, as a multiple of the input price. */
const WRITE_FACTOR = { "5m": 1.25, "1h": 2 };

/** The makers' prices for the models that are newer than the list, in USD per million tokens. */
const NEWER: [model: RegExp, input: number, cached: number, output: number][] = [
  [/^claude-sonnet-5[-.]6$/, 2, 0.1, 10],
  [/^claude-opus-5[-.]6$/, 4, 0.2, 20],
  [/^claude-(fable|mythos)-5[-.]2$/, 8, 0.2, 40],
  [/^claude-mythos-5[-.]1$/, 10, 0.25, 50],
  [/^claude-mythos-5$/, 10, 1, 50],
  [/^gpt-6\.1-terra$/, 1, 0.05, 5],
  [/^gpt-6\.2-sol$/, 2, 0.1, 10],
  [/^gpt-6\.[23]-astra$/, 8, 0.4, 40],
];
/** Above this many input tokens, OpenAI charges more for the whole request. */
const LONG_CONTEXT = 272_000;

type Price = NonNullable<ApiChatConfig["price"]>;

function newerPrice(model: string, inputTokens: number): Price | undefined {
  const name = model.replace(/^.*\/|-(\d{8}|\d{4}-\d\d-\d\d)$/g, "");
  const row = NEWER.find(([pattern]) => pattern.test(name));
  if (!row) return undefined;
  const [, input, cached, output] = row;
  if (!name.startsWith("gpt")) return { input, cached, output };
  const [dearerIn, dearerOut] = inputTokens > LONG_CONTEXT ? [2, 1.5] : [1, 1];
  return {
    input: input * dearerIn,
    cached: cached * dearerIn,
    cacheWrite: input * dearerIn * 1.25,
    output: output * dearerOut,
  };
}

/** The cost in USD, or null where the price is unknown. `served` is the model as the server named it. */
export async function tokenCost(
  tokens: Tokens,
  config: ApiChatConfig,
  url: string,
  served?: string,
): Promise<number | null> {
  const { cached, cacheWrite, output } = tokens;
  const fresh = Math.max(0, tokens.input - cached - cacheWrite);
  const life = cacheLife(config);
  const at = (price: Price): number => {
    const write = price.cacheWrite ?? price.input * (life ? WRITE_FACTOR[life] : 1);
    const read = price.cached ?? price.input;
    return (fresh * price.input + cached * read + cacheWrite * write + output * price.output) / 1e6;
  };
  if (config.price) return at(config.price);
  // The faster tiers cost several times the listed price.
  if (/priority|fast/.test(`${config.extra?.service_tier} ${config.extra?.speed}`)) return null;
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
  for (const model of [served || config.model, config.model]) {
    const newer = newerPrice(model, tokens.input);
    const cost = calcPrice(usage, model, options)?.total_price ?? (newer && at(newer));
    if (cost !== undefined) return cost;
  }
  return null;
}

/** For a server that counts nothing. Three bytes a token errs high on English and code. */
export function estimate(sent: string[], received: string): Tokens {
  const count = (text: string) => Math.ceil(Buffer.byteLength(text) / 3);
  return { input: count(sent.join("")), cached: 0, cacheWrite: 0, output: count(received) };
}
