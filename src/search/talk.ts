import { readQuestion } from "../chat/reply/ideas.ts";
import { messagesLeft, messagesSent } from "../conversation/budget.ts";
import { awaitedChat, exchange, freeChat, type Recipient } from "../conversation/exchange.ts";
import type { Reading } from "../journal/events.ts";
import { compose } from "./compose.ts";
import type { SearchContext } from "./context.ts";
import { needsBaseline } from "./given.ts";
import { nextMove } from "./policy.ts";
import { classifyReply } from "./reading.ts";
import { wantsMessage } from "./schedule.ts";

/** Whom to ask now, if anyone. */
export function nextAsk(context: SearchContext, now: number): Recipient | undefined {
  const { state } = context.journal;
  const awaited = awaitedChat(state, context, now);
  if (awaited || !wantsMessage(context, now)) return awaited;
  const planned = state.turns.findLast((turn) => turn.reply)?.role === "planner";
  const mayPlan = context.planner !== undefined && !planned && state.unusableReplies === 0 && messagesLeft(state) > 1;
  return freeChat(state, context, now, mayPlan && !needsBaseline(state) && nextMove(state).kind !== "repair");
}

/** One exchange. The message is in the journal before it is sent, and so is whatever comes of it. */
export async function ask(context: SearchContext, to: Recipient, data: string, signal: AbortSignal): Promise<void> {
  const { journal } = context;
  const { state } = journal;
  const turn = to.recovers ? state.turns.length : messagesSent(state) + 1;
  if (!to.recovers) {
    const address = { chat: to.chat.name, role: to.role };
    journal.record({ type: "asked", turn, ...address, ...compose(context, { id: turn, ...address }, data) });
  }
  const several = state.task.mode === "verified";
  const reply = await exchange(state, to, { signal, several, record: (event) => journal.record({ ...event, turn }) });
  if (!reply) return;
  const { text, usage, worn, notice } = reply;
  const reading: Reading = to.role === "planner" ? { kind: "plan" } : classifyReply(state, reply);
  const asked = readQuestion(text);
  const question = state.questions.some((old) => old.text === asked) ? undefined : asked;
  journal.record({ type: "replied", turn, text, reading, usage, worn, question });
  if (notice && !state.warnings.includes(notice)) journal.record({ type: "warning", text: notice });
}
