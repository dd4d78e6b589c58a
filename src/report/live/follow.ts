import { statSync } from "node:fs";
import { UserFault } from "../../faults.ts";
import { isLive } from "../../journal/inbox.ts";
import { type Contents, journalFile, RUN, readAs } from "../../journal/read.ts";
import type { RunState } from "../../journal/state.ts";
import type { Status } from "./api.ts";

const MOST_KEPT = 4;

/** Gives runs' states, reading only what each journal has gained since the last call. */
export function follower(): (folder: string) => RunState {
  const kept = new Map<string, Contents<RunState> & { file: string }>();
  return (folder) => {
    const { ino, birthtimeMs, size } = statSync(journalFile(folder));
    const file = `${ino} ${birthtimeMs}`;
    const earlier = kept.get(folder);
    // A reading that fails halfway leaves its state unfit to go on from.
    kept.delete(folder);
    const contents = readAs(RUN, folder, earlier?.file === file && earlier.bytes <= size ? earlier : undefined);
    if (!contents) throw new UserFault(`${folder} holds no run yet.`);
    const { state } = contents;
    // Until it has a message or an attempt, another run may take its place in the same file.
    if (state.turns.length + state.attempts.length > 0) kept.set(folder, { ...contents, file });
    for (const oldest of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(oldest);
    return state;
  };
}

export function runStatus(folder: string, state: RunState): Status {
  if (state.delivery) return "Finished";
  if (!held(folder)) return "Stopped";
  if (state.stop) return "Finishing";
  return state.paused ? "Paused" : state.host ? "Running" : "Setting up";
}

export function isGoing(status: Status): boolean {
  return status !== "Finished" && status !== "Stopped";
}

/** A folder that cannot be written to cannot be locked, by a controller either. */
function held(folder: string): boolean {
  try {
    return isLive(folder);
  } catch {
    return false;
  }
}
