import { TICK, within } from "../abort.ts";
import { replaceFile } from "../files.ts";
import { HostReset } from "../host/host.ts";
import type { Sight } from "../journal/events.ts";
import { type Look, nextQueued, type RunState } from "../journal/state.ts";
import { lookFiles } from "../run-folder.ts";
import { printable } from "../text.ts";
import { excerpt } from "../validate/failure.ts";
import { jobPaths, type Machine } from "../validate/runner.ts";
import type { SearchContext } from "./context.ts";
import { allowed, missingImport } from "./installs.ts";
import type { Pool } from "./pool.ts";

const MOST_RESETS = 4;
const END_WITHIN = 5000;

/** Runs the chat's looks one at a time. They are short, so they take no slot, and nothing gives way to them. */
export async function serveLooks(context: SearchContext, pool: Pool, signal: AbortSignal): Promise<void> {
  const { journal, folder, redact } = context;
  for (;;) {
    const look = nextLook(journal.state);
    if (!look) {
      await journal.changed(signal, TICK);
      continue;
    }
    const files = lookFiles(folder, look.id);
    replaceFile(files.script, look.script);
    let tries = 0;
    const sight = await pool.anywhere(signal, async (machine, signal) =>
      ++tries > MOST_RESETS ? blind("The host went down each time that it ran.") : see(context, look, machine, signal),
    );
    replaceFile(files.output, `${redact(sight.output)}\n`);
    journal.record({ type: "looked", look: look.id, sight });
  }
}

/** One that reads predictions waits for the first, but only for the chat's own attempts: no message goes meanwhile. */
export function nextLook(state: RunState): Look | undefined {
  const ahead = [...state.running, ...(nextQueued(state) ? state.queue : [])];
  const coming = !state.best && ahead.some(({ source }) => source === "chat");
  const due = state.looks.find(({ sight, script }) => !sight && !(coming && script.includes("oof[")));
  return state.paused ? undefined : due;
}

async function see(context: SearchContext, look: Look, machine: Machine, signal: AbortSignal): Promise<Sight> {
  const once = async (install: string[]): Promise<Sight> => {
    const done = install.length > 0 ? await machine.host.install(install, signal) : undefined;
    if (done && !done.ok)
      return blind(`${excerpt(printable(done.output), 1000)}\nInstalling ${install.join(", ")} failed.`);
    return (await context.mode.look?.(look, context.journal.state, machine, signal)) ?? blind("It was not run.");
  };
  const sight = await once(allowed(context.install, look.install));
  const missing = allowed(context.install, [(!sight.ok && missingImport(sight.output)?.requirement) || []].flat());
  return missing.length > 0 ? once(missing) : sight;
}

function blind(output: string): Sight {
  return { ok: false, output, seconds: 0 };
}

/** Takes a look that the search's end overtook off the hosts, which the finish needs. It stays due, for a resume. */
export async function endLooks({ journal }: SearchContext, pool: Pool, signal: AbortSignal): Promise<void> {
  const jobs = journal.state.looks.flatMap(({ id, sight }) => (sight ? [] : `look-${id}`));
  if (jobs.length === 0) return;
  const ends = pool.workers.map((worker) =>
    within(END_WITHIN, signal, async (signal) => {
      await worker.ready(signal);
      await worker.host.remove(jobPaths(jobs), signal).catch((error) => {
        if (!(error instanceof HostReset)) throw error;
      });
    }),
  );
  await Promise.all(ends);
}
