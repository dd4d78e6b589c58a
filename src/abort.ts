// Waits that an AbortSignal ends.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits are this short because timers stand still while the computer sleeps, and the deadline does not. */
export const TICK = 250;

export type Coroutine = (signal: AbortSignal) => Promise<void>;

/** Settles with the promise, unless the signal aborts first. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Runs coroutines side by side until one returns or throws, then aborts the others and waits for them. */
export async function race(outer: AbortSignal, ...coroutines: Coroutine[]): Promise<void> {
  outer.throwIfAborted();
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const abort = (): void => over.abort(outer.reason);
  outer.addEventListener("abort", abort);
  const all = coroutines.map((coroutine) => coroutine(over.signal));
  try {
    await Promise.race(all);
  } finally {
    over.abort();
    await Promise.allSettled(all);
    outer.removeEventListener("abort", abort);
  }
}

/** Runs a coroutine for `ms` at the most, and says whether it came to its end. */
export async function within(ms: number, outer: AbortSignal, coroutine: Coroutine): Promise<boolean> {
  let ended = false;
  const timed: Coroutine = async (signal) => {
    await coroutine(signal);
    ended = true;
  };
  await race(outer, timed, (signal) => sleep(ms, undefined, { signal }));
  return ended;
}
