import { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../abort.ts";
import type { Progress } from "../../progress.ts";
import { AgentHost } from "../agent-host.ts";
import type { E2bHostConfig } from "../config.ts";
import type { StopResult } from "../host.ts";
import type { Session } from "../session.ts";
import { type Link, LinkDown, type Transport } from "../transport.ts";
import { Lease, linkDown } from "./lease.ts";
import { relay } from "./relay.ts";

const TRIES = 3;
const ANSWER_MS = 10_000;

/** A host that exists for one run. Its timeout stands in for the watchdog, and its end for the `stop:` command. */
export class E2bHost extends AgentHost {
  readonly #session: Session;
  readonly #progress: Progress;

  constructor(
    private lease: Lease,
    ...[name, session, options]: ConstructorParameters<typeof AgentHost>
  ) {
    super(name, session, options);
    this.#session = session;
    this.#progress = options.progress;
  }

  override watch() {
    return this.lease.hold();
  }

  override async stop(signal: AbortSignal): Promise<StopResult> {
    await super.close();
    for (let tries = 1; ; tries++) {
      const text = await this.end(true);
      if (!text) return { kind: "stopped" };
      if (tries === TRIES || signal.aborted) return { kind: "unknown", text };
      await sleep(500 * tries);
    }
  }

  /** Ends the sandbox too, unless that would end a job that a resumed run could adopt. */
  override async close() {
    const asked = this.#session.current?.call<boolean>("busy", {}, AbortSignal.timeout(ANSWER_MS));
    const busy = (await asked?.catch(() => {}))?.result;
    await super.close();
    if (busy) {
      this.lease.leave();
      this.#progress.notice(`A job still runs on ${this.name}. ${this.lease.fate}, unless the run is resumed.`);
    } else if (this.lease.used) {
      const known = this.lease.id;
      const text = await this.end(false);
      if (text && known) this.#progress.notice(text);
    }
  }

  /** Gives a warning where it failed. */
  private async end(forGood: boolean): Promise<string | undefined> {
    try {
      await this.lease.end(forGood);
      return undefined;
    } catch (error) {
      return `${linkDown(error).message} The sandbox of ${this.name} may still be billing: ${this.lease.fate}.`;
    }
  }
}

/** Loads the SDK, and finds or makes the run's sandbox, at the first connection. */
export function e2bTransport(
  config: E2bHostConfig,
  { run, progress }: { run: string; progress: Progress },
): Transport & { lease: Lease } {
  const lease = new Lease(config, run, progress);

  const connect = async (signal: AbortSignal): Promise<Link> => {
    const sandbox = await unlessAborted(lease.sandbox(), signal);
    const closing = new AbortController();
    const start = (words: string[]) => relay(sandbox, config.python, words, closing.signal);
    return {
      run: (argv) => start(["run", ...argv]),
      async dial(port) {
        const { stdin, stdout, stderr, ready, ended, cut } = await start(["dial", String(port)]);
        stderr.resume();
        if (!(await Promise.race([ready, ended.then(() => false)]))) throw new LinkDown(`Nothing answers on ${port}.`);
        return Duplex.from({ readable: stdout, writable: stdin }).on("error", cut).on("close", cut);
      },
      close: () => closing.abort(),
    };
  };
  return Object.assign(connect, { lease });
}
