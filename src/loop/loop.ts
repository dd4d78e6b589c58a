import { running } from "../journal/state.ts";
import { ask, nextAsk } from "./ask.ts";
import { cutShort, perform, start } from "./attempt.ts";
import { stopReason, timeLeft } from "./budget.ts";
import { finish } from "./finish.ts";
import { type Lane, runLanes } from "./lanes.ts";
import type { Night } from "./night.ts";
import { prune } from "./prune.ts";
import { keepAlive } from "./pulse.ts";
import { givingWay, nextWork } from "./schedule.ts";
import { Site } from "./site.ts";

/** Waits are this short because timers stand still while the computer sleeps, and the deadline does not. */
const TICK = 250;

/** Runs a night to its end. `interrupt` goes straight to the finish; `abandon` gives that up too. */
export async function runNight(night: Night, interrupt: AbortSignal, abandon: AbortSignal): Promise<void> {
  const { journal } = night;
  const { state } = journal;
  const site = new Site(night);

  const talk: Lane = async (signal) => {
    const data = await site.description(signal);
    for (;;) {
      const next = nextAsk(night, Date.now());
      if (next) await ask(night, next, data, signal);
      else await journal.changed(signal, TICK);
    }
  };

  const work: Lane = async (signal) => {
    await site.ready(signal);
    for (;;) {
      const next = running(state) ?? start(night, nextWork(night, Date.now()));
      if (next) {
        const ended = await givingWay(night, next, signal, (signal) => perform(night, site, next, signal));
        if (!ended) await cutShort(night, site, next, signal);
        await site.using(signal, () => prune(night, signal));
      } else await journal.changed(signal, TICK);
    }
  };

  const keepBudget: Lane = async (signal) => {
    while (!state.stop) {
      const stop = interrupt.aborted ? "interrupted" : stopReason(night, Date.now());
      if (stop) journal.record({ type: "finishing", stop });
      else await journal.changed(signal, TICK);
    }
  };

  const searchThenFinish: Lane = async (signal) => {
    if (!state.stop) await runLanes(signal, keepBudget, work, ...(night.coders.length > 0 ? [talk] : []));
    await finish(night, site, signal);
  };
  const pulse = { host: night.host, journal, time: state.budget.time, left: () => timeLeft(state, Date.now()) };
  await runLanes(abandon, searchThenFinish, (signal) => keepAlive(pulse, signal));
}
