import { HostReset } from "../host/host.ts";
import { allowed } from "./installs.ts";
import type { Night } from "./night.ts";

/** The host as set up for this run. Whoever finds it reset has it set up again, once for all who wait. */
export class Site {
  readonly #night: Night;
  #setUp: Promise<void> | undefined;

  constructor(night: Night) {
    this.#night = night;
  }

  ready(signal: AbortSignal): Promise<void> {
    this.#setUp ??= this.#prepare(signal).catch((error) => {
      this.#setUp = undefined;
      if (error instanceof HostReset) return this.ready(signal);
      throw error;
    });
    return this.#setUp;
  }

  /** Does something on the host, and does it again after each reset. */
  async using<T>(signal: AbortSignal, action: () => Promise<T>, onReset?: () => void): Promise<T> {
    for (;;) {
      const setUp = this.ready(signal);
      await setUp;
      try {
        return await action();
      } catch (error) {
        if (!(error instanceof HostReset)) throw error;
        this.#night.progress.notice(`The host was reset (${error.message}). Setting it up again.`);
        if (this.#setUp === setUp) this.#setUp = undefined;
        onReset?.();
      }
    }
  }

  description(signal: AbortSignal): Promise<string> {
    return this.using(signal, () => this.#night.mode.describe(signal));
  }

  async #prepare(signal: AbortSignal): Promise<void> {
    const { journal, mode, host, pricePerHour, install, progress } = this.#night;
    progress.doing(`Setting up the host ${host.name}`);
    const info = await mode.setUp(journal.state, signal);
    // Later scripts count on what earlier ones installed, and so does the refit.
    const ran = journal.state.written.filter((attempt) => attempt.outcome?.status === "scored");
    const installed = new Set(ran.flatMap((attempt) => allowed(install, attempt.install ?? [])));
    for (const requirement of installed) await host.install([requirement], signal);
    journal.record({ type: "host", name: host.name, info, pricePerHour });
    progress.doing("");
  }
}
