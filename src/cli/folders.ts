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

/** A run by its path or its name under runs/, or else the one that was last written to. */
export function findRun(named: string | undefined): string {
  const all = (): string[] => (existsSync(RUNS) ? readdirSync(RUNS).map((name) => join(RUNS, name)) : []);
  const runs = (named === undefined ? all() : [named, join(RUNS, named)]).filter((path) =>
    existsSync(journalFile(path)),
  );
  const changed = (folder: string): number => statSync(journalFile(folder)).mtimeMs;
  const [folder] = named === undefined ? runs.sort((a, b) => changed(b) - changed(a)) : runs;
  if (folder) return resolve(folder);
  throw new UserFault(`${named ?? `${RUNS}/`} holds no run. Name the folder that has the run's journal.jsonl.`);
}
