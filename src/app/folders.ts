import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserFault } from "../faults.ts";
import { runFiles } from "../run-folder.ts";

const RUNS = "runs";

/** What a start that failed can leave, before there is a journal. */
const LEFT_BY_A_START = [".lock", "evidence", ".DS_Store"];

/** The folder that `--out` names, which must hold nothing of the user's, or else a new one under runs/. */
export function newRunFolder(name: string, out: string | undefined): string {
  if (out !== undefined) return unoccupied(out);
  const base = resolve(RUNS, `${new Date().toLocaleDateString("sv")}-${name}`);
  let folder = base;
  for (let count = 2; existsSync(folder); count++) folder = `${base}-${count}`;
  return folder;
}

function unoccupied(out: string): string {
  const folder = resolve(out);
  if (!existsSync(folder)) return folder;
  if (!statSync(folder).isDirectory()) throw new UserFault(`--out ${out} is a file. Name a new or empty folder.`);
  const names = readdirSync(folder);
  const locked = names.includes(".lock");
  if (locked && existsSync(runFiles(folder).journal)) return folder;
  const other = names.find((name) => !LEFT_BY_A_START.includes(name) && !(locked && name === "table"));
  if (other === undefined) return folder;
  throw new UserFault(
    `--out ${out} holds files that a run could overwrite, such as ${other}. Name a new or empty folder.`,
  );
}

/** Those of the folders under runs/ and of `others` that have a journal, the one that was last written to first. */
export function allRuns(...others: string[]): string[] {
  const kept = (existsSync(RUNS) ? readdirSync(RUNS) : []).map((name) => resolve(RUNS, name));
  return [...new Set([...kept, ...others])]
    .filter((folder) => existsSync(runFiles(folder).journal))
    .map((folder) => ({ folder, changed: statSync(runFiles(folder).journal).mtimeMs }))
    .sort((a, b) => b.changed - a.changed)
    .map(({ folder }) => folder);
}

/** A run by its path or its name under runs/, or else the one that was last written to. */
export function findRun(named: string | undefined): string {
  const folder = (named === undefined ? allRuns() : [named, join(RUNS, named)]).find((path) =>
    existsSync(runFiles(path).journal),
  );
  if (folder) return resolve(folder);
  throw new UserFault(`${named ?? `${RUNS}/`} holds no run. Name the folder that has the run's journal.jsonl.`);
}
