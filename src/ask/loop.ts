import { within } from "../search/lanes.ts";
import { stopReason, timeLeft } from "./budget.ts";
import type { AskContext } from "./context.ts";
import { converse } from "./converse.ts";
import { nextStep } from "./state.ts";
import { cutShort, perform } from "./step.ts";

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
  const left = timeLeft(state, Date.now());
  await within(Math.max(0, left.ms), interrupt, work).catch((error) => {
    if (!interrupt.aborted) throw error;
  });
  if (!state.open || state.stop) return;

  await cutShort(context, abandon);
  journal.record({ type: "stopped", stop: interrupt.aborted ? "interrupted" : left.of });
}
