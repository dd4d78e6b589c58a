import { Duplex } from "node:stream";
import { unlessAborted } from "../../abort.ts";
import type { Progress } from "../../progress.ts";
import { type Link, LinkDown, type Transport } from "../transport.ts";
import type { E2bHostConfig } from "./config.ts";
import { Lease } from "./lease.ts";
import { relay } from "./relay.ts";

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
