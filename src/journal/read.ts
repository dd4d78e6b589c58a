import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserFault } from "../faults.ts";
import { type Entry, FORMAT } from "./events.ts";
import { apply, begin } from "./fold.ts";
import type { RunState } from "./state.ts";

export function journalFile(folder: string): string {
  return join(folder, "journal.jsonl");
}

export interface Contents {
  state: RunState;
  lines: number;
  /** The length of the whole lines. What follows them is a torn write, which nothing relied on. */
  bytes: number;
}

/** Undefined where the folder holds no run, or only the torn first line of one. */
export function readJournal(folder: string): Contents | undefined {
  const file = journalFile(folder);
  if (!existsSync(file)) return undefined;
  const content = readFileSync(file);
  let state: RunState | undefined;
  let lines = 0;
  let bytes = 0;
  for (let end = content.indexOf("\n"); end >= 0; bytes = end + 1, end = content.indexOf("\n", bytes)) {
    try {
      const { line, ...entry } = JSON.parse(content.toString("utf8", bytes, end)) as Entry & { line: number };
      if (state) apply(state, entry as Entry);
      else state = first(entry as Entry, file);
      if (line !== lines + 1 || !Number.isFinite(entry.at)) throw new Error("a line is missing, doubled or changed");
    } catch (error) {
      if (error instanceof UserFault) throw error;
      throw new UserFault(
        `${file} is damaged at line ${lines + 1}: ${messageOf(error)}.\n` +
          "Restore it from a copy, or delete that line and all after it to go on from there.",
      );
    }
    lines++;
  }
  return state && { state, lines, bytes };
}

function first(entry: Entry, file: string): RunState {
  if (entry.type !== "run" || !Number.isInteger(entry.format)) throw new Error("it does not start a run");
  if (entry.format > FORMAT) {
    throw new UserFault(`${file} has format ${entry.format}, newer than the ${FORMAT} known here. Upgrade nightfit.`);
  }
  return begin(entry);
}
