import { findRun } from "../app/folders.ts";
import { resumeRun } from "../app/resume.ts";
import { journalKind } from "../journal/read.ts";
import { asCommand } from "./run.ts";

export async function resume(named: string | undefined, given: Record<string, unknown>): Promise<number> {
  const folder = findRun(named);
  if (journalKind(folder) === "ask") return (await import("../app/start-ask.ts")).resumeAsk(folder, given);
  return asCommand(given.json, (invocation) => resumeRun(folder, given, invocation));
}
