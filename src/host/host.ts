import { randomUUID } from "node:crypto";

/** The share of a host that one attempt has. `gpus` are places in the host's list. */
export interface Slot {
  cores: number;
  memory: number;
  gpus: number[];
}

export interface HostInfo {
  cores: number;
  /** Bytes, as are all sizes here. */
  memory: number;
  diskFree: number;
  gpus: { name: string; memory: number }[];
  python: string;
  /** Installed distributions by normalised name, with their versions. */
  packages: Record<string, string>;
  /** For each installed package that can have a CUDA build, whether it can really use the GPU here. */
  cuda?: Record<string, boolean>;
  /** One for each attempt that can run at a time. Without it, one attempt has the whole host. */
  slots?: Slot[];
  warnings: string[];
}

/** A Python program that runs detached in the workspace's `jobs/<id>/`, where `data/` shows the run's data. */
export interface Job {
  id: string;
  /** Text files to write into the job's folder first, by relative name. */
  files: Record<string, string>;
  /** The file to run as `__main__`, from the job's folder, and its arguments. */
  argv: string[];
  seconds: number;
  /** Up to 4 KB for its standard input, which is in no file of the workspace and in no other job's memory. */
  stdin?: string;
  /** Modules to have imported already: the job is then forked from a warm interpreter that imported them once. */
  preload?: string[];
  /** Limits its threads, and the GPUs that it sees. */
  slot?: Slot;
}

/** The most GPU memory that a job held, and the share of its time, from 0 to 1, that its GPUs were at work. */
export interface GpuUse {
  memory: number;
  busy: number;
}

export interface JobEnd {
  /** `memory`: killed for want of it. `disk`: it wrote too much, all of which is deleted. `cancelled`: by `Host.cancel`. */
  kind: "exited" | "timeout" | "memory" | "disk" | "cancelled";
  /** The exit code, or minus the signal's number. */
  code: number;
  seconds: number;
  peakMemory: number;
  gpu?: GpuUse;
  /** What a job of the kind `disk` had written. */
  written?: { bytes: number; files: number };
}

export interface HostFile {
  /** Relative to the folder that was listed. */
  path: string;
  size: number;
}

/** What later calls of `prepare`, `start` and `useData` will be given. */
export interface Warming {
  requirements: string[];
  preload: string[];
  data: string;
}

/** What a host says of its bill. */
export interface Billing {
  /** Who rents it out, where that shows, and the command that stops a machine of theirs. */
  provider: { name: string; stop: string } | null;
  /** Its `stop:` as it will be run. `fault` is why it cannot work; `doubt` is a provider's refusal to look the host up. */
  stop?: { command: string; fault: string | null; doubt: string | null };
}

export type StopResult = { kind: "stopped" } | { kind: "unknown"; text: string };

/** The host rebooted under a job, or came back without the workspace: set it up again and rerun. */
export class HostReset extends Error {}

/** A scheduler took the job's machine away, which the job cannot have caused. */
export class Preempted extends HostReset {}

/**
 * One run's workspace on one machine; paths are relative to it. After the first `connect`, a call waits out a
 * dropped link until its signal aborts, and any call may throw HostReset.
 */
export interface Host {
  readonly name: string;
  /** While calls are waiting for the host to come back: since when, in milliseconds since the epoch. */
  readonly awaySince?: number;
  /** The jobs that wait in a scheduler's queue now, by id, each with what it waits for. */
  readonly queued?: ReadonlyMap<string, string>;
  /** Is told what a job waits for in that queue, and null once it no longer does. */
  onQueued?: (id: string, reason: string | null) => void;
  /** Makes the cheap checks. Throws a UserFault, unless `patient`, when it waits for an unreachable host. */
  connect(signal: AbortSignal, patient?: boolean): Promise<void>;
  /** Creates the workspace and an environment with these requirements. Quick when all is there already. */
  prepare(requirements: string[], signal: AbortSignal): Promise<HostInfo>;
  /** May begin the imports of coming jobs before `prepare`, where nothing has to be installed for them. */
  warm?(warming: Warming, signal: AbortSignal): Promise<void>;
  /** Installs plain requirements into nightfit's own environment. A network fault is waited out, not reported. */
  install(requirements: string[], signal: AbortSignal): Promise<{ ok: boolean; output: string }>;
  /** Makes a file or folder the jobs' `data/`. A local one is sent, but only the files that changed. */
  useData(data: { local: string } | { remote: string }, signal: AbortSignal): Promise<void>;
  /** Copies a local file or folder to `path`. */
  put(local: string, path: string, signal: AbortSignal): Promise<void>;
  /** Does nothing where a job with this id was started before, so a resumed run adopts it. */
  start(job: Job, signal: AbortSignal): Promise<void>;
  /**
   * Gives the job's output (stdout and stderr as one) from a byte offset, each byte once, and then its end.
   * A job that is lost or unknown is a HostReset, and its id can then be started again.
   */
  follow(id: string, offset: number, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<JobEnd>;
  /** Returns once all that the job started is gone. */
  cancel(id: string, signal: AbortSignal): Promise<void>;
  /** The regular files under a folder, links not followed. Empty where there is no such folder. */
  list(folder: string, signal: AbortSignal): Promise<HostFile[]>;
  /** A regular file's bytes, or null where there is none. Throws a RangeError past `maxBytes`. */
  read(path: string, maxBytes: number, signal: AbortSignal): Promise<Buffer | null>;
  /** Copies listed files of `folder` under the local folder, never outside it and never more than the listed size. */
  fetch(folder: string, files: HostFile[], local: string, signal: AbortSignal): Promise<void>;
  /** Removing `jobs/<id>` also cancels that job and frees its id. `data` is the uploaded copy, and `.` the workspace. */
  remove(paths: string[], signal: AbortSignal): Promise<void>;
  diskFree(signal: AbortSignal): Promise<number>;
  /** Checks the `stop:` command without stopping anything. */
  billing?(signal: AbortSignal): Promise<Billing>;
  /** Has the host run its `stop:` command if this is not called again by `deadline`. Infinity disarms it. */
  watch(deadline: number, signal: AbortSignal): Promise<void>;
  /** Runs the `stop:` command and checks its effect. Null where the host has none. */
  stop(signal: AbortSignal): Promise<StopResult | null>;
  /** Runs a server from an environment of its own and makes its port reachable here. `{port}` in argv is filled in. */
  serve(
    server: { name: string; requirements: string[]; argv: string[]; env: Record<string, string> },
    signal: AbortSignal,
  ): Promise<{ port: number }>;
  /** Copies what a server has stored to `servers/<name>` in the workspace, from where it can be fetched. */
  snapshot(server: string, signal: AbortSignal): Promise<void>;
  /** Ends the warm interpreter, the servers and the connection. Running jobs go on, but a scheduler's are cancelled. */
  close(): Promise<void>;
}

/** Runs a short program of nightfit's own on the host, and leaves nothing of it there. */
export async function runToEnd(
  host: Host,
  script: string,
  args: string[],
  signal: AbortSignal,
): Promise<{ code: number; output: string }> {
  const id = `utility-${randomUUID()}`;
  await host.start({ id, files: { "utility.py": script }, argv: ["utility.py", ...args], seconds: 120 }, signal);
  const chunks: Buffer[] = [];
  const { code } = await host.follow(id, 0, (chunk) => chunks.push(chunk), signal);
  await host.remove([`jobs/${id}`], signal);
  return { code, output: Buffer.concat(chunks).toString() };
}

const MOST_FILES = 2000;
export const MOST_BYTES = 2 * 2 ** 30;
export const CAP = "2,000 files and 2 GiB";

/** The files that may be fetched at one time, the smallest first. */
export function withinCap(files: HostFile[]): HostFile[] {
  let total = 0;
  return files
    .toSorted((a, b) => a.size - b.size)
    .slice(0, MOST_FILES)
    .filter(({ size }) => {
      total += size;
      return total <= MOST_BYTES;
    });
}
