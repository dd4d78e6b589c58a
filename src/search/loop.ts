import { collect } from "../journal/inbox.ts";
import { ask, nextAsk } from "./ask.ts";
import { stopReason, timeLeft } from "./budget.ts";
import { finish } from "./finish.ts";
import { type Lane, runLanes, TICK } from "./lanes.ts";
import type { Night } from "./night.ts";
import { Pool } from "./pool.ts";
import { keepAlive } from "./pulse.ts";
import { fillSlots } from "./slot.ts";

/** Runs a night to its end. `interrupt` goes straight to the finish; `abandon` gives that up too. */
export async function runNight(night: Night, interrupt: AbortSignal, abandon: AbortSignal): Promise<void> {
  const { journal, folder, mode } = night;
  const { state } = journal;
  const pool = new Pool(night);

  const talk: Lane = async (signal) => {
    const data = await pool.anywhere(signal, ({ host }, signal) => mode.describe(host, signal));
    for (;;) {
      const next = nextAsk(night, Date.now());
      if (next) await ask(night, next, data, signal);
      else await journal.changed(signal, TICK);
    }
  };

  const work = pool.workers.map((worker) => (signal: AbortSignal) => fillSlots(night, pool, worker, signal));

  const keepBudget: Lane = async (signal) => {
    for (collect(folder, journal); !state.stop; collect(folder, journal)) {
      const stop = interrupt.aborted ? "interrupted" : stopReason(night, Date.now());
      if (stop) journal.record({ type: "finishing", stop });
      else await journal.changed(signal, TICK);
    }
  };

  const searchThenFinish: Lane = async (signal) => {
    if (!state.stop) await runLanes(signal, keepBudget, ...work, ...(night.coders.length > 0 ? [talk] : []));
    await finish(night, pool, signal);
  };
  const pulse = { journal, time: state.budget.time, left: () => timeLeft(state, Date.now()) };
  const pulses = pool.workers.map(
    ({ host }) =>
      (signal: AbortSignal) =>
        keepAlive({ ...pulse, host }, signal),
  );
  await runLanes(abandon, searchThenFinish, ...pulses);
}
