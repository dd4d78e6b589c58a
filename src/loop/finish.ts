import { running } from "../journal/state.ts";
import { cutShort } from "./attempt.ts";
import { timeLeft } from "./budget.ts";
import { within } from "./lanes.ts";
import type { Night } from "./night.ts";
import type { Site } from "./site.ts";

/** A late model is worth more than none, so a finish may overrun by this much before it is left to `resume`. */
const OVERRUN = 5 * 60_000;

export async function finish(night: Night, site: Site, signal: AbortSignal): Promise<void> {
  const { journal, mode, progress } = night;
  const { state } = journal;
  const busy = running(state);
  if (busy) await cutShort(night, site, busy, signal);
  if (!state.best) {
    return journal.record({ type: "finished", delivery: { sealed: null, blend: null, files: [], warnings: [] } });
  }

  progress.doing("Finishing");
  const ms = Math.max(timeLeft(state, Date.now()), mode.reserve(state));
  const ended = await within(3 * mode.reserve(state) + OVERRUN, signal, async (signal) => {
    const delivery = await site.using(signal, () => mode.finish(state, ms / 1000, signal));
    journal.record({ type: "finished", delivery });
  });
  if (!ended) throw new Unfinished("The host did not complete the finish in time.");
}

/** The world kept the run from its end. Nothing is lost: `resume` goes on from here. */
export class Unfinished extends Error {}
