import type { Chats } from "../conversation/exchange.ts";
import type { Prompts } from "../conversation/prompts.ts";
import type { Host, HostInfo } from "../host/host.ts";
import type { Delivery, Proposal, Sight } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import type { Look, RunState } from "../journal/state.ts";
import type { Progress } from "../progress.ts";
import type { Redact } from "../secrets.ts";
import type { Machine, RunAttempt } from "../validate/runner.ts";
import type { InstallPolicy } from "./installs.ts";

/** A way to score: all that differs between script mode and verified mode. Any call may throw HostReset. */
export interface Mode {
  /** What the person should know before the run starts. */
  warnings: string[];
  /** Prepares a host and puts the data there. Called again after a resume or a reset of the host. */
  setUp(host: Host, state: RunState, signal: AbortSignal): Promise<HostInfo>;
  /** The data and the task as the model is told them, in Markdown. */
  describe(host: Host, signal: AbortSignal): Promise<string>;
  /** Runs and scores an attempt, perhaps beside others. A resume calls it again, so it must do the same again. */
  run: RunAttempt;
  /** Runs a script that only inspects and prints. A resume calls it again. */
  look?(look: Look, state: RunState, machine: Machine, signal: AbortSignal): Promise<Sight>;
  /** Work that needs no chat and should fit in `seconds`. A pure function of its arguments. */
  builtinWork(state: RunState, seconds: number): Proposal | undefined;
  /** The milliseconds to keep back for the finish. */
  reserve(state: RunState): number;
  /**
   * Writes the results into the run's folder, in about `seconds`. A resume may call it again. `onRefit` is told the
   * seconds after which the host will end each job.
   */
  finish(
    machine: Machine,
    state: RunState,
    seconds: number,
    signal: AbortSignal,
    onRefit?: (limit: number) => void,
  ): Promise<Delivery>;
}

export interface PricedHost {
  host: Host;
  pricePerHour: number;
  /** It has a `stop:` command, or ends with the run. */
  stops?: boolean;
}

/** All that the loop is handed. */
export interface SearchContext extends Chats {
  folder: string;
  journal: Journal;
  hosts: PricedHost[];
  mode: Mode;
  prompts: Prompts;
  install: InstallPolicy;
  redact: Redact;
  progress: Progress & { output(line: string): void };
}
