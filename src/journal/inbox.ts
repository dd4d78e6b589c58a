// Only a run's controller writes its journal, so others leave their requests as files for it to take.

import { randomUUID } from "node:crypto";
import { closeSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { UserFault } from "../faults.ts";
import { replaceFile } from "../files.ts";
import { lockFolder } from "../lock.ts";
import { runFiles } from "../run-folder.ts";
import type { Steer } from "./events.ts";
import type { Journal } from "./journal.ts";

const LONGEST_HINT = 4000;
const HINT_RULE = `A hint must have from 1 to ${LONGEST_HINT} characters.`;

const steerSchema: z.ZodType<Steer> = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("hint"), text: z.string().trim().min(1, HINT_RULE).max(LONGEST_HINT, HINT_RULE) }),
  z.object({ kind: z.literal("skip"), attempt: z.number().int().min(1) }),
  z.object({ kind: z.enum(["pause", "unpause", "finish"]) }),
]);

/** Whether a controller holds the run now. */
export function isLive(folder: string): boolean {
  const lock = lockFolder(folder);
  if (lock !== undefined) closeSync(lock);
  return lock === undefined;
}

/** Checks a request and leaves it for the controller. Only a hint can wait for one that is not running yet. */
export function post(folder: string, request: unknown): void {
  const { data: steer, error } = steerSchema.safeParse(request);
  if (error) throw new UserFault(error.issues[0].message);
  if (steer.kind !== "hint" && !isLive(folder)) throw new UserFault("This run is not running.");
  replaceFile(join(runFiles(folder).inbox, `${Date.now()}-${randomUUID()}.json`), JSON.stringify(steer));
}

/** Moves the waiting requests into the journal, each once even across a kill. */
export function collect(folder: string, journal: Journal): void {
  const { inbox } = runFiles(folder);
  const { state } = journal;
  for (const id of existsSync(inbox) ? readdirSync(inbox).sort() : []) {
    if (!id.endsWith(".json")) continue;
    const steer = read(join(inbox, id));
    const stale = steer?.kind !== "hint" && Number.parseInt(id, 10) < state.clock.since;
    const over = steer?.kind === "skip" && !state.running.some((attempt) => attempt.id === steer.attempt);
    if (steer && !stale && !over && !state.steered.has(id)) journal.record({ type: "steered", id, steer });
    rmSync(join(inbox, id), { force: true, recursive: true });
  }
}

function read(file: string): Steer | undefined {
  try {
    return steerSchema.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    return undefined;
  }
}
