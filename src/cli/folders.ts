import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserFault } from "../faults.ts";
import { journalFile } from "../journal/read.ts";

const RUNS = "runs";

export function newRunFolder(name: string): string {
  const base = resolve(RUNS, `${new Date().toLocaleDateString("sv")}-${name}`);
  let folder = base;
  for (let count = 2; existsSync(folder); count++) folder = `${base}-${count}`;
  return folder;
}

/** Those of the folders under runs/ and of `others` that have a journal, the one that was last written to first. */
export function allRuns(...others: string[]): string[] {
  const kept = (existsSync(RUNS) ? readdirSync(RUNS) : []).map((name) => resolve(RUNS, name));
  return [...new Set([...kept, ...others])]
    .filter((folder) => existsSync(journalFile(folder)))
    .map((folder) => ({ folder, changed: statSync(journalFile(folder)).mtimeMs }))
    .sort((a, b) => b.changed - a.changed)
    .map(({ folder }) => folder);
}

/** A run by its path or its name under runs/, or else the one that was last written to. */
export function findRun(named: string | undefined): string {
  const folder = (named === undefined ? allRuns() : [named, join(RUNS, named)]).find((path) =>
    existsSync(journalFile(path)),
  );
  if (folder) return resolve(folder);
  throw new UserFault(`${named ?? `${RUNS}/`} holds no run. Name the folder that has the run's journal.jsonl.`);
}
