import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage } from "../faults.ts";
import { oneLine } from "../text.ts";
import type { StopResult } from "./host.ts";
import type { Session } from "./session.ts";
import { LinkDown } from "./transport.ts";

const COMMAND_MS = 120_000;
const EFFECT_MS = 60_000;

/** Runs the command once, and believes it only when the host stops answering. The watchdog stays armed behind it. */
export async function stopHost(
  session: Session,
  name: string,
  command: string,
  signal: AbortSignal,
): Promise<StopResult> {
  const unknown = (cause: string): StopResult => ({
    kind: "unknown",
    text: `${cause} Host ${name} may still be billing: check it with your provider.`,
  });
  let said = "";
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(new Error("no answer")), COMMAND_MS);
  const limited = AbortSignal.any([signal, timeUp.signal]);
  try {
    const outcome = await session.persist(async (agent) => {
      await agent.call("watch", { command, seconds: COMMAND_MS / 1000 }, limited).catch(unlessLinkDown);
      return agent.call<{ code: number; output: string }>("stop", { command }, limited).then(
        ({ result }) => result,
        (error) => {
          if (error instanceof LinkDown) return null; // A command that works may take the link with it.
          throw error;
        },
      );
    }, limited);
    said = outcome?.output ? ` and said "${oneLine(outcome.output, 200)}"` : "";
    if (outcome && outcome.code > 0) {
      return unknown(`The stop command failed with exit code ${outcome.code}: ${outcome.output || "no output"}.`);
    }
  } catch (error) {
    return unknown(`The stop command could not be run (${errorMessage(error)}).`);
  } finally {
    clearTimeout(timer);
  }
  try {
    const deadline = Date.now() + EFFECT_MS;
    // Twice in a row, so that one lost connection does not pass for a stop.
    for (let silent = 0; silent || Date.now() < deadline; await sleep(1000, undefined, { signal })) {
      silent = (await session.answers(signal)) ? 0 : silent + 1;
      if (silent === 2) return { kind: "stopped" };
    }
  } catch {
    // out of time
  }
  return unknown(`The stop command ran${said}, but the host still answers.`);
}

/**
 * Renewing the watchdog first proves the link, so a break after it is the command's doing, and covers a command
 * that is lost on the way. Any other failure, such as a full disk, must not hold the command back.
 */
function unlessLinkDown(error: unknown): void {
  if (error instanceof LinkDown) throw error;
}
