import type { Reply } from "../chat/chat.ts";
import { readReply } from "../chat/reply/read.ts";
import { messagesLeft, messagesSent } from "../conversation/budget.ts";
import { awaitedChat, exchange, freeChat, type Recipient } from "../conversation/exchange.ts";
import type { Reading } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { compose } from "./compose.ts";
import type { SearchContext } from "./context.ts";
import { nextMove } from "./policy.ts";
import { wantsMessage } from "./schedule.ts";

/** Whom to ask now, if anyone. */
export function nextAsk(context: SearchContext, now: number): Recipient | undefined {
  const { state } = context.journal;
  const awaited = awaitedChat(state, context, now);
  if (awaited || !wantsMessage(context, now)) return awaited;
  const planned = state.turns.findLast((turn) => turn.reply)?.role === "planner";
  const mayPlan = context.planner !== undefined && !planned && state.unusableReplies === 0 && messagesLeft(state) > 1;
  return freeChat(state, context, now, mayPlan && nextMove(state).kind !== "repair");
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
  const reply = await exchange(state, to, { signal, record: (event) => journal.record({ ...event, turn }) });
  if (!reply) return;
  const { text, usage, worn, notice } = reply;
  const reading: Reading = to.role === "planner" ? { kind: "plan" } : classifyReply(state, reply);
  journal.record({ type: "replied", turn, text, reading, usage, worn });
  if (notice && !state.warnings.includes(notice)) journal.record({ type: "warning", text: notice });
}

function classifyReply(state: RunState, { text, cut }: Reply): Reading {
  const reading = readReply(text, cut);
  if (reading.kind !== "script") return reading;
  const code = withoutComments(reading.script);
  const same = state.written.find(
    ({ script, install = [], outcome }) =>
      outcome?.status !== "stopped" &&
      // The same script is worth another run where it now names a package that it lacked.
      (outcome?.status === "scored" || install.join() === reading.install.join() || reading.install.length === 0) &&
      withoutComments(script) === code,
  );
  return same ? { kind: "repeat", of: same.id } : reading;
}

function withoutComments(script: string): string {
  return script.replace(/^[ \t]*(#.*)?\n|[ \t]+$/gm, "");
}
