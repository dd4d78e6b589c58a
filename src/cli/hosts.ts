import { Unreachable } from "../faults.ts";
import { createHost, type HostOptions } from "../host/create.ts";
import type { Host } from "../host/host.ts";
import { hostLabel, type Wiring } from "../journal/events.ts";
import type { PricedHost } from "../loop/night.ts";
import type { Progress } from "../progress.ts";
import type { Config } from "./config.ts";
import { hostConfig } from "./parts.ts";

export interface WiredHost extends PricedHost {
  /** It has a `stop:` command, or ends with the run. */
  stops: boolean;
}

export function createHosts(wiring: Pick<Wiring, "hosts">, config: Config, options: HostOptions): WiredHost[] {
  return wiring.hosts.map((name, index) => {
    const settings = hostConfig(config, name);
    // Hosts of one pool may share a disk.
    const run = index === 0 ? options.run : `${options.run}-${name.replace(/\W+/g, "-").slice(0, 40)}`;
    const host = createHost(hostLabel(name), settings, { ...options, run });
    return {
      host,
      pricePerHour: settings.pricePerHour ?? 0,
      stops: settings.kind === "e2b" || settings.stop !== undefined,
    };
  });
}

/** Makes the hosts' cheap checks. One that does not answer is waited for where another one does. */
export async function checkHosts(
  { hosts, progress }: { hosts: PricedHost[]; progress: Progress },
  connect: (host: Host) => Promise<void>,
): Promise<void> {
  const results = await Promise.allSettled(hosts.map(({ host }) => connect(host)));
  const covered = results.some(({ status }) => status === "fulfilled");
  for (const result of results) {
    if (result.status === "fulfilled") continue;
    if (!(covered && result.reason instanceof Unreachable)) throw result.reason;
    progress.notice(result.reason.message);
  }
}

export async function closeHosts({ hosts }: { hosts: PricedHost[] }): Promise<void> {
  await Promise.allSettled(hosts.map(({ host }) => host.close()));
}
