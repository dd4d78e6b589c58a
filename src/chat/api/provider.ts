import { createHash } from "node:crypto";
import type { Dispatcher } from "undici";
import type { Attached, Message, Tool, ToolCall } from "../chat.ts";
import type { Access } from "./access.ts";

export interface Tokens {
  /** All input tokens, those read from the cache and those written to it included. */
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
}

/** What one event of a stream adds to the reply. */
export interface Piece {
  text?: string;
  /** Parts of tool calls. Those of one call have the same index. */
  calls?: (Partial<ToolCall> & { index: number })[];
  /** The totals so far. */
  tokens?: Tokens;
  model?: string;
  end?: "whole" | "capped" | "full" | "refused";
}

/** One wire format. Its calls throw the SDK's own errors. */
export interface Provider {
  /** Ask about all models, and about this one. Neither costs anything. */
  list(signal: AbortSignal): Promise<unknown>;
  retrieve(signal: AbortSignal): Promise<unknown>;
  stream(turns: Turn[], signal: AbortSignal, tools?: Tool[]): AsyncIterable<Piece>;
}

export interface Turn extends Attached {
  role: "user" | "assistant";
  content: string;
  calls?: ToolCall[];
}

/** A pure function of the message, so that each request starts with the one before and the cache is hit. */
export function historyTurns({ text, conversation, results, images }: Message): Turn[] {
  const history = (conversation?.history ?? []).flatMap(({ prompt, reply, calls, results, images }): Turn[] => [
    { role: "user", content: prompt, results, images },
    // Anthropic refuses a blank turn.
    { role: "assistant", content: reply.trim() ? reply : calls?.length ? "" : "(no reply)", calls },
  ]);
  return [...history, { role: "user", content: text, results, images }];
}

/** Servers refuse a history in which a call's arguments are no JSON object. */
export function parseArguments(input: string): object {
  try {
    const value: unknown = JSON.parse(input);
    return typeof value === "object" && value && !Array.isArray(value) ? value : {};
  } catch {
    return {};
  }
}

/** Routes a conversation's requests to the machine that holds its cache. */
export function cacheKey(turns: Turn[]): string {
  return createHash("sha256").update(turns[0].content).digest("hex").slice(0, 32);
}

/** What both SDKs are told: the loop does the retrying, and the chat times the silence. */
function clientOptions({ url, key }: Access, dispatcher: Dispatcher) {
  return {
    baseURL: url,
    // The SDKs insist on a key, and a server that needs none ignores it.
    apiKey: key ?? "none",
    maxRetries: 0,
    timeout: 86_400_000,
    logLevel: "off",
    fetchOptions: { dispatcher },
  } as const;
}

/** An SDK's constructor reads its maker's variables by itself, so for any other server it is shown none. */
export function createClient<Client>(
  access: Access,
  dispatcher: Dispatcher,
  construct: (options: ReturnType<typeof clientOptions>) => Client,
): Client {
  const { env } = process;
  if (!access.trusted) process.env = {};
  try {
    return construct(clientOptions(access, dispatcher));
  } finally {
    process.env = env;
  }
}
