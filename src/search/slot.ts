import { type Coroutine, race, TICK } from "../abort.ts";
import { hostSlots } from "../host/slots.ts";
import type { Place } from "../journal/events.ts";
import { type Attempt, isWritten, nextQueued } from "../journal/state.ts";
import { letFinish } from "../validate/due.ts";
import { cutShort, perform, start } from "./attempt.ts";
import type { SearchContext } from "./context.ts";
import { PATIENCE, type Pool } from "./pool.ts";
import { prune, pruneCopies } from "./prune.ts";
import { givesWay, nextWork } from "./schedule.ts";
import type { Worker } from "./worker.ts";

/** Keeps each of a host's slots at work, one attempt after another. */
export async function fillSlots(
  context: SearchContext,
  pool: Pool,
  worker: Worker,
  signal: AbortSignal,
): Promise<void> {
  const { length } = hostSlots(await worker.ready(signal));
  const clearUp = (signal: AbortSignal) => {
    pruneCopies(context.journal.state, context.folder);
    return worker.using(signal, () => prune(context.journal.state, worker.host, worker.jobs, signal));
  };
  await clearUp(signal);
  const serve = async (place: Place, signal: AbortSignal): Promise<void> => {
    for (;;) {
      const attempt = pool.isLost(worker, 0) ? undefined : nextAttempt(context, pool, place, length);
      if (attempt) await seeThrough(context, pool, worker, attempt, signal);
      else await context.journal.changed(signal, TICK);
      // On a host that is away, this is also the wait for its return.
      if (attempt || worker.host.awaySince) await clearUp(signal);
    }
  };
  const slots = Array.from(
    { length },
    (_, slot) => (signal: AbortSignal) => serve({ host: worker.host.name, slot }, signal),
  );
  await race(signal, ...slots);
}

/** The slot's own attempt from before a resume, else one whose host is gone, else a new one. */
function nextAttempt(context: SearchContext, pool: Pool, place: Place, slots: number): Attempt | undefined {
  const { journal } = context;
  const { state } = journal;
  const waiting = state.running.filter(({ id }) => !pool.taken.has(id));
  const own = waiting.find((attempt) => attempt.place.host === place.host && attempt.place.slot % slots === place.slot);
  if (own) return own;
  const stranded = waiting.find((attempt) => {
    const worker = pool.named(attempt.place.host);
    return (!worker || pool.isLost(worker)) && (isWritten(attempt) || !nextQueued(state));
  });
  if (stranded) journal.record({ type: "moved", attempt: stranded.id, place });
  return stranded ?? start(context, nextWork(context, Date.now()), place);
}

/** Runs an attempt until it ends, has to be ended, or loses its host. */
async function seeThrough(
  context: SearchContext,
  pool: Pool,
  worker: Worker,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<void> {
  let ending = false;
  const ender: Coroutine = async (signal) => {
    // A long install that always gave way to a quick chat would never end.
    const stays = () => !attempt.skipped && (worker.installing.has(attempt.id) || !givesWay(context, attempt));
    do {
      while (stays()) await context.journal.changed(signal, 1000);
      const [job] = [...worker.jobs].findLast(([, id]) => id === attempt.id) ?? [];
      if (job && !attempt.skipped) await letFinish(worker.host, job, attempt.startedAt, signal);
    } while (stays());
    ending = true;
  };
  const patience = (): number => {
    const done = (worker.host.awaySince ?? 0) - attempt.startedAt;
    return Math.min(Math.max(PATIENCE.least, done / 2), PATIENCE.most);
  };
  pool.taken.add(attempt.id);
  try {
    await race(signal, (signal) => perform(context, worker, attempt, signal), ender, pool.losing(worker, patience));
    if (ending && !attempt.outcome) await cutShort(context, worker, attempt, signal);
  } finally {
    pool.taken.delete(attempt.id);
  }
}
