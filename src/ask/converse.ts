import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Attached, Message } from "../chat/chat.ts";
import { withoutThinking } from "../chat/reply/blocks.ts";
import { pacedUntil, retryAt, sendWithCare } from "../chat/retry.ts";
import { UserFault } from "../faults.ts";
import { threadKey } from "../journal/state.ts";
import type { PacedChat } from "../search/night.ts";
import { mustAnswer } from "./budget.ts";
import { compose, toolsFor } from "./compose.ts";
import type { AskContext } from "./context.ts";
import type { Role } from "./events.ts";
import { readReply } from "./reply.ts";
import { messagesSent, type Turn } from "./state.ts";

const TICK = 250;
/** Anthropic takes 5 MB of base64. */
const MOST_IMAGE_BYTES = 3_500_000;

/** Whom to ask now, if anyone. `open` is a message that may have arrived: it is looked for, and not sent again. */
function nextAsk(context: AskContext, now: number): { via: PacedChat; role: Role; open?: Turn } | undefined {
  const { state } = context.journal;
  const waited = ({ chat }: PacedChat): boolean => (state.outages.get(chat.name)?.retryAt ?? 0) <= now;
  const free = (via: PacedChat): boolean =>
    waited(via) && pacedUntil(state.turns, via.chat.name, via.messagesPerHour) <= now;

  const open = state.awaited;
  const asked = [...context.coders, context.planner].find((via) => open && via?.chat.name === open.chat);
  if (open && asked && waited(asked)) return { via: asked, role: open.role, open };
  if (context.planner && !state.open?.planned && !mustAnswer(state) && free(context.planner)) {
    return { via: context.planner, role: "planner" };
  }
  const via = context.coders.find(free);
  return via && { via, role: "coder" };
}

/** One exchange, or a short wait for a chat. The message is in the journal before it is sent. */
export async function converse(context: AskContext, signal: AbortSignal): Promise<void> {
  const { journal, progress } = context;
  const { state } = journal;
  const next = nextAsk(context, Date.now());
  if (!next) return journal.changed(signal, TICK);
  const { via, role, open } = next;
  const { chat } = via;
  if (!open) {
    const turn = messagesSent(state) + 1;
    const outgoing = compose(context, { turn, chat, role }, await context.session.describe(signal));
    journal.record({ type: "asked", turn, chat: chat.name, role, ...outgoing });
  }
  const turn = state.awaited as Turn;

  progress.doing(`Waiting for ${chat.name} to answer message ${turn.id}`);
  const onHandle = (handle: string): void => {
    if (state.awaited === turn && handle !== state.threads.get(threadKey(turn))?.handle) {
      journal.record({ type: "conversation", handle });
    }
  };
  const message = { ...buildMessage(context, turn), tools: toolsFor(context, chat, role) };
  const sending = { signal, onHandle };
  const answer = await (open ? chat.recover(message, sending) : sendWithCare(chat, message, sending, state));
  if (answer.kind !== "reply") {
    const before = state.outages.get(chat.name)?.count ?? 0;
    journal.record({ type: "setback", setback: answer, retryAt: retryAt(answer, before, Date.now()) });
    // Some servers show their models to any key, so that the first message is the first real check.
    if (answer.kind === "blocked" && answer.badKey && turn.id === 1) throw new UserFault(answer.text);
    return;
  }
  const { usage, worn, notice } = answer;
  const text = withoutThinking(answer.text);
  const reading = role === "planner" ? ({ kind: "plan" } as const) : readReply({ ...answer, text });
  // Each call in the history needs a result, so one that will not be run is left out.
  const calls = reading.kind === "actions" ? (answer.calls ?? []) : [];
  journal.record({ type: "replied", text, calls, reading, usage, worn });
  if (notice) progress.notice(notice);
}

function buildMessage({ journal: { state }, folder }: AskContext, turn: Turn): Message {
  const attached = ({ results, images }: Turn): Attached => ({
    results,
    images: images.flatMap((name) => {
      const size = statSync(join(folder, name), { throwIfNoEntry: false })?.size;
      if (!size || size > MOST_IMAGE_BYTES) return [];
      return {
        type: name.endsWith(".png") ? "image/png" : "image/jpeg",
        data: readFileSync(join(folder, name), "base64"),
      };
    }),
  });
  const { handle = null, turns = [] } = state.threads.get(threadKey(turn)) ?? {};
  const history = turns.map((old) => ({
    ...attached(old),
    prompt: old.prompt,
    reply: old.reply?.text ?? "",
    calls: old.reply?.calls,
  }));
  const started = handle !== null || history.length > 0;
  return { ...attached(turn), text: turn.prompt, conversation: started ? { handle, history } : null };
}
