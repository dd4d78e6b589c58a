import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { loadInstructions } from "../config/instructions.ts";
import { privatePaths } from "../config/lookup.ts";
import type { Budget, Task, Wiring } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import type { Dataset } from "../problem/index.ts";
import type { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import type { SearchContext } from "../search/context.ts";
import type { Redact } from "../secrets.ts";
import { dataPaths } from "./changed-data.ts";
import { closeChats, createChats } from "./chats.ts";
import { closeHosts, createHosts, type WiredHost } from "./hosts.ts";
import type { OwnBackends } from "./wiring.ts";

/** What a run is made from, whether it starts or resumes. */
export interface RunSpec {
  id: string;
  seed: number;
  folder: string;
  task: Task;
  dataset: Dataset | undefined;
  budget: Budget;
  wiring: Wiring;
  own: OwnBackends;
  /** The attempts that a chat wrote before a resume, which may be run again. */
  written?: unknown[];
  /** What `--from` named. Its code is not nightfit's, and an earlier run's folder holds labels. */
  from?: { path: string };
}

/** All that the loop is handed, but for its journal. */
export type Services = Omit<SearchContext, "journal" | "progress" | "hosts"> & {
  hosts: WiredHost[];
  progress: Terminal;
  warnings: string[];
};

/** The hosts, with the run's folder and `files` hidden from scripts. */
export function createRunHosts(
  { id, folder, wiring, own, written, from }: Omit<RunSpec, "task" | "dataset">,
  files: string[],
  config: Config,
  progress: Terminal,
): WiredHost[] {
  if (own.host) return [{ host: own.host, pricePerHour: 0, stops: true }];
  const hidden = [...privatePaths(config, wiring.hosts), folder, ...files, ...(from ? [from.path] : [])];
  const trusted = wiring.chats.length === 0 && !written?.length && !from;
  return createHosts(wiring, config, { run: id, hidden, trusted, progress });
}

/** Builds what a run names. `made` are its hosts, where they were needed before the data was read. */
export async function createServices(
  spec: RunSpec,
  config: Config,
  progress: Terminal,
  redact: Redact,
  made?: WiredHost[],
): Promise<Services> {
  const { seed, folder, task, dataset, budget, wiring, own } = spec;
  const { loadPrompts } = await import("../conversation/prompts.ts");
  const prompts = loadPrompts(join(config.folder, "prompts"), loadInstructions(config));
  // A contest's folder may hold its answers.
  const contest = task.contest ? [task.contest.folder] : [];
  const hosts =
    made ??
    createRunHosts(spec, [...dataPaths(task), ...contest, ...(dataset?.files?.origins ?? [])], config, progress);
  const { evidence } = runFiles(folder);
  const needsPrice = budget.spend !== undefined;
  const chats = await createChats(wiring, config, { progress, evidence, needsPrice, own: own.chat });

  const mode =
    task.mode === "script"
      ? (await import("../search/script-mode.ts")).createScriptMode({ task, folder, progress })
      : (await import("../search/verified-mode.ts")).createVerifiedMode({
          task,
          dataset: dataset as Dataset,
          seed,
          budget,
          folder,
          progress,
        });
  const { withOrigin } = await import("../search/given.ts");
  return {
    ...chats,
    ...{ folder, hosts, mode: withOrigin(mode), prompts, progress, redact, install: config.install },
    warnings: [...(dataset?.warnings ?? []), ...mode.warnings],
  };
}

/** What a command has opened so far, to close however it ends. */
export class Resources {
  dataset?: Dataset;
  hosts?: WiredHost[];
  services?: Services;
  journal?: Journal;

  constructor(private terminal: Terminal) {}

  async close(): Promise<void> {
    this.terminal.close();
    const hosts = this.services?.hosts ?? this.hosts ?? [];
    await Promise.all([this.services && closeChats(this.services), closeHosts({ hosts })]);
    this.dataset?.close();
    this.journal?.close();
  }
}
