import { UserFault } from "../faults.ts";
import { isLive, post } from "../journal/inbox.ts";
import { journalKind } from "../journal/read.ts";
import { shortPath } from "../report/lines.ts";
import { findRun } from "./folders.ts";

export function say(text: string, named: string | undefined): number {
  const folder = findRun(named);
  const name = shortPath(folder);
  if (journalKind(folder) !== "run")
    throw new UserFault(`${name} is a conversation of \`ask\`. Name a run with --run.`);
  post(folder, { kind: "hint", text });
  const when = isLive(folder) ? "its next message" : "the first message after `nightfit resume`";
  process.stdout.write(`${name} will put the hint in ${when}.\n`);
  return 0;
}
