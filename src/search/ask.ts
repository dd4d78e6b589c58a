import type { Answer, Message, Reply } from "../chat/chat.ts";
import { readReply } from "../chat/reply/read.ts";
import { mayHaveArrived, pacedUntil, retryAt, sendWithCare } from "../chat/retry.ts";
import { UserFault } from "../faults.ts";
import type { Reading } from "../journal/events.ts";
import { messagesSent, type RunState, type Turn, threadKey } from "../journal/state.ts";
import { messagesLeft } from "./budget.ts";
import { compose } from "./compose.ts";
import type { Night, PacedChat } from "./night.ts";
import { nextMove } from "./policy.ts";
import { wantsMessage } from "./schedule.ts";

export interface Ask {
  via: PacedChat;
  role: Turn["role"];
  /** A message that may have arrived: its answer is looked for, and it is not sent again. */
  open?: Turn;
}

/** Whom to ask now, if anyone: the first chat that is neither waiting out a setback nor at its hourly pace. */
export function nextAsk(night: Night, now: number): Ask | undefined {
  const { state } = night.journal;
  const last = state.turns.at(-1);
  const waited = ({ chat }: PacedChat): boolean => (state.outages.get(chat.name)?.retryAt ?? 0) <= now;
  const free = (via: PacedChat): boolean =>
    waited(via) && pacedUntil(state.turns, via.chat.name, via.messagesPerHour) <= now;

  if (last && !last.reply && (!last.setback || mayHaveArrived(last.setback))) {
    const via = [...night.coders, night.planner].find((via) => via?.chat.name === last.chat);
    if (via && waited(via)) return { via, role: last.role, open: last };
  }
  if (!wantsMessage(night, now)) return undefined;
  const planned = state.turns.findLast((turn) => turn.reply)?.role === "planner";
  const needsPlan = !planned && state.unusableReplies === 0 && messagesLeft(state) > 1;
  if (night.planner && needsPlan && free(night.planner) && nextMove(state).kind !== "repair") {
    return { via: night.planner, role: "planner" };
  }
  const via = night.coders.find(free);
  return via && { via, role: "coder" };
}

/** One exchange. The message is in the journal before it is sent, and so is whatever comes of it. */
export async function ask(night: Night, { via, role, open }: Ask, data: string, signal: AbortSignal): Promise<void> {
  const { journal } = night;
  const { state } = journal;
  const { chat } = via;
  const id = open?.id ?? messagesSent(state) + 1;
  if (!open)
    journal.record({
      type: "asked",
      turn: id,
      chat: chat.name,
      role,
      ...compose(night, { id, chat: chat.name, role }, data),
    });
  const turn = state.turns[id - 1] as Turn;

  const onHandle = (handle: string): void => {
    if (handle !== state.threads.get(threadKey(turn))?.handle)
      journal.record({ type: "conversation", turn: id, handle });
  };
  const [message, sending] = [buildMessage(state, turn), { signal, onHandle }];
  record(night, turn, await (open ? chat.recover(message, sending) : sendWithCare(chat, message, sending, state)));
}

function buildMessage(state: RunState, turn: Turn): Message {
  const thread = state.threads.get(threadKey(turn));
  const history = thread?.turns.map(({ prompt, reply }) => ({ prompt, reply: reply?.text ?? "" })) ?? [];
  const started = thread && (thread.handle !== null || history.length > 0);
  return { text: turn.prompt, conversation: started ? { handle: thread.handle, history } : null };
}

function record({ journal }: Night, turn: Turn, answer: Answer): void {
  const { state } = journal;
  if (answer.kind === "reply") {
    const { text, usage, worn, notice } = answer;
    const reading: Reading = turn.role === "planner" ? { kind: "plan" } : classifyReply(state, answer);
    journal.record({ type: "replied", turn: turn.id, text, reading, usage, worn });
    if (notice && !state.warnings.includes(notice)) journal.record({ type: "warning", text: notice });
    return;
  }
  const before = state.outages.get(turn.chat)?.count ?? 0;
  journal.record({ type: "setback", turn: turn.id, setback: answer, retryAt: retryAt(answer, before, Date.now()) });
  // Some servers show their models to any key, so that the first message is the first real check.
  if (answer.kind === "blocked" && answer.badKey && turn.id === 1) throw new UserFault(answer.text);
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
