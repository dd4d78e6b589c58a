import { setTimeout as sleep } from "node:timers/promises";
import type { Machine } from "../modes/mode.ts";
import { type Lane, runLanes } from "./lanes.ts";
import type { Night } from "./night.ts";
import { Site } from "./site.ts";

/** How long a host may be away before its work moves. Work that is far along is waited for longer. */
export const PATIENCE = { least: 10_000, most: 300_000 };

/** A run's hosts. One is lost only while another is there to take its work: the last is waited for. */
export class Pool {
  readonly sites: Site[];
  /** The attempts that a slot is seeing to. */
  readonly taken = new Set<number>();

  constructor(night: Night) {
    this.sites = night.hosts.map((host) => new Site(night, host));
  }

  named(name: string | undefined): Site | undefined {
    return this.sites.find((site) => site.host.name === name);
  }

  isLost({ host: { awaySince } }: Site, patience = PATIENCE.least): boolean {
    if (awaySince === undefined || Date.now() - awaySince < patience) return false;
    return this.sites.some(({ host }) => host.awaySince === undefined);
  }

  /** A lane that ends when the site is lost. */
  losing(site: Site, patience = (): number => PATIENCE.least): Lane {
    return async (signal) => {
      while (!this.isLost(site, patience())) await sleep(500, undefined, { signal });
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
      const [site] = [this.named(preferred) ?? [], this.sites].flat().filter((site) => !this.isLost(site));
      const act: Lane = (signal) =>
        site.using(signal, async (info) => {
          await site.catchUp(signal);
          done.push(await action({ host: site.host, info }, signal));
        });
      await runLanes(signal, act, this.losing(site));
    }
    return done[0];
  }
}
