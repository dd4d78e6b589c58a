import type { Invocation, RunEnd } from "../app/execute.ts";
import { keepAwake, watchSignals } from "../app/signals.ts";
import { startRun } from "../app/start.ts";
import { UserFault } from "../faults.ts";
import { buildSummary } from "../report/summary.ts";
import { settle } from "./settle.ts";

export function run(data: string | undefined, given: Record<string, unknown>): Promise<number> {
  const start = (flags: typeof given, invocation: Invocation): Promise<RunEnd> =>
    startRun(data, flags, invocation).catch(async (error) =>
      start({ ...flags, ...(await settle(error, flags)) }, { ...invocation, began: Date.now() }),
    );
  return asCommand(given.json, (invocation) => start(given, invocation));
}

/** Runs a night as a command, which has the process to itself, and returns the exit code. */
export async function asCommand(json: unknown, night: (invocation: Invocation) => Promise<RunEnd>): Promise<number> {
  const { state, succeeded, interrupted, fault } = await night({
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
  return succeeded ? 0 : 1;
}
