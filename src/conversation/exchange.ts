// One exchange with a chat: whom to ask, whether to start afresh, and the sending itself.
import type { Attached, Chat, Message, Reply, Tool } from "../chat/chat.ts";
import { UserFault } from "../faults.ts";
import { retryAt, sendWithCare } from "./retry.ts";
import { type BaseTurn, type ConversationState, type DeliveryEvent, type Role, threadKey } from "./state.ts";

/** A thread this long is replaced by a fresh one, which bounds both a page's slowness and an API's bill. */
const MOST_TURNS = 20;
const MOST_CHARACTERS = 150_000;

export interface PacedChat {
  chat: Chat;
  messagesPerHour?: number;
}

export interface Chats {
  /** In order of preference. Empty under `--chat none`. */
  coders: PacedChat[];
  planner?: PacedChat;
}

/** Whom to ask. */
export interface Recipient {
  chat: Chat;
  role: Role;
  /** No message is to be written: the answer to the awaited one is looked for. */
  recovers?: boolean;
}

/** The chat that may hold the answer to the awaited message, once its outage has been waited out. */
export function awaitedChat(state: ConversationState, { coders, planner }: Chats, now: number): Recipient | undefined {
  const { awaited } = state;
  const chat = awaited && [...coders, planner].find((paced) => paced?.chat.name === awaited.chat)?.chat;
  return awaited && chat && !inOutage(state, chat, now) ? { chat, role: awaited.role, recovers: true } : undefined;
}

/** The first chat that is neither waiting out a setback nor at its hourly pace, the planner first if a plan is wanted. */
export function freeChat(
  state: ConversationState,
  { coders, planner }: Chats,
  now: number,
  wantsPlan: boolean,
): Recipient | undefined {
  const free = (paced: PacedChat): boolean => !inOutage(state, paced.chat, now) && pacedUntil(state, paced) <= now;
  if (wantsPlan && planner && free(planner)) return { chat: planner.chat, role: "planner" };
  const coder = coders.find(free);
  return coder && { chat: coder.chat, role: "coder" };
}

function inOutage({ outages }: ConversationState, chat: Chat, now: number): boolean {
  return (outages.get(chat.name)?.retryAt ?? 0) > now;
}

function pacedUntil({ turns }: ConversationState, { chat, messagesPerHour }: PacedChat): number {
  if (!messagesPerHour) return 0;
  const last = turns.findLast((turn) => turn.chat === chat.name && turn.setback?.sent !== "no");
  return last ? last.at + 3_600_000 / messagesPerHour : 0;
}

/** The turns of the thread that the next message continues: none where it starts a fresh one. */
export function knownTurns<Turn extends BaseTurn>(
  { threads, awaited }: ConversationState<Turn>,
  to: Pick<BaseTurn, "role" | "chat">,
  characters: (turn: Turn) => number,
): Turn[] {
  const { turns = [], handle } = threads.get(threadKey(to)) ?? {};
  const full = turns.length >= MOST_TURNS || turns.reduce((sum, turn) => sum + characters(turn), 0) > MOST_CHARACTERS;
  const unanswered = handle && awaited && threadKey(awaited) === threadKey(to);
  return full || unanswered ? [] : turns;
}

interface Options<Turn> {
  signal: AbortSignal;
  /** Writes the event in the journal, which applies it to the state. */
  record(event: DeliveryEvent): void;
  /** What goes with a turn's prompt. */
  attached?(turn: Turn): Attached;
  tools?: Tool[];
  several?: boolean;
}

/**
 * Sends the awaited message, which is in the journal already, or looks for its answer. A setback is recorded here,
 * and a reply is left to the caller to read and record.
 */
export async function exchange<Turn extends BaseTurn>(
  state: ConversationState<Turn>,
  { chat, recovers }: Recipient,
  { signal, record, attached, tools, several }: Options<Turn>,
): Promise<Reply | undefined> {
  const turn = state.awaited as Turn;
  const { handle = null, turns = [] } = state.threads.get(threadKey(turn)) ?? {};
  const history = turns.map((old) => ({
    ...attached?.(old),
    prompt: old.prompt,
    reply: old.reply?.text ?? "",
    ...(old.reply?.calls && { calls: old.reply.calls }),
  }));
  const conversation = handle !== null || history.length > 0 ? { handle, history } : null;
  const message: Message = { ...attached?.(turn), text: turn.prompt, conversation, ...(tools && { tools }), several };

  const onHandle = (handle: string): void => {
    const known = state.threads.get(threadKey(turn))?.handle;
    if (state.awaited === turn && handle !== known) record({ type: "conversation", handle });
  };
  const sending = { signal, onHandle };
  const answer = await (recovers ? chat.recover(message, sending) : sendWithCare(chat, message, sending, state));
  if (answer.kind === "reply") return answer;

  const before = state.outages.get(chat.name)?.count ?? 0;
  record({ type: "setback", setback: answer, retryAt: retryAt(answer, before, Date.now()) });
  // Some servers show their models to any key, so that the first message is the first real check.
  if (answer.kind === "blocked" && answer.badKey && turn.id === 1) throw new UserFault(answer.text);
  return undefined;
}
