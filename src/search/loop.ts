import { type Coroutine, race, TICK } from "../abort.ts";
import { timeLeft } from "../conversation/budget.ts";
import { collect } from "../journal/inbox.ts";
import { stopReason } from "./budget.ts";
import type { SearchContext } from "./context.ts";
import { finish } from "./finish.ts";
import { keepAlive } from "./heartbeat.ts";
import { endLooks, serveLooks } from "./looks.ts";
import { Pool } from "./pool.ts";
import { fillSlots } from "./slot.ts";
import { ask, nextAsk } from "./talk.ts";

/** Runs a night to its end. `interrupt` goes straight to the finish; `abandon` gives that up too. */
export async function runSearch(context: SearchContext, interrupt: AbortSignal, abandon: AbortSignal): Promise<void> {
  const { journal, folder, mode } = context;
  const { state } = journal;
  const pool = new Pool(context);

  const talk: Coroutine = async (signal) => {
    const data = await pool.anywhere(signal, ({ host }, signal) => mode.describe(host, signal));
    for (;;) {
      const next = nextAsk(context, Date.now());
      if (next) await ask(context, next, data, signal);
      else await journal.changed(signal, TICK);
    }
  };

  const look: Coroutine = (signal) => serveLooks(context, pool, signal);
  const work = pool.workers.map((worker) => (signal: AbortSignal) => fillSlots(context, pool, worker, signal));

  const keepBudget: Coroutine = async (signal) => {
    for (collect(folder, journal); !state.stop; collect(folder, journal)) {
      const stop = interrupt.aborted ? "interrupted" : stopReason(context, Date.now());
      if (stop) journal.record({ type: "finishing", stop });
      else await journal.changed(signal, TICK);
    }
  };

  const searchThenFinish: Coroutine = async (signal) => {
    if (!state.stop) await race(signal, keepBudget, look, ...work, ...(context.coders.length > 0 ? [talk] : []));
    await endLooks(context, pool, signal);
    await finish(context, pool, signal);
  };
  const heartbeat = { journal, time: state.budget.time, left: () => timeLeft(state, Date.now()) };
  const heartbeats = pool.workers.map(
    ({ host }) =>
      (signal: AbortSignal) =>
        keepAlive({ ...heartbeat, host }, signal),
  );
  await race(abandon, searchThenFinish, ...heartbeats);
}
