import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Chat } from "../chat/chat.ts";
import { UserFault } from "../faults.ts";
import type { Host } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import type { Reporter } from "../report/reporter.ts";
import { buildSummary } from "../report/summary.ts";
import type { Terminal } from "../report/terminal.ts";
import { keepAwake, watchSignals } from "./signals.ts";

/** A program's own parts, in place of those that the config names. */
export interface OwnParts {
  chat?: Chat;
  host?: Host;
}

/** Whoever starts a night: the command line, or a program through the library. */
export interface Caller extends OwnParts {
  output: NodeJS.WritableStream;
  /** The time counts from here. */
  began: number;
  /** Called as the night begins. `interrupt` goes to the finish, and `abandon` gives that up too. */
  watch(terminal: Terminal, reporter: Reporter): { interrupt: AbortSignal; abandon: AbortSignal };
}

export interface Ending {
  folder: string;
  state: RunState;
  interrupted: boolean;
  /** What kept the run from its finish. */
  fault?: unknown;
}

/** A verified run has a score, and no model/ that predicts. */
export function lacksModel(folder: string, { task, best, delivery }: RunState): boolean {
  if (task.mode !== "verified" || !best) return false;
  return !delivery?.files.includes("model") || !existsSync(join(folder, "model", "model.json"));
}

/** Conducts a night as a command, which has the process to itself, and returns the exit code. */
export async function asCommand(json: unknown, night: (caller: Caller) => Promise<Ending>): Promise<number> {
  const { folder, state, interrupted, fault } = await night({
    output: json ? process.stderr : process.stdout,
    began: Math.round(performance.timeOrigin),
    watch(terminal, reporter) {
      process.on("unhandledRejection", (error) => reporter.log.error(error));
      keepAwake();
      return watchSignals(terminal);
    },
  });
  if (json) process.stdout.write(`${JSON.stringify(buildSummary(state))}\n`);
  if (interrupted) return 130;
  if (fault !== undefined) return fault instanceof UserFault ? 2 : 1;
  return state.best && !lacksModel(folder, state) ? 0 : 1;
}
