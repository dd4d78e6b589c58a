import type { Machine } from "../modes/mode.ts";
import { cutShort } from "./attempt.ts";
import { timeLeft } from "./budget.ts";
import { within } from "./lanes.ts";
import type { Night } from "./night.ts";
import type { Pool } from "./pool.ts";

/** A late model is worth more than none, so a finish may overrun by this much before it is left to `resume`. */
const OVERRUN = 5 * 60_000;

export async function finish(night: Night, pool: Pool, signal: AbortSignal): Promise<void> {
  const { journal, mode, progress } = night;
  const { state } = journal;
  await Promise.all(
    state.running.map((attempt) => {
      const site = pool.named(attempt.place.host);
      return cutShort(night, site && !pool.isLost(site) ? site : undefined, attempt, signal);
    }),
  );
  if (!state.best) {
    return journal.record({ type: "finished", delivery: { sealed: null, blend: null, files: [], warnings: [] } });
  }

  progress.doing("Finishing");
  const ms = Math.max(timeLeft(state, Date.now()), mode.reserve(state));
  const ended = await within(3 * mode.reserve(state) + OVERRUN, signal, async (signal) => {
    const deliver = (machine: Machine, signal: AbortSignal) => mode.finish(machine, state, ms / 1000, signal);
    const delivery = await pool.anywhere(signal, deliver, state.best?.place.host);
    journal.record({ type: "finished", delivery });
  });
  if (!ended) throw new Unfinished("The host did not complete the finish in time.");
}

/** The world kept the run from its end. Nothing is lost: `resume` goes on from here. */
export class Unfinished extends Error {}
