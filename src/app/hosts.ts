import type { Config } from "../config/config.ts";
import { hostConfig } from "../config/lookup.ts";
import { Unreachable, UserFault } from "../faults.ts";
import { createHost, type HostOptions } from "../host/create.ts";
import type { Billing, Host } from "../host/host.ts";
import { hostLabel, type Wiring } from "../journal/events.ts";
import { LEFT_OUT, type Progress } from "../progress.ts";
import type { PricedHost } from "../search/context.ts";

export interface WiredHost extends PricedHost {
  /** It has a `stop:` command, or ends with the run. */
  stops: boolean;
  /** The config gives it no `pricePerHour`. */
  unpriced?: boolean;
  /** Who rents it out, once the host has been checked. */
  provider?: Billing["provider"];
}

export function createHosts(wiring: Pick<Wiring, "hosts">, config: Config, options: HostOptions): WiredHost[] {
  return wiring.hosts.map((name, index) => {
    const settings = hostConfig(config, name);
    // Hosts of one pool may share a disk.
    const run = index === 0 ? options.run : `${options.run}-${name.replace(/\W+/g, "-").slice(0, 40)}`;
    const host = createHost(hostLabel(name), settings, { ...options, run });
    const stops = settings.kind === "e2b" || settings.stop !== undefined;
    return { host, pricePerHour: settings.pricePerHour ?? 0, unpriced: settings.pricePerHour === undefined, stops };
  });
}

/** Makes the hosts' cheap checks. One that does not answer is waited for where another one does. */
export async function checkHosts(
  { hosts, progress }: { hosts: WiredHost[]; progress: Progress },
  connect: (host: Host) => Promise<void>,
  spend?: number,
): Promise<void> {
  const { signal } = new AbortController();
  const requirePrice = ({ host, stops, provider, unpriced }: WiredHost): void => {
    if (spend === undefined || !unpriced || !(stops || provider)) return;
    throw new UserFault(
      `--spend cannot count the hours of ${host.name}, a rented host with no \`pricePerHour\`.\n` +
        "Set that under the host in config.yaml; `nightfit init` asks for it.",
    );
  };
  const checkBill = async (wired: WiredHost): Promise<void> => {
    await checkStop(wired, progress, signal);
    requirePrice(wired);
  };
  hosts.forEach(requirePrice);
  const results = await Promise.allSettled(hosts.map((wired) => connect(wired.host).then(() => checkBill(wired))));
  const covered = results.some(({ status }) => status === "fulfilled");
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") continue;
    if (!(covered && result.reason instanceof Unreachable)) throw result.reason;
    progress.notice(result.reason.message, { kind: "host-away", of: hosts[index].host.name });
    // Should it join the pool later, the night is under way and can only be told.
    hosts[index].host
      .connect(signal, true)
      .then(() => checkBill(hosts[index]))
      .catch((error) => error instanceof UserFault && progress.notice(error.message, LEFT_OUT));
  }
}

/** Refuses a `stop:` that cannot work, and tells of a rented host that has none. */
export async function checkStop(wired: WiredHost, progress: Progress, signal: AbortSignal): Promise<Billing["stop"]> {
  const { name } = wired.host;
  const { provider, stop } = (await wired.host.billing?.(signal)) ?? {};
  wired.provider = provider;
  if (stop?.fault) {
    const usual = provider && provider.stop !== stop.command ? ` On ${provider.name} it is: ${provider.stop}` : "";
    throw new UserFault(
      `The \`stop\` command of ${name} would not end its bill: ${stop.fault}.\nMend it in config.yaml, or remove it.${usual}`,
    );
  }
  if (provider && !wired.stops) {
    progress.notice(
      `${name} is rented from ${provider.name} and has no \`stop\`, so it will go on billing after the run.\n` +
        `Give the host \`stop: ${provider.stop}\` in config.yaml; \`nightfit init\` offers that.`,
    );
  }
  return stop;
}

/** The last word on each rented host that nothing stops. */
export function stillBilling(hosts: WiredHost[]): string[] {
  return hosts.flatMap(({ host, stops, provider }) =>
    provider && !stops ? `${host.name} goes on billing until you stop it at ${provider.name}.` : [],
  );
}

export async function closeHosts({ hosts }: { hosts: PricedHost[] }): Promise<void> {
  await Promise.allSettled(hosts.map(({ host }) => host.close()));
}
