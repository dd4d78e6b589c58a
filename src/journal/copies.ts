// A run's id names its workspace on a host and its record in MLflow, so a copy of its folder needs an id of its own.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { replaceFile } from "../files.ts";
import { stored } from "../paths.ts";
import { runFiles } from "../run-folder.ts";

export function newRunId(): string {
  return randomBytes(4).toString("hex");
}

/** Notes on this machine which folder goes by this id. */
export function claimId(id: string, folder: string): void {
  replaceFile(claimFile(id), realpathSync(folder));
}

/**
 * Whether another folder may go by this id too. A run that was only moved keeps its id, and with it its running jobs.
 * `started` is the folder that it began in, which is all that is known of one from another machine.
 */
export function isCopy(id: string, folder: string, started = folder): boolean {
  if (!existsSync(claimFile(id))) return started !== folder;
  const owner = readFileSync(claimFile(id), "utf8");
  const journal = runFiles(owner).journal;
  if (!existsSync(journal) || realpathSync(owner) === realpathSync(folder)) return false;
  return readFileSync(journal).includes(`"id":${JSON.stringify(id)}`);
}

function claimFile(id: string): string {
  return stored("run-ids", Buffer.from(id).toString("hex"));
}
