// A run's id names its workspace on a host and its record in MLflow, so a copy of its folder needs an id of its own.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { replaceFile } from "../files.ts";
import { stored } from "../paths.ts";
import { runFiles } from "../run-folder.ts";

export function newRunId(): string {
  return randomBytes(4).toString("hex");
}

/** Notes on this machine which folder goes by this id. */
export function claimId(id: string, folder: string): void {
  replaceFile(claimFile(id), `${realpathSync(folder)}\n${journalInode(folder).join(":")}`);
}

/**
 * Whether another folder may go by this id too. A run that was only moved keeps its id, and with it its running jobs.
 * `started` is the folder that it began in, which is all that is known of one from another machine.
 */
export function isCopy(id: string, folder: string, started = folder): boolean {
  if (!existsSync(claimFile(id))) return started !== folder;
  const [, owner, device, inode] = readFileSync(claimFile(id), "utf8").match(/^(.*?)(?:\n(\d+):(\d+))?$/s) ?? [];
  const journal = runFiles(owner).journal;
  if (!existsSync(journal)) {
    // A move keeps the inode, except to another disk.
    const here = journalInode(folder);
    return here[0] === device && here[1] !== inode;
  }
  if (realpathSync(owner) === realpathSync(folder)) return false;
  return readFileSync(journal).includes(`"id":${JSON.stringify(id)}`);
}

function journalInode(folder: string): string[] {
  const { dev, ino } = statSync(runFiles(folder).journal, { bigint: true });
  return [dev, ino].map(String);
}

function claimFile(id: string): string {
  return stored("run-ids", Buffer.from(id).toString("hex"));
}
