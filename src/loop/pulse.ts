import { setTimeout as sleep } from "node:timers/promises";
import { HostReset } from "../host/host.ts";
import { timeLeft } from "./budget.ts";
import { within } from "./lanes.ts";
import type { Night } from "./night.ts";
import type { Site } from "./site.ts";

/** Tells the journal and the host's watchdog that the controller lives. The watchdog allows a tenth of the time more. */
export async function keepAlive({ journal, host }: Night, site: Site, signal: AbortSignal): Promise<void> {
  const { state } = journal;
  const grace = Math.min(Math.max(state.budget.time / 10, 15_000), 600_000);
  const period = Math.min(grace / 3, 30_000);
  while (!site.isReady) await journal.changed(signal, 250);
  for (;;) {
    const deadline = Date.now() + Math.max(0, timeLeft(state, Date.now())) + grace;
    await within(period, signal, async (signal) => {
      await host.watch(deadline, signal).catch((error) => {
        // The lane that works on the host sets it up again, and the next pulse finds it ready.
        if (!(error instanceof HostReset)) throw error;
      });
    });
    await sleep(period, undefined, { signal });
    if (Date.now() - state.clock.last >= period) journal.record({ type: "alive" });
  }
}
