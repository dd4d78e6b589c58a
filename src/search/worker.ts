import { unlessAborted } from "../abort.ts";
import { type Host, type HostInfo, HostReset, Preempted } from "../host/host.ts";
import type { PricedHost, SearchContext } from "./context.ts";
import { allowed } from "./installs.ts";
import { leftJobs } from "./prune.ts";

/** A host as set up for this run. Whoever finds it reset has it set up again, once for all who wait. */
export class Worker {
  readonly #context: SearchContext;
  readonly #pricePerHour: number;
  readonly #installed = new Set<string>();
  #setUp: Promise<HostInfo | undefined> | undefined;
  readonly host: Host;
  /** The jobs that are on the host, with their attempts. */
  readonly jobs = new Map<string, number>();
  /** The attempts whose packages are being installed. */
  readonly installing = new Set<number>();

  constructor(context: SearchContext, { host, pricePerHour }: PricedHost) {
    this.#context = context;
    this.#pricePerHour = pricePerHour;
    this.host = host;
    host.onQueued = (job, reason) => {
      const attempt = this.jobs.get(job);
      if (attempt) context.journal.record({ type: "queued", attempt, reason });
    };
  }

  async ready(signal: AbortSignal): Promise<HostInfo> {
    for (;;) {
      signal.throwIfAborted();
      // The one who began a set-up may give up, and then the next who waits begins it again.
      this.#setUp ??= this.#prepare(signal).catch((error) => {
        this.#setUp = undefined;
        if (error instanceof HostReset || signal.aborted) return undefined;
        throw error;
      });
      const info = await unlessAborted(this.#setUp, signal);
      if (info) return info;
    }
  }

  /** Does something on the host, and does it again after each reset. */
  async using<T>(
    signal: AbortSignal,
    action: (info: HostInfo) => Promise<T>,
    onReset?: (reset: HostReset) => void,
  ): Promise<T> {
    for (;;) {
      const info = await this.ready(signal);
      const setUp = this.#setUp;
      try {
        return await action(info);
      } catch (error) {
        if (!(error instanceof HostReset)) throw error;
        const { progress } = this.#context;
        const of = this.host.name;
        if (error instanceof Preempted)
          progress.notice(`${error.message}. It is submitted again.`, { kind: "preempted", of });
        else {
          // Another slot may have had it set up again already.
          const concern = this.#setUp === setUp ? ({ kind: "host-reset", of } as const) : undefined;
          progress.notice(`The host was reset (${error.message}). Setting it up again.`, concern);
          if (this.#setUp === setUp) this.#setUp = undefined;
        }
        onReset?.(error);
      }
    }
  }

  /** Later scripts count on what earlier ones installed, on whichever host, and so does the refit. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const { journal, install } = this.#context;
    const ran = journal.state.attempts.filter(
      ({ outcome, install }) => install?.length && outcome?.status === "scored",
    );
    for (const requirement of ran.flatMap((attempt) => allowed(install, attempt.install ?? []))) {
      if (this.#installed.has(requirement)) continue;
      await this.host.install([requirement], signal);
      this.#installed.add(requirement);
    }
  }

  async #prepare(signal: AbortSignal): Promise<HostInfo> {
    const { journal, mode, progress } = this.#context;
    const { host } = this;
    // A pool starts without the hosts that did not answer, which join it when they do.
    if (this.#context.hosts.length > 1) await host.connect(signal, true);
    progress.doing(`Setting up the host ${host.name}`);
    const info = await mode.setUp(host, journal.state, signal);
    for (const [job, attempt] of await leftJobs(host, signal)) this.jobs.set(job, attempt);
    this.#installed.clear();
    await this.catchUp(signal);
    journal.record({ type: "host", name: host.name, info, pricePerHour: this.#pricePerHour });
    progress.doing("");
    return info;
  }
}
