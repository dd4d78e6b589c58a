import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../abort.ts";
import { type Host, HostReset } from "../host/host.ts";

interface Heartbeat {
  host: Host;
  journal: { state: { clock: { last: number } }; record(event: { type: "alive" }): void };
  /** The whole time budget, and what is left of it now. */
  time: number;
  left(): number;
}

/** Tells the journal and the host's watchdog that the controller lives. The watchdog allows a tenth of the time more. */
export async function keepAlive({ host, journal, time, left }: Heartbeat, signal: AbortSignal): Promise<void> {
  const grace = Math.min(Math.max(time / 10, 15_000), 600_000);
  const period = Math.min(grace / 3, 30_000);
  for (;;) {
    const deadline = Date.now() + Math.max(0, left()) + grace;
    await within(period, signal, (signal) => host.watch(deadline, signal)).catch((error) => {
      // Whoever works on the host sets it up again, and the next heartbeat finds it ready.
      if (!(error instanceof HostReset)) throw error;
    });
    await sleep(period, undefined, { signal });
    if (Date.now() - journal.state.clock.last >= period) journal.record({ type: "alive" });
  }
}
