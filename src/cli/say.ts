import { findRun } from "../app/folders.ts";
import { UserFault } from "../faults.ts";
import { isLive, post } from "../journal/inbox.ts";
import { readJournal } from "../journal/read.ts";
import { shortPath } from "../paths.ts";

export function say(text: string, named: string | undefined): number {
  const folder = findRun(named);
  const name = shortPath(folder);
  if (readJournal(folder)?.state.wiring.chats.length === 0)
    throw new UserFault(`${name} has no chat to give a hint to.`);
  post(folder, { kind: "hint", text });
  const when = isLive(folder) ? "its next message" : "the first message after `nightfit resume`";
  process.stdout.write(`${name} will put the hint in ${when}.\n`);
  return 0;
}
