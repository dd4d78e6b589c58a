import { termsNotice } from "../chat/browser/config.ts";
import type { Chat } from "../chat/chat.ts";
import { isCommandChat } from "../chat/command/config.ts";
import type { ChatConfig, Config } from "../config/config.ts";
import { chatConfig } from "../config/lookup.ts";
import type { Chats, PacedChat } from "../conversation/exchange.ts";
import { Unreachable } from "../faults.ts";
import type { Wiring } from "../journal/events.ts";
import { LEFT_OUT, type Progress } from "../progress.ts";

type WiredChats = Chats & { progress: Progress };

interface ChatOptions {
  progress: Progress;
  /** Where a browser saves what it saw when a selector fails. */
  evidence: string;
  needsPrice?: boolean;
  own?: Chat;
}

/** Each kind is loaded only when it is used: Playwright and the SDKs take a while to import. */
async function createChat(
  name: string,
  config: ChatConfig,
  model: string | undefined,
  options: ChatOptions,
): Promise<Chat> {
  const { progress, evidence, needsPrice = false } = options;
  if (config.kind === "browser") {
    const terms = termsNotice(config);
    if (terms) progress.notice(terms);
    const { createBrowserChat } = await import("../chat/browser/chat.ts");
    return createBrowserChat(name, config, { progress, evidence });
  }
  if (isCommandChat(config)) {
    const { createCommandChat } = await import("../chat/command/chat.ts");
    return createCommandChat(name, { ...config, model: model ?? config.model }, { needsPrice });
  }
  const { createApiChat } = await import("../chat/api/chat.ts");
  return createApiChat(name, { ...config, model: model ?? config.model }, { needsPrice });
}

/** A chat that both plans and codes is one browser. `--model` is the coder's. */
export async function createChats(wiring: Wiring, config: Config, options: ChatOptions): Promise<WiredChats> {
  const chats = new Map<string, PacedChat>(options.own && [[options.own.name, { chat: options.own }]]);
  for (const name of new Set([...wiring.chats, wiring.planner ?? []].flat())) {
    if (chats.has(name)) continue;
    const settings = chatConfig(config, name);
    const chat = await createChat(name, settings, wiring.chats.includes(name) ? wiring.model : undefined, options);
    chats.set(name, { chat, messagesPerHour: settings.messagesPerHour });
  }
  const coders = wiring.chats.flatMap((name) => chats.get(name) ?? []);
  return { coders, planner: chats.get(wiring.planner ?? ""), progress: options.progress };
}

export function allChats({ coders, planner }: Chats): PacedChat[] {
  return [...new Set([...coders, planner ?? []].flat())];
}

/**
 * Makes the chats' cheap checks. One that does not answer is waited for where the night can do without it for now:
 * another coder does answer, or the run has already shown that the address is right.
 */
export async function checkChats(wired: WiredChats, proven: boolean, signal: AbortSignal): Promise<void> {
  const chats = allChats(wired);
  const results = await Promise.allSettled(chats.map(({ chat }) => chat.check(signal)));
  const covered = wired.coders.some((coder) => results[chats.indexOf(coder)]?.status === "fulfilled");
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") continue;
    const spare = covered && wired.coders.includes(chats[index] as PacedChat);
    if (!(result.reason instanceof Unreachable && (spare || proven))) throw result.reason;
    wired.progress.notice(result.reason.message, LEFT_OUT);
  }
}

export async function closeChats(wired: Chats): Promise<void> {
  await Promise.allSettled(allChats(wired).map(({ chat }) => chat.close()));
}
