// An interrupted attempt's params and folds, which the next attempt at the same work goes on from.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { replaceFile } from "../files.ts";
import type { Attempt, RunState } from "../journal/state.ts";
import { attemptFiles, runFiles } from "../run-folder.ts";
import type { Progress } from "./folds.ts";
import type { RunData } from "./run-data.ts";

/** A trial is given no params, so any later trial of its script may finish it. */
function workOf({ source, script, params, given }: Attempt): string {
  return createHash("sha256")
    .update(JSON.stringify([source, script, params, given]))
    .digest("hex")
    .slice(0, 16);
}

/** Leaves it for an attempt that starts later. False for work that nothing starts again. */
export function keep(run: RunData, attempt: Attempt, state: RunState, { header, folds }: Progress): boolean {
  if (attempt.skipped || (attempt.source !== "builtin" && attempt.source !== "tuned")) return false;
  const name = [workOf(attempt), state.attempts.length, attempt.id].join("-");
  replaceFile(join(runFiles(run.folder).kept, name), serialize({ header, folds }));
  return true;
}

/** What the attempt goes on from. That becomes its own, so it finds the same after a resume, and no other attempt does. */
export function claimKept(run: RunData, attempt: Attempt): Progress | undefined {
  const [shelf, { folder, kept }] = [runFiles(run.folder).kept, attemptFiles(run.folder, attempt.id)];
  if (!existsSync(kept)) {
    const wanted = workOf(attempt);
    const name = (existsSync(shelf) ? readdirSync(shelf) : []).find((name) => {
      const [, work, attempts] = /^(\w+)-(\d+)-\d+$/.exec(name) ?? [];
      return work === wanted && Number(attempts) < attempt.id;
    });
    if (!name) return undefined;
    mkdirSync(folder, { recursive: true });
    renameSync(join(shelf, name), kept);
  }
  try {
    return deserialize(readFileSync(kept));
  } catch {
    // A later Node wrote it, so the work is done again.
    rmSync(kept);
    return undefined;
  }
}
