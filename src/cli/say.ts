import { findRun } from "../app/folders.ts";
import { UserFault } from "../faults.ts";
import { isLive, post } from "../journal/inbox.ts";
import { readJournal } from "../journal/read.ts";
import { shortPath } from "../paths.ts";
import { hintOutlook } from "../report/hints.ts";

export function say(text: string, named: string | undefined): number {
  const folder = findRun(named);
  const name = shortPath(folder);
  const state = readJournal(folder)?.state;
  if (!state) throw new UserFault(`${name} holds no run yet.`);
  if (state.wiring.chats.length === 0) throw new UserFault(`${name} has no chat to give a hint to.`);
  post(folder, { kind: "hint", text });
  process.stdout.write(`${name}: ${hintOutlook(state, isLive(folder))}\n`);
  return 0;
}
