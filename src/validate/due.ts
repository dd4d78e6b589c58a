import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../abort.ts";
import { type Host, HostReset } from "../host/host.ts";
import { readWithin } from "./runner.ts";

/** An attempt is nearly done when it has this share of its time so far to go, within these milliseconds. */
const NEARLY = { share: 0.5, least: 1500, most: 15_000 };
/** Room for an estimate that was short, and for scoring. */
const LATE = 4 / 3;
const ASK_WITHIN = 1000;

/** How long to wait for an attempt that has `left` milliseconds to go after `ran`, before it gives way. */
export function graceFor(ran: number, left: number): number {
  const nearly = Math.min(Math.max(NEARLY.least, NEARLY.share * ran), NEARLY.most);
  // One that was due before it began has a host whose clock is off.
  return left <= nearly && left > -ran ? LATE * nearly : 0;
}

/** Gives a nearly done attempt the time to end. The caller aborts the wait once it has. */
export async function letFinish(host: Host, job: string, startedAt: number, signal: AbortSignal): Promise<void> {
  let due = Number.NaN;
  await within(ASK_WITHIN, signal, async (signal) => {
    try {
      due = 1000 * Number.parseFloat(String(await readWithin(host, `jobs/${job}/due.txt`, 100, signal)));
    } catch (error) {
      if (!(error instanceof HostReset)) throw error;
    }
  });
  const now = Date.now();
  await sleep(graceFor(now - startedAt, due - now), undefined, { signal });
}
