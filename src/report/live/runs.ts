// Reads the runs that the live page shows, as their journals grow.

import { readFileSync, statSync } from "node:fs";
import { UserFault } from "../../faults.ts";
import { isLive } from "../../journal/inbox.ts";
import { type Contents, RUN, readAs } from "../../journal/read.ts";
import type { RunState } from "../../journal/state.ts";
import { shortPath } from "../../paths.ts";
import { runFiles } from "../../run-folder.ts";
import { figure } from "../../text.ts";
import { nightTroubles } from "../shared/troubles.ts";
import { buildSummary, type Summary } from "../summary.ts";
import type { ListedRun, Status } from "./api.ts";

const MOST_KEPT = 4;

/** Gives runs' states, reading only what each journal has gained since the last call. */
export function follower(): (folder: string) => RunState {
  const kept = new Map<string, Contents<RunState> & { file: string }>();
  return (folder) => {
    const { ino, birthtimeMs, size } = statSync(runFiles(folder).journal);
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
  if (state.delivery) return state.best ? "Finished" : "No model";
  if (!held(folder)) return "Stopped";
  if (state.stop) return "Finishing";
  if (state.paused) return "Paused";
  if (!state.host) return "Setting up";
  return nightTroubles(state).some(({ ongoing }) => ongoing) ? "Held up" : "Running";
}

export function isGoing(status: Status): boolean {
  return status !== "Finished" && status !== "No model" && status !== "Stopped";
}

/** A folder that cannot be written to cannot be locked, by a controller either. */
function held(folder: string): boolean {
  try {
    return isLive(folder);
  } catch {
    return false;
  }
}

/** Gives a run's line in the list of nights. That of a run at rest is kept until its journal changes. */
export function lister(currentState: (folder: string) => RunState): (folder: string) => ListedRun {
  const kept = new Map<string, ListedRun>();

  function read(folder: string, changed: number): Pick<ListedRun, "status" | "result" | "attempts"> {
    try {
      const summary = finalSummary(folder, changed);
      if (summary) return { status: summary.best ? "Finished" : "No model", ...inBrief(summary) };
      const state = currentState(folder);
      return { status: runStatus(folder, state), ...inBrief(buildSummary(state)) };
    } catch {
      return { status: "Unreadable", result: "", attempts: 0 };
    }
  }

  return (folder) => {
    const changed = statSync(runFiles(folder).journal).mtimeMs;
    const earlier = kept.get(folder);
    if (earlier?.changed === changed) return earlier;
    const listed = { run: shortPath(folder), changed, ...read(folder, changed) };
    if (listed.status === "Unreadable" || !isGoing(listed.status)) kept.set(folder, listed);
    return listed;
  };
}

/** summary.json is far shorter than the journal, and as good where nothing has happened since it was written. */
function finalSummary(folder: string, changed: number): Summary | undefined {
  const file = runFiles(folder).summary;
  if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < changed) return undefined;
  const summary: Summary = JSON.parse(readFileSync(file, "utf8"));
  return summary.finished ? summary : undefined;
}

function inBrief(summary: Summary): Pick<ListedRun, "result" | "attempts"> {
  const { metric, scoring, validation, best, sealed, attempts } = summary;
  const score = (sealed ?? best)?.score;
  const how = sealed ? "sealed" : (validation ?? scoring);
  return { result: score === undefined ? "no score" : `${metric} ${figure(score)} ${how}`, attempts: attempts.length };
}
