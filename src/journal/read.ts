import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { errorMessage, UserFault } from "../faults.ts";
import { readFrom } from "../files.ts";
import { runFiles } from "../run-folder.ts";
import { type Entry, FORMAT } from "./events.ts";
import { apply, begin } from "./fold.ts";
import type { RunState } from "./state.ts";

/** One kind of journal: the type of its first line, its newest format, and how its entries make a state. */
export interface Fold<State, Line> {
  header: string;
  format: number;
  begin(entry: Line): State;
  apply(state: State, entry: Line): void;
}

export const RUN: Fold<RunState, Entry> = { header: "run", format: FORMAT, begin, apply };

/** The command that wrote a folder's journal, from the start of its first line. */
export function journalKind(folder: string): string | undefined {
  const { journal } = runFiles(folder);
  if (!existsSync(journal)) return undefined;
  const [file, start] = [openSync(journal, "r"), Buffer.alloc(64)];
  readSync(file, start);
  closeSync(file);
  return start.toString().match(/"type":"(\w+)"/)?.[1];
}

export interface Contents<State> {
  state: State;
  lines: number;
  /** The length of the whole lines. What follows them is a torn write, which nothing relied on. */
  bytes: number;
}

export function readJournal(folder: string): Contents<RunState> | undefined {
  if (journalKind(folder) === "ask")
    throw new UserFault(`${folder} holds a conversation of \`nightfit ask\`, not a run.`);
  return readAs(RUN, folder);
}

/** Undefined where the folder holds no journal, or only the torn first line of one. Reads on from `earlier`. */
export function readAs<State, Line extends { type: string; at: number }>(
  fold: Fold<State, Line>,
  folder: string,
  earlier?: Contents<State>,
): Contents<State> | undefined {
  const file = runFiles(folder).journal;
  if (!existsSync(file)) return undefined;
  let { state, lines = 0, bytes: start = 0 } = earlier ?? {};
  const content = readFrom(file, start);
  let bytes = 0;
  for (let end = content.indexOf("\n"); end >= 0; bytes = end + 1, end = content.indexOf("\n", bytes)) {
    try {
      const { line, ...entry } = JSON.parse(content.toString("utf8", bytes, end));
      if (state) fold.apply(state, entry);
      else state = fold.begin(checked(entry, fold, file));
      if (line !== lines + 1 || !Number.isFinite(entry.at)) throw new Error("a line is missing, doubled or changed");
    } catch (error) {
      if (error instanceof UserFault) throw error;
      throw new UserFault(
        `${file} is damaged at line ${lines + 1}: ${errorMessage(error)}.\n` +
          "Restore it from a copy, or delete that line and all after it to go on from there.",
      );
    }
    lines++;
  }
  return state && { state, lines, bytes: start + bytes };
}

function checked<Line extends { type: string; format: number }>(
  entry: Line,
  { header, format }: Pick<Fold<never, never>, "header" | "format">,
  file: string,
): Line {
  if (entry.type !== header || !Number.isInteger(entry.format)) throw new Error("it does not start a run");
  if (entry.format > format) {
    throw new UserFault(`${file} has format ${entry.format}, newer than the ${format} known here. Upgrade nightfit.`);
  }
  return entry;
}
