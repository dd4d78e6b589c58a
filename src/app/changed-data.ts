import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { checksum } from "../edited-results.ts";
import { localFiles } from "../host/upload.ts";
import type { Task } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { runFiles } from "../run-folder.ts";
import { tablePaths } from "./task.ts";

/** A larger file, like a folder, is known by sizes and times: reading it all would hold up the start. */
const MOST_HASHED = 100e6;

/** The user's files and folders on this machine that a task reads. */
export function dataPaths(task: Task): string[] {
  if (task.mode === "verified") return tablePaths(task);
  return task.data && "local" in task.data ? [task.data.local] : [];
}

/** Names, sizes and times, without hidden files and runs. */
function listing(path: string): [string, number, number][] {
  const skip = (real: string, folder: boolean): boolean =>
    basename(real).startsWith(".") || (folder && existsSync(runFiles(real).journal));
  return localFiles(path, "", skip).map(({ file }) => file);
}

function fingerprint(path: string): string {
  const info = statSync(path);
  if (info.isFile() && info.size <= MOST_HASHED) return checksum(path);
  return createHash("sha1").update(listing(path).sort().join("\n")).digest("hex");
}

/** One for each of `dataPaths`. */
export function fingerprints(task: Task): string[] {
  return dataPaths(task).map(fingerprint);
}

/** A warning for each of the run's inputs that is not as it was at the start. */
export function changedData({ task, fingerprints, startedAt }: RunState): string[] {
  const changed = (path: string, index: number): boolean =>
    fingerprints ? fingerprint(path) !== fingerprints[index] : listing(path).some(([, , time]) => time > startedAt);
  const effect =
    task.mode === "verified"
      ? "The run goes on with its own copy of the earlier data, so that its scores can be compared."
      : "Further scripts read it as it is now, so their scores may differ for that reason alone.";
  return dataPaths(task)
    .filter((path, index) => existsSync(path) && changed(path, index))
    .map((path) => `${shortPath(path)} has changed since the run began. ${effect} For the new data, start a new run.`);
}
