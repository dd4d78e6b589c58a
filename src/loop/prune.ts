import type { Night } from "./night.ts";
import type { Site } from "./site.ts";

const LOW_DISK = 2 * 2 ** 30;

/** Takes the attempts that lost off a host, once half of the disk that was free at the start is gone. */
export async function prune({ journal: { state } }: Night, site: Site, signal: AbortSignal): Promise<void> {
  const { host } = site;
  const free = await host.diskFree(signal);
  await site.sweep(signal);
  if (free > Math.max(LOW_DISK, (state.hosts.get(host.name)?.info.diskFree ?? 0) / 2)) return;
  const jobs = new Set((await host.list("jobs", signal)).map(({ path }) => path.split("/")[0] ?? ""));
  // Only the best is needed: in verified mode predictions come home at once, and the finish refits from the scripts.
  const kept = new Set([state.best, ...state.running].map((attempt) => attempt?.id));
  const lost = [...jobs].filter((job) => /^\d/.test(job) && !kept.has(Number.parseInt(job, 10)));
  if (lost.length === 0) return;
  await host.remove(
    lost.map((job) => `jobs/${job}`),
    signal,
  );
}
