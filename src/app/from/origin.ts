// `--from`, in its two steps: before the flags are read, and once the task is known.
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { readFlags } from "../../config/values.ts";
import { UserFault } from "../../faults.ts";
import type { Budget, Origin, Wiring } from "../../journal/events.ts";
import { inheritFlags } from "../../journal/task-flags.ts";
import { shortPath } from "../../paths.ts";
import type { Dataset } from "../../problem/index.ts";
import type { Terminal } from "../../report/terminal.ts";
import { runFiles } from "../../run-folder.ts";
import type { Redact } from "../../secrets.ts";
import { counted } from "../../text.ts";
import { findRun } from "../folders.ts";
import type { Prepared } from "../task.ts";
import { type EarlierRun, readEarlierRun, runOrigin } from "./earlier.ts";
import { fileOrigin, readUserCode } from "./file.ts";

/** What `--from` gives may take this share of the run's time, so that it cannot leave the run without a model. */
const MOST_TIME = 0.5;

export interface Source {
  /** Absolute. */
  path: string;
  earlier?: EarlierRun;
  /** The flags that it filled in. */
  taken?: string;
}

/** Finds what `--from` names. An earlier run fills in the data and the flags that were not given. */
export function findSource(
  data: string | undefined,
  flags: Record<string, unknown>,
): { data: string | undefined; flags: Record<string, unknown>; source?: Source } {
  const { from } = readFlags(z.object({ from: z.string().min(1, "must name a file or a run") }), flags);
  const isFile = statSync(from, { throwIfNoEntry: false })?.isFile();
  if (/\.(py|ipynb)$/i.test(from) && (isFile || !existsSync(from))) {
    if (!isFile) throw new UserFault(`There is no file ${from}. Check the path after --from.`);
    return { data, flags, source: { path: resolve(from) } };
  }
  if (isFile) throw new UserFault(`--from takes a .py file, an .ipynb file or a run's folder, and ${from} is none.`);
  const earlier = readEarlierRun(findRun(from));
  const { taken, ...inherited } = inheritFlags(earlier.folder, earlier.state, data, flags);
  return { ...inherited, source: { path: earlier.folder, earlier, taken } };
}

interface Start {
  seed: number;
  budget: Budget;
  wiring: Wiring;
}

/** What the journal keeps of the source, and the data set as the run is to split and store it. */
export async function settleOrigin(
  source: Source,
  { task, dataset }: Prepared,
  { seed, budget, wiring }: Start,
  terminal: Terminal,
  redact: Redact,
): Promise<{ from: Origin; dataset: Dataset | undefined }> {
  const hasChat = wiring.chats.length > 0;
  const seconds = (MOST_TIME * budget.time) / 1000;
  if (!source.earlier) {
    const code = readUserCode(shortPath(source.path), redact);
    const from = fileOrigin(code, task.mode, { hasChat, seconds });
    terminal.line(`Baseline: ${from.name}, ${from.adapt ? "which the chat adapts first" : "which runs first"}.`);
    if (code.masked > 0) terminal.notice(`Masked ${counted(code.masked, "credential")} in the run's copy of it.`);
    if (hasChat && task.share === "schema")
      terminal.notice("The chat is shown its code, with any cell value spelt out there.");
    return { from, dataset };
  }

  const { earlier } = source;
  const rows =
    dataset && task.mode === "verified" && (await seenRows(earlier, dataset, { sealed: task.sealed, seed }, terminal));
  const from = runOrigin(earlier, task, { hasChat, seconds, growth: rows ? rows.growth : 1 });
  const first = from.adapt ? "a script to adapt" : counted(from.modules.length, "script");
  const ideas = hasChat && from.ideas?.length ? ` and ${counted(from.ideas.length, "idea")}` : "";
  terminal.line(`${shortPath(from.path)} gives ${first}${ideas}.`);
  return rows ? { from: { ...from, reused: rows.reused }, dataset: rows.dataset } : { from, dataset };
}

async function seenRows(
  { folder, state }: EarlierRun,
  dataset: Dataset,
  options: { sealed: number; seed: number },
  terminal: Terminal,
) {
  const name = shortPath(folder);
  const total = dataset.labels.y.length;
  if (state.task.mode === "script") {
    const reused = `The earlier run's scripts read their data themselves, so they may have been chosen on the sealed rows.`;
    return { dataset, growth: 1, reused: options.sealed > 0 ? reused : undefined };
  }
  terminal.doing(`Finding the rows that ${name} has seen`);
  const { loadDataset } = await import("../../problem/index.ts");
  const { following } = await import("../../problem/seen/seen.ts");
  const { sealedRows } = await import("../../problem/scoring/split.ts");
  const before = await loadDataset(runFiles(folder).table);
  const had = before.labels.y.length;
  const next = await following({ folder, dataset: before }, dataset).catch((error) => {
    before.close();
    throw error;
  });
  const fresh = next.seen.reduce((count, seen) => count + 1 - seen, 0);
  const sealed = sealedRows(next.dataset.splitter(options));
  const again = sealed.filter((row) => next.seen[row]).length;

  const { forecast, order } = dataset.labels;
  const needed = forecast
    ? "a whole horizon after its last step"
    : order
      ? "enough rows later than all of its own"
      : "enough new rows or groups";
  const reused =
    next.found === undefined
      ? "The earlier run has no column in common with this table, so the rows that it saw cannot be told from new ones."
      : `The earlier run trained or chose on ${again === sealed.length ? "all" : again.toLocaleString("en")} of the ${counted(sealed.length, "sealed row")}, since the data has not gained ${needed}.`;
  if (next.found !== undefined) {
    const sealing = again > 0 || sealed.length === 0 ? "" : " Only new rows are sealed.";
    terminal.line(
      `Found ${counted(next.found, "row")} of the ${had.toLocaleString("en")} in ${name}, and ${counted(fresh, "new row")}.${sealing}`,
    );
  }
  if (again > 0) terminal.notice(`The sealed score will be marked as reused. ${reused}`);
  return { dataset: next.dataset, growth: total / had, reused: again > 0 ? reused : undefined };
}
