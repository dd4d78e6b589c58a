import type { Host, HostInfo, Job, JobEnd } from "../host/host.ts";
import type { Delivery, Outcome, Work } from "../journal/events.ts";
import type { Attempt, RunState } from "../journal/state.ts";

export interface JobResult {
  end: JobEnd;
  /** The head and tail of its output, up to 1 MB of each, without control sequences or secrets. */
  output: string;
}

/** A host that is set up. */
export interface Machine {
  host: Host;
  info: HostInfo;
}

/** What an attempt is run with. `info` is the host as its slot sees it. */
export interface AttemptContext extends Machine {
  /** The start of its jobs' ids: the same after a resume, and new for a rerun. */
  name: string;
  /** What is left of its time limit when it starts. */
  seconds: number;
  signal: AbortSignal;
  /** Starts the job or adopts it, shows and keeps its output, and cancels it if the signal aborts. */
  execute(job: Job): Promise<JobResult>;
}

/** A way to score: all that differs between script mode and verified mode. Any call may throw HostReset. */
export interface Mode {
  /** Prepares a host and puts the data there. Called again after a resume or a reset of the host. */
  setUp(host: Host, state: RunState, signal: AbortSignal): Promise<HostInfo>;
  /** The data and the task as the model is told them, in Markdown. */
  describe(host: Host, signal: AbortSignal): Promise<string>;
  /** Runs and scores an attempt, perhaps beside others. A resume calls it again, so it must do the same again. */
  run(attempt: Attempt, state: RunState, context: AttemptContext): Promise<Outcome>;
  /** Work that needs no chat and should fit in `seconds`. A pure function of its arguments. */
  spare(state: RunState, seconds: number): Work | undefined;
  /** The milliseconds to keep back for the finish. */
  reserve(state: RunState): number;
  /** Writes the results into the run's folder, in about `seconds`. A resume may call it again. */
  finish(machine: Machine, state: RunState, seconds: number, signal: AbortSignal): Promise<Delivery>;
}
