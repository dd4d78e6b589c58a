import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../host/host.ts";
import { jobName, type RunState } from "../journal/state.ts";
import { runFiles } from "../run-folder.ts";
import { jobPaths } from "../validate/runner.ts";

const REMOVE_WITHIN = 60_000;

/**
 * In script mode the best attempt's job is the model, and the data is shared with other runs. A verified run refits
 * from what has come home, and its data was made for it alone.
 */
function onHost({ task, best }: RunState) {
  return task.mode === "script" ? { model: best, workspace: ["."] } : { workspace: ["data", "."] };
}

/** The attempts' jobs that an earlier controller left on a host, with their attempts. */
export async function leftJobs(host: Host, signal: AbortSignal): Promise<Map<string, number>> {
  const jobs = (await host.list("jobs", signal)).map(({ path }) => path.split("/")[0]);
  return new Map(jobs.filter((job) => /^\d/.test(job)).map((job) => [job, Number.parseInt(job, 10)]));
}

/** Takes off a host, and out of `jobs`, those that no later step can use. One that still runs is ended by that. */
export async function prune(state: RunState, host: Host, jobs: Map<string, number>, signal: AbortSignal) {
  const { model } = onHost(state);
  const running = state.running.filter(({ place }) => place.host === host.name).map(({ id }) => id);
  // The model's job is known by its name, since a pod comes back under a new address.
  const spent = [...jobs].flatMap(([job, id]) =>
    running.includes(id) || (model && job === jobName(model)) ? [] : job,
  );
  await host.remove(jobPaths(spent), signal);
  for (const job of spent) jobs.delete(job);
}

/** Deletes what came home of former bests. A running attempt's copy stays, since it is about to be the best. */
export function pruneCopies({ running, best }: RunState, folder: string): void {
  const copies = runFiles(folder).best;
  const needed = [running, best ?? []].flat().map(({ id }) => id);
  for (const job of existsSync(copies) ? readdirSync(copies) : []) {
    if (/^\d/.test(job) && !needed.includes(Number.parseInt(job, 10))) rmSync(join(copies, job), { recursive: true });
  }
}

/**
 * Deletes a finished run's workspace, unless it holds files of the model that did not come home. A host that is away
 * or stopped keeps it.
 */
export async function removeWorkspace(state: RunState, folder: string, host: Host): Promise<void> {
  if (!state.delivery || host.awaySince || state.released.has(host.name) || !state.hosts.has(host.name)) return;
  const signal = AbortSignal.timeout(REMOVE_WITHIN);
  const { model, workspace } = onHost(state);
  try {
    const saved = model ? await host.list(`jobs/${jobName(model)}`, signal) : [];
    if (saved.some(({ path }) => !existsSync(join(runFiles(folder).model, path)))) return;
    await host.remove(workspace, signal);
  } catch {
    // The results are home, so nothing here may fail the run or keep a paid host from being stopped.
  }
}
