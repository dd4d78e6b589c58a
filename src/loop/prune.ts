import type { Night } from "./night.ts";

const LOW_DISK = 2 * 2 ** 30;

/** Takes the attempts that lost off the host, once half of the disk that was free at the start is gone. */
export async function prune({ host, mode, journal: { state } }: Night, signal: AbortSignal): Promise<void> {
  if ((await host.diskFree(signal)) > Math.max(LOW_DISK, (state.host?.diskFree ?? 0) / 2)) return;
  const kept = new Set([state.best?.id, ...mode.keep(state)]);
  const jobs = new Set((await host.list("jobs", signal)).map(({ path }) => path.split("/")[0] ?? ""));
  const lost = [...jobs].filter((job) => /^\d/.test(job) && !kept.has(Number.parseInt(job, 10)));
  if (lost.length === 0) return;
  await host.remove(
    lost.map((job) => `jobs/${job}`),
    signal,
  );
}
