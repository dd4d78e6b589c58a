import { type Coroutine, race, TICK } from "../abort.ts";
import { timeLeft } from "../conversation/budget.ts";
import { collect } from "../journal/inbox.ts";
import { ask, nextAsk } from "./ask.ts";
import { stopReason } from "./budget.ts";
import { finish } from "./finish.ts";
import { keepAlive } from "./heartbeat.ts";
import type { Night } from "./night.ts";
import { Pool } from "./pool.ts";
import { fillSlots } from "./slot.ts";

/** Runs a night to its end. `interrupt` goes straight to the finish; `abandon` gives that up too. */
export async function runNight(night: Night, interrupt: AbortSignal, abandon: AbortSignal): Promise<void> {
  const { journal, folder, mode } = night;
  const { state } = journal;
  const pool = new Pool(night);

  const talk: Coroutine = async (signal) => {
    const data = await pool.anywhere(signal, ({ host }, signal) => mode.describe(host, signal));
    for (;;) {
      const next = nextAsk(night, Date.now());
      if (next) await ask(night, next, data, signal);
      else await journal.changed(signal, TICK);
    }
  };

  const work = pool.workers.map((worker) => (signal: AbortSignal) => fillSlots(night, pool, worker, signal));

  const keepBudget: Coroutine = async (signal) => {
    for (collect(folder, journal); !state.stop; collect(folder, journal)) {
      const stop = interrupt.aborted ? "interrupted" : stopReason(night, Date.now());
      if (stop) journal.record({ type: "finishing", stop });
      else await journal.changed(signal, TICK);
    }
  };

  const searchThenFinish: Coroutine = async (signal) => {
    if (!state.stop) await race(signal, keepBudget, ...work, ...(night.coders.length > 0 ? [talk] : []));
    await finish(night, pool, signal);
  };
  const heartbeat = { journal, time: state.budget.time, left: () => timeLeft(state, Date.now()) };
  const heartbeats = pool.workers.map(
    ({ host }) =>
      (signal: AbortSignal) =>
        keepAlive({ ...heartbeat, host }, signal),
  );
  await race(abandon, searchThenFinish, ...heartbeats);
}
