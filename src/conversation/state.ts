// What a run and `nightfit ask` both keep of their talk with the chats, and how each event changes it.
import { isHalted, type Setback, type ToolCall, type Usage } from "../chat/chat.ts";
import { type Account, type Budget, elapsed, messagesSent } from "./budget.ts";

export type Role = "coder" | "planner";

/** A message, and what came of it. */
export interface BaseTurn {
  id: number;
  at: number;
  chat: string;
  role: Role;
  /** It starts a thread. */
  fresh: boolean;
  prompt: string;
  reply?: { text: string; calls?: ToolCall[]; usage?: Usage };
  setback?: Setback;
}

/** A conversation that can be continued, with the turns that were answered in it. */
export interface Thread<Turn> {
  handle: string | null;
  turns: Turn[];
}

/** A chat's run of setbacks since its last reply. */
export interface Outage {
  count: number;
  retryAt: number;
  setback: Setback;
  /** The setback is of the same kind as the one before, which the person has been told of. */
  repeated: boolean;
}

export interface ConversationState<Turn extends BaseTurn = BaseTurn> extends Account {
  id: string;
  /** They count from 1. */
  turns: Turn[];
  /** The last message, while its answer may still come. It is looked for, and not sent again. */
  awaited?: Turn;
  /** By `threadKey`. */
  threads: Map<string, Thread<Turn>>;
  /** By the chat's name. */
  outages: Map<string, Outage>;
}

/** What can happen to a message other than its reply. */
export type DeliveryEvent =
  { type: "conversation"; handle: string } | { type: "setback"; setback: Setback; retryAt: number };

export function threadKey({ role, chat }: Pick<BaseTurn, "role" | "chat">): string {
  return `${role}:${chat}`;
}

export function beginConversation<Turn extends BaseTurn>(
  id: string,
  budget: Budget,
  at: number,
): ConversationState<Turn> {
  return {
    ...{ id, turns: [], threads: new Map(), outages: new Map() },
    ...{ budget, iterations: 0, clock: { before: 0, since: at, last: at }, pricePerHour: 0, chatUsd: 0 },
  };
}

/** `copyId`: the folder is a copy, which goes by this id. The original goes on in its threads. */
export function applyResume(state: ConversationState, budget: Budget, at: number, copyId?: string): void {
  if (copyId) Object.assign(state, { id: copyId, threads: new Map() });
  Object.assign(state, { budget, clock: { before: elapsed(state), since: at, last: at } });
  // The person may have mended the cause, but a limit with a stated end still holds.
  for (const outage of state.outages.values()) {
    if (outage.setback.kind !== "limit" || outage.setback.until === null) outage.retryAt = at;
  }
}

export function applyMessage<Turn extends BaseTurn>(state: ConversationState<Turn>, turn: Turn): void {
  if (turn.id !== messagesSent(state) + 1) throw new Error(`message ${turn.id} is out of order`);
  giveUpAwaited(state);
  state.awaited = turn;
  state.turns[turn.id - 1] = turn;
  if (turn.fresh) state.threads.set(threadKey(turn), { handle: null, turns: [] });
}

export function applyReply<Turn extends BaseTurn>(
  state: ConversationState<Turn>,
  turn: Turn,
  reply: NonNullable<Turn["reply"]>,
  endsThread = false,
): void {
  Object.assign(turn, { reply, setback: undefined });
  state.awaited = undefined;
  state.chatUsd += reply.usage?.usd ?? 0;
  state.outages.delete(turn.chat);
  if (endsThread) state.threads.delete(threadKey(turn));
  else state.threads.get(threadKey(turn))?.turns.push(turn);
}

export function applyDelivery(state: ConversationState, turn: BaseTurn, event: DeliveryEvent): void {
  const thread = state.threads.get(threadKey(turn));
  if (event.type === "conversation") {
    if (thread) thread.handle = event.handle;
    return;
  }
  const { setback, retryAt } = event;
  turn.setback = setback;
  state.outages.set(turn.chat, nextOutage(state.outages.get(turn.chat), setback, retryAt));
  // An API has no handle and cannot tell what arrived, but its history is here and still good.
  const stateless = setback.sent === "unknown" && !thread?.handle;
  if (setback.kind === "lost" && !stateless) state.threads.delete(threadKey(turn));
  // Where the chat is down or blocked, a message that may have arrived can still have an answer.
  if (setback.sent === "no") state.awaited = undefined;
  else if (setback.kind !== "down" && setback.kind !== "blocked") giveUpAwaited(state);
}

/** A page's thread that was left with an unanswered message in it cannot be continued. */
export function giveUpAwaited(state: ConversationState): void {
  const key = state.awaited && threadKey(state.awaited);
  if (key && state.threads.get(key)?.handle) state.threads.delete(key);
  state.awaited = undefined;
}

export function nextOutage(before: Outage | undefined, setback: Setback, retryAt: number): Outage {
  const repeated = setback.kind === before?.setback.kind && isHalted(setback) === isHalted(before.setback);
  return { count: (before?.count ?? 0) + 1, retryAt, setback, repeated };
}
