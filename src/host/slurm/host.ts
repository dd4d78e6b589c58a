import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { AgentHost, folderName } from "../agent-host.ts";
import { type Host, type HostInfo, HostReset, type Job, type JobEnd } from "../host.ts";

const PROBE = { id: "probe", files: {}, argv: [], seconds: 300, probe: true };
const WITHDRAW_WITHIN = 20_000;
/** A wait in the queue that is this long stays on the screen and in the log. */
const LONG_WAIT = 60_000;

/** A cluster. The agent runs on its login node, and hands jobs to Slurm. */
export class SlurmHost extends AgentHost {
  /** The jobs that this controller started or adopted, and has not seen end. */
  readonly #open = new Set<string>();
  readonly queued = new Map<string, string>();
  onQueued?: Host["onQueued"];

  /** Each slot is a job of its own, so it has all that the probe found in one. */
  protected override async describe(requirements: string[], signal: AbortSignal): Promise<HostInfo> {
    for (;;) {
      const info = await this.ask<HostInfo | null>("prepare", { requirements }, signal);
      if (info) {
        const slot = { cores: info.cores, memory: info.memory, gpus: [...info.gpus.keys()] };
        return { ...info, slots: Array.from({ length: this.options.slots ?? 1 }, () => slot) };
      }
      this.options.progress.doing(`Looking at a compute node of ${this.name}`);
      await this.start(PROBE, signal);
      const { kind } = await this.follow(PROBE.id, 0, () => {}, signal);
      if (kind !== "exited") await this.remove([`jobs/${PROBE.id}`], signal);
      if (kind === "timeout" || kind === "memory") {
        const key = kind === "timeout" ? "time" : kind;
        throw new UserFault(`Even an empty job runs out of ${key} on ${this.name}. Raise the host's \`${key}\`.`);
      }
    }
  }

  override async start(job: Job, signal: AbortSignal) {
    this.#open.add(folderName(job.id));
    try {
      for (let pause = 1000; ; pause = Math.min(2 * pause, 60_000)) {
        const refusal = await this.submit(job, signal);
        if (!refusal) return;
        this.#show(job.id, `not taken yet (${refusal})`);
        await sleep(pause, undefined, { signal });
      }
    } finally {
      this.#show(job.id, null);
    }
  }

  override async follow(id: string, offset: number, onOutput: (chunk: Buffer) => void, signal: AbortSignal) {
    this.#open.add(folderName(id));
    const { bySlurm, ...end }: JobEnd & { bySlurm?: boolean } = await this.#leaveQueue(id, signal)
      .then(() => super.follow(id, offset, onOutput, signal))
      .catch((error) => {
        if (error instanceof HostReset) this.#open.delete(id);
        throw error;
      });
    this.#open.delete(id);
    if (bySlurm && end.kind === "timeout") {
      this.options.progress.notice(
        `Slurm ended a job on ${this.name} at its own time limit. Check the host's \`time\` and the partition's limit.`,
        { kind: "left-out", of: this.name },
      );
    }
    return end;
  }

  override async remove(paths: string[], signal: AbortSignal) {
    await super.remove(paths, signal);
    for (const id of this.#open) if (paths.includes(`jobs/${id}`)) this.#open.delete(id);
  }

  /** Nothing is left to wait in the queue, or to use up an allocation, for a controller that has gone. */
  override async close() {
    const ids = [...this.#open];
    this.#open.clear();
    const signal = AbortSignal.timeout(WITHDRAW_WITHIN);
    const results = await Promise.allSettled(ids.map((id) => this.ask("withdraw", { id }, signal)));
    if (signal.aborted && results.some(({ status }) => status === "rejected")) {
      this.options.progress.notice(
        `Jobs named nightfit-… may be left on ${this.name}. \`nightfit resume\` adopts them, and scancel ends them.`,
      );
    }
    await super.close();
  }

  async #leaveQueue(id: string, signal: AbortSignal): Promise<void> {
    const since = Date.now();
    let known: string | null = null;
    try {
      do {
        known = await this.ask<string | null>("queued", { id, known }, signal);
        if (known) this.#show(id, known);
      } while (known);
      if (this.queued.has(id) && Date.now() - since >= LONG_WAIT) {
        this.options.progress.notice(`A job waited ${prettyMs(Date.now() - since)} in the queue of ${this.name}.`);
      }
    } finally {
      this.#show(id, null);
    }
  }

  #show(id: string, news: string | null): void {
    if (news === (this.queued.get(id) ?? null)) return;
    if (news) this.queued.set(id, news);
    else this.queued.delete(id);
    this.onQueued?.(id, news);
    const [first, ...others] = this.queued.values();
    const more = others.length > 0 ? `, and ${counted(others.length, "other")}` : "";
    this.options.progress.doing(first ? `Queued on ${this.name}: ${first}${more}` : "");
  }
}
