import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits are this short because timers stand still while the computer sleeps, and the deadline does not. */
export const TICK = 250;

export type Lane = (signal: AbortSignal) => Promise<void>;

/** Runs lanes side by side until one returns or throws, then aborts the others and waits for them. */
export async function runLanes(outer: AbortSignal, ...lanes: Lane[]): Promise<void> {
  outer.throwIfAborted();
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const abort = (): void => over.abort(outer.reason);
  outer.addEventListener("abort", abort);
  const all = lanes.map((lane) => lane(over.signal));
  try {
    await Promise.race(all);
  } finally {
    over.abort();
    await Promise.allSettled(all);
    outer.removeEventListener("abort", abort);
  }
}

/** Runs a lane for `ms` at the most, and says whether it came to its end. */
export async function within(ms: number, outer: AbortSignal, lane: Lane): Promise<boolean> {
  let ended = false;
  const timed: Lane = async (signal) => {
    await lane(signal);
    ended = true;
  };
  await runLanes(outer, timed, (signal) => sleep(ms, undefined, { signal }));
  return ended;
}
