import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Coroutine, race, TICK } from "../abort.ts";
import { timeLeft } from "../conversation/budget.ts";
import { runFiles } from "../run-folder.ts";
import type { Machine } from "../validate/runner.ts";
import { cutShort } from "./attempt.ts";
import type { SearchContext } from "./context.ts";
import type { Pool } from "./pool.ts";
import { isQueueing } from "./schedule.ts";

/** A late model is worth more than none, so a finish may overrun by this much before it is left to `resume`. */
const OVERRUN = 5 * 60_000;
/** A slow last attempt can raise the finish's estimate above the time left. The blend is cut to end only this late. */
const LATE = { share: 0.1, least: 10_000 };

/** The milliseconds that the finish plans for. */
export function finishAllowance(left: number, estimate: number, budget: number): number {
  return Math.max(left, Math.min(estimate, Math.max(0, left) + Math.max(LATE.least, LATE.share * budget)));
}

export async function finish(context: SearchContext, pool: Pool, signal: AbortSignal): Promise<void> {
  const { journal, folder, mode, progress } = context;
  const { state } = journal;
  await Promise.all(
    state.running.map((attempt) => {
      const worker = pool.named(attempt.place.host);
      return cutShort(context, worker && !pool.isLost(worker) ? worker : undefined, attempt, signal);
    }),
  );
  if (!state.best) {
    return journal.record({ type: "finished", delivery: { sealed: null, blend: null, files: [], warnings: [] } });
  }

  const { standing } = state;
  const whole = !standing?.blend || existsSync(runFiles(folder).modelFacts);
  if (whole && standing?.files.includes("model") && standing.files.every((name) => existsSync(join(folder, name)))) {
    progress.notice("No further attempt got a score, so the results stay as they were.");
    return journal.record({ type: "finished", delivery: standing });
  }

  progress.doing("Finishing");
  const ms = finishAllowance(timeLeft(state, Date.now()), mode.reserve(state), state.budget.time);
  const overrun = 3 * mode.reserve(state) + OVERRUN;
  let left = overrun;
  // A refit that hangs has to reach its own limit, so that the next round can leave it out.
  const onRefit = (limit: number): void => {
    left = 1000 * limit + overrun;
  };
  const finishing: Coroutine = async (signal) => {
    const deliver = (machine: Machine, signal: AbortSignal) => mode.finish(machine, state, ms / 1000, signal, onRefit);
    journal.record({ type: "finished", delivery: await pool.anywhere(signal, deliver, state.best?.place.host) });
  };
  const patience: Coroutine = async (signal) => {
    for (let away = 0; left > 0 && away < overrun; ) {
      await sleep(TICK, undefined, { signal });
      if (isQueueing(context)) continue;
      left -= TICK;
      away = context.hosts.every(({ host }) => host.awaySince) ? away + TICK : 0;
    }
    throw new Unfinished("The host did not complete the finish in time.");
  };
  await race(signal, finishing, patience);
}

/** The world kept the run from its end. Nothing is lost: `resume` goes on from here. */
export class Unfinished extends Error {}
