import { setTimeout as sleep } from "node:timers/promises";
import { type Coroutine, race } from "../abort.ts";
import type { Machine } from "../validate/runner.ts";
import type { SearchContext } from "./context.ts";
import { Worker } from "./worker.ts";

/** How long a host may be away before its work moves. Work that is far along is waited for longer. */
export const PATIENCE = { least: 10_000, most: 300_000 };

/** A run's hosts. One is lost only while another is there to take its work: the last is waited for. */
export class Pool {
  readonly workers: Worker[];
  /** The attempts that a slot is seeing to. */
  readonly taken = new Set<number>();

  constructor(context: SearchContext) {
    this.workers = context.hosts.map((host) => new Worker(context, host));
  }

  named(name: string | undefined): Worker | undefined {
    return this.workers.find((worker) => worker.host.name === name);
  }

  isLost({ host: { awaySince } }: Worker, patience = PATIENCE.least): boolean {
    if (awaySince === undefined || Date.now() - awaySince < patience) return false;
    return this.workers.some(({ host }) => host.awaySince === undefined);
  }

  /** A coroutine that ends when the worker is lost. */
  losing(worker: Worker, patience = (): number => PATIENCE.least): Coroutine {
    return async (signal) => {
      while (!this.isLost(worker, patience())) await sleep(500, undefined, { signal });
    };
  }

  /** Does something on the preferred host or the first, and again on another whenever that one is lost. */
  async anywhere<T>(
    signal: AbortSignal,
    action: (machine: Machine, signal: AbortSignal) => Promise<T>,
    preferred?: string,
  ): Promise<T> {
    const done: T[] = [];
    while (done.length === 0) {
      const [worker] = [this.named(preferred) ?? [], this.workers].flat().filter((worker) => !this.isLost(worker));
      const act: Coroutine = (signal) =>
        worker.using(signal, async (info) => {
          await worker.catchUp(signal);
          done.push(await action({ host: worker.host, info }, signal));
        });
      await race(signal, act, this.losing(worker));
    }
    return done[0];
  }
}
