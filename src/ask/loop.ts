import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { within } from "../abort.ts";
import type { Attached } from "../chat/chat.ts";
import { withoutThinking } from "../chat/reply/read.ts";
import { firstToRunOut, messagesSent, timeLeft } from "../conversation/budget.ts";
import { awaitedChat, exchange, freeChat } from "../conversation/exchange.ts";
import { mustAnswer, stopReason } from "./budget.ts";
import { compose, toolsFor } from "./compose.ts";
import type { AskContext } from "./context.ts";
import { readReply } from "./reply.ts";
import { nextStep, type Turn } from "./state.ts";
import { cutShort, perform } from "./step.ts";

const TICK = 250;
/** Anthropic takes 5 MB of base64. */
const MOST_IMAGE_BYTES = 3_500_000;

/** Works on the open question until it has an answer, a limit is reached or the person interrupts. */
export async function answer(context: AskContext, interrupt: AbortSignal, abandon: AbortSignal): Promise<void> {
  const { journal } = context;
  const { state } = journal;

  const work = async (signal: AbortSignal): Promise<void> => {
    while (state.open && !state.stop) {
      const stop = stopReason(state, Date.now());
      const step = nextStep(state);
      if (stop) journal.record({ type: "stopped", stop });
      else if (step) await perform(context, step, signal);
      else await converse(context, signal);
    }
  };
  // A reply's cost shortens the time that the money buys on a paid host; `stopReason` sees that between steps.
  const now = Date.now();
  const limit = firstToRunOut(state, now);
  await within(Math.max(0, timeLeft(state, now)), interrupt, work).catch((error) => {
    if (!interrupt.aborted) throw error;
  });
  if (!state.open || state.stop) return;

  await cutShort(context, abandon);
  journal.record({ type: "stopped", stop: interrupt.aborted ? "interrupted" : limit });
}

/** One exchange, or a short wait for a chat. The message is in the journal before it is sent. */
async function converse(context: AskContext, signal: AbortSignal): Promise<void> {
  const { journal, progress, folder } = context;
  const { state } = journal;
  const now = Date.now();
  const wantsPlan = !state.open?.planned && !mustAnswer(state);
  const to = awaitedChat(state, context, now) ?? freeChat(state, context, now, wantsPlan);
  if (!to) return journal.changed(signal, TICK);
  const { chat, role } = to;
  if (!to.recovers) {
    const turn = messagesSent(state) + 1;
    const outgoing = compose(context, { turn, chat, role }, await context.session.describe(signal));
    journal.record({ type: "asked", turn, chat: chat.name, role, ...outgoing });
  }

  progress.doing(`Waiting for ${chat.name} to answer message ${state.turns.length}`);
  const reply = await exchange(state, to, {
    signal,
    record: (event) => journal.record(event),
    attached: (turn) => attachments(folder, turn),
    tools: toolsFor(context, chat, role),
  });
  if (!reply) return;
  const { usage, worn, notice } = reply;
  const text = withoutThinking(reply.text);
  const reading = role === "planner" ? ({ kind: "plan" } as const) : readReply({ ...reply, text });
  // Each call in the history needs a result, so one that will not be run is left out.
  const calls = reading.kind === "actions" ? (reply.calls ?? []) : [];
  journal.record({ type: "replied", text, calls, reading, usage, worn });
  if (notice) progress.notice(notice);
}

function attachments(folder: string, { results, images }: Turn): Attached {
  return {
    results,
    images: images.flatMap((name) => {
      const size = statSync(join(folder, name), { throwIfNoEntry: false })?.size;
      if (!size || size > MOST_IMAGE_BYTES) return [];
      return {
        type: name.endsWith(".png") ? "image/png" : "image/jpeg",
        data: readFileSync(join(folder, name), "base64"),
      };
    }),
  };
}
