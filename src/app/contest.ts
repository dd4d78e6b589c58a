import { resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { classFolders, isFolder } from "../data/files/folder.ts";
import { UserFault } from "../faults.ts";
import { asksForVerified } from "../journal/task-flags.ts";
import { Doubt } from "../problem/contest/doubt.ts";
import { type Listing, listFolder, NONE } from "../problem/contest/file-roles.ts";
import type { Terminal } from "../report/terminal.ts";
import { checkPaths, type Prepared, prepareTask, type TaskFlags } from "./task.ts";

const ARCHIVE = /\.(zip|7z|rar|tar|tgz|tar\.gz)$/i;

/** Like `prepareTask`, but a contest's folder first fills in the flags that were not given. */
export async function prepareRun(
  data: string | undefined,
  flags: TaskFlags,
  config: Config,
  terminal: Pick<Terminal, "line" | "notice" | "doing">,
  signal?: AbortSignal,
): Promise<Prepared> {
  const asGiven = (goal = flags.goal) => prepareTask(data, { ...flags, goal }, config, terminal, signal);
  if (data === undefined || !isFolder(data)) {
    if (flags.train !== undefined)
      throw new UserFault("--train names a table of a contest's folder. Give that folder.");
    if (data !== undefined && ARCHIVE.test(data) && !flags.target && !flags.goal) {
      throw new UserFault(`${data} is an archive. Unpack a contest and give its folder, or give a table's --target.`);
    }
    return asGiven();
  }
  const listing = listFolder(resolve(data));
  const secret = (flags.share ?? config.share) === "schema";
  if (flags.mode === "script") {
    const { readDescription } = await import("../problem/contest/description.ts");
    return asGiven(flags.goal || (secret ? "" : await readDescription(listing.descriptions)));
  }
  // A goal alone may ask for anything, unless a sample submission says what.
  const open = flags.goal !== "" && flags.mode === undefined && !asksForVerified(flags);
  if (!isContest(listing, flags) || (open && !listing.tables.some(({ role }) => role === "sample"))) return asGiven();
  checkPaths({ ...flags, data: flags.train, sample: flags.sample === NONE ? undefined : flags.sample });

  const { readContest } = await import("../problem/contest/contest.ts");
  const { target, weight, id, group, order, series, keep, drop = [], ...rest } = flags;
  const columns = [weight, id, group, order, series, keep, drop].flatMap((names) => names ?? []);
  const taken = [...new Set(columns.flatMap((text) => [text, ...text.split(",")]))];
  const given = { ...rest, targets: target, weighted: weight !== undefined, taken, secret };
  const contest = await readContest(listing, given, signal).catch((error) => {
    if (!open || !(error instanceof UserFault) || (error instanceof Doubt && error.flag === "metric")) throw error;
    terminal.notice(`${error.message.split("\n")[0]}\nSo scripts will report their own scores.`, { kind: "left-out" });
  });
  if (!contest) return asGiven();
  const { labels, test, sample, targets, files, goal, joins, understood } = contest;
  for (const line of understood) terminal.line(line);

  const filled: TaskFlags = {
    ...{ ...flags, mode: "verified", labels, test, sample, target: targets, files, goal },
    metric: flags.metric ?? contest.metric,
    drop: [...drop, ...contest.drop],
    join: flags.join?.includes(NONE) ? undefined : flags.join,
  };
  const found = { goal: contest.scoring, joins: joins.length > 0 ? joins : undefined };
  const prepared = await prepareTask(contest.data, filled, config, terminal, signal, found);
  Object.assign(prepared.task, { contest: { folder: listing.folder, understood } });
  return prepared;
}

/** By names alone. A class may be called train, as long as no other is called test. */
function isContest({ folder, tables, sides }: Listing, flags: TaskFlags): boolean {
  if (flags.train !== undefined || (sides.train && (sides.test || sides.valid))) return true;
  const classes = classFolders(folder);
  if (classes === "plain" || tables.length === 0) return false;
  const named = (...roles: string[]) => tables.some(({ role }) => roles.includes(role));
  if (named("train") || (sides.train && named("labels", "sample"))) return true;
  return classes === "no" || (flags.target !== undefined && flags.mode === undefined);
}
