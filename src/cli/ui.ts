import { z } from "zod";
import { allRuns, findRun } from "../app/folders.ts";
import { hasDisplay } from "../chat/browser/launch.ts";
import { readFlags } from "../config/values.ts";
import { errorMessage, UserFault } from "../faults.ts";
import { journalKind } from "../journal/read.ts";
import { shortPath } from "../paths.ts";
import { follower } from "../report/live/runs.ts";
import { type ServeOptions, serve } from "../report/live/server.ts";
import { Terminal } from "../report/terminal.ts";

const PORT_RULE = "must be a whole number from 0 to 65535";

const uiFlags = z.object({
  port: z.string().regex(/^\d+$/, PORT_RULE).transform(Number).pipe(z.number().max(65_535, PORT_RULE)).optional(),
  open: z.boolean(),
  mlflow: z.boolean(),
});

const isRun = (folder: string): boolean => journalKind(folder) === "run";

export async function ui(named: string | undefined, given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(uiFlags, given);
  const first = (named === undefined ? allRuns().find(isRun) : undefined) ?? findRun(named);
  if (!isRun(first)) {
    const holds = journalKind(first) === "ask" ? "a conversation of `nightfit ask`" : "a journal that cannot be read";
    throw new UserFault(`${shortPath(first)} holds ${holds}. Name the folder of a \`nightfit run\`.`);
  }

  const terminal = new Terminal(process.stdout, (text) => text);
  const over = new AbortController();
  try {
    const folders = (): string[] => allRuns(first).filter(isRun);
    const mlflowLink: ServeOptions["mlflowLink"] = flags.mlflow ? dashboards(terminal, over.signal) : () => undefined;
    const currentState = follower();
    terminal.doing("Reading the run");
    const state = currentState(first);
    const page = await serve({ first, folders, currentState, mlflowLink }, flags.port);
    terminal.doing("");
    const ended = new Promise((end) => process.on("SIGINT", end).on("SIGTERM", end).on("SIGHUP", end));
    terminal.line(`${shortPath(first)} is at ${page.url}`);
    terminal.line("Whoever has this address can steer the run. Ctrl-C closes the page, and leaves the run alone.");
    if (flags.open && (hasDisplay() || process.env.BROWSER)) void browse(page.url, terminal);
    mlflowLink(first, state);
    await ended;
    page.close();
    return 0;
  } finally {
    over.abort();
    terminal.close();
  }
}

async function browse(url: string, terminal: Terminal): Promise<void> {
  const fail = (): void => terminal.notice("No browser could be opened. Paste the address into one.");
  await (await import("open")).default(url).then((child) => child.on("error", fail), fail);
}

/** Finds each shown night's MLflow link in the background, since a server may have to start. */
function dashboards(terminal: Terminal, signal: AbortSignal): ServeOptions["mlflowLink"] {
  const [links, asked] = [new Map<string, string | undefined>(), new Set<string>()];
  return (folder, state) => {
    const find = async (): Promise<void> => {
      const link = await (await import("../tracking/dashboard.ts")).findDashboard(state, folder, terminal, signal);
      if (link && link !== links.get(folder)) terminal.line(`MLflow: ${link}`);
      links.set(folder, link);
    };
    // A link gets better once a young run has reached MLflow, and changes when a store is fetched from the host.
    const stage = [folder, state.wiring.mlflow, Boolean(state.best), state.finishes, state.released.size].join();
    if (state.wiring.mlflow !== "off" && !asked.has(stage)) {
      asked.add(stage);
      find()
        .catch((error) => signal.aborted || terminal.notice(`MLflow's dashboard is not there: ${errorMessage(error)}`))
        .finally(() => terminal.doing(""));
    }
    return links.get(folder);
  };
}
