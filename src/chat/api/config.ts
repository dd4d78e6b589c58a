import { z } from "zod";

const dollars = z.number().nonnegative();

const common = {
  /** On Azure, the deployment's name. */
  model: z.string().min(1),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), "must not hold credentials: name the key's variable in keyEnv")
    .optional(),
  /** The variable that holds the key, in place of the SDK's usual one. False sends no key. */
  keyEnv: z
    .union([
      z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable, not the key"),
      z.literal(false),
    ])
    .optional(),
  maxTokens: z.int().positive().optional(),
  /** USD per million tokens. */
  price: z
    .strictObject({ input: dollars, cached: dollars.optional(), cacheWrite: dollars.optional(), output: dollars })
    .optional(),
  /** How long a reply may be silent before it counts as stalled. */
  stallSeconds: z.number().positive().max(86_400).optional(),
  /** For `ask`: false offers the model no tools through the API, or shows it no charts. */
  tools: z.boolean().optional(),
  images: z.boolean().optional(),
  /** More fields for the request's body, such as `temperature`. */
  extra: z.record(z.string(), z.unknown()).optional(),
};

/** Without it, Responses is used for a model that needs it. */
const api = z.enum(["chat", "responses"]).optional();

export const apiChatSchemas = [
  z.strictObject({ kind: z.literal("openai"), ...common, api }),
  z.strictObject({ kind: z.literal("azure"), ...common, api, apiVersion: z.string().min(1).optional() }),
  z.strictObject({ kind: z.literal("anthropic"), ...common, cache: z.enum(["5m", "1h", "off"]).optional() }),
] as const;

export type ApiChatConfig = z.infer<(typeof apiChatSchemas)[number]>;
