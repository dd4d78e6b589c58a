import { z } from "zod";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { budgetKeys, readFlags } from "../config/values.ts";
import { Unreachable, UserFault } from "../faults.ts";
import type { Host } from "../host/host.ts";
import { claimId, isCopy, newRunId } from "../journal/copies.ts";
import type { Budget } from "../journal/events.ts";
import { Journal } from "../journal/journal.ts";
import type { RunState } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { standing } from "../report/lines.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { extended } from "../search/budget.ts";
import type { Redact } from "../secrets.ts";
import { counted } from "../text.ts";
import { changedData } from "./changed-data.ts";
import { checkChats } from "./chats.ts";
import { execute, finishLocally, type Invocation, lacksModel, type RunEnd } from "./execute.ts";
import { checkHosts } from "./hosts.ts";
import { metricPython } from "./metric-file.ts";
import { createServices, Resources } from "./services.ts";
import { checkWiring, resolveWiring, wiringFlags } from "./wiring.ts";

const LINK_BACK_WITHIN = 20_000;

export async function resumeRun(
  folder: string,
  given: Record<string, unknown>,
  invocation: Invocation,
): Promise<RunEnd> {
  const flags = readFlags(wiringFlags, given);
  const more = readFlags(z.object(budgetKeys), given);
  // The journal names the config, and the config says what is secret. Nothing is written before both are read.
  let redact: Redact = (text) => text;
  const journal = Journal.open(folder, (text) => redact(text));
  const terminal = new Terminal(invocation.output, (text) => redact(text));
  const resources = Object.assign(new Resources(terminal), { journal });
  try {
    const { state } = journal;
    const config = loadConfig(flags.config ?? state.wiring.config);
    redact = loadEnvironment(config, flags.mlflow);
    const wiring = resolveWiring(flags, config, state.wiring, invocation);
    checkWiring(wiring, state.task, state.from);
    const { reopens, budget } = resumedBudget(state, more);
    const searches = reopens || !state.stop;
    const refits = !searches && lacksModel(folder, state);
    const works = searches || refits || !state.delivery;

    const table = state.task.mode === "verified" ? await import("../problem/index.ts") : undefined;
    const python = works && state.task.custom ? await metricPython(config, terminal) : undefined;
    let dataset = await table?.loadDataset(runFiles(folder).table, python);
    resources.dataset = dataset;
    // The split is stored only once a host is set up.
    if (dataset && state.from?.kind === "run") {
      const { readSeen, sealingNew } = await import("../problem/seen/seen.ts");
      dataset = sealingNew(dataset, readSeen(folder, dataset.labels.y.length));
    }
    const copy = isCopy(state.id, folder, state.startedIn) ? newRunId() : undefined;
    const services = await createServices(
      {
        ...state,
        written: [...state.written, ...state.queue, ...state.looks],
        id: copy ?? state.id,
        folder,
        dataset,
        budget,
        wiring,
        own: invocation,
      },
      config,
      terminal,
      redact,
    );
    resources.services = services;
    terminal.line(`Resuming ${shortPath(folder)} after ${counted(state.attempts.length, "attempt")}`);
    if (copy) terminal.line("It is a copy, so it gets a workspace on the host and a record in MLflow of its own.");
    if (!works) terminal.line("It is finished. A budget option extends it, as in `nightfit resume --time 1h`.");

    terminal.doing("Checking the host and the chat");
    const { signal } = new AbortController();
    // Whatever ended the last controller may have the link down for a moment yet.
    const reconnect = (host: Host): Promise<void> =>
      host.connect(AbortSignal.timeout(LINK_BACK_WITHIN), true).catch(() => host.connect(signal));
    const wanted = services.hosts.filter(({ host }) => wiring.mlflow === "host" && !state.released.has(host.name));
    const nameLocal = (error: unknown): never => {
      if (!(error instanceof Unreachable) || searches) throw error;
      throw new Unreachable([error.message, ...finishLocally(services, { ...state, delivery: undefined })].join("\n"));
    };
    if (works) await checkHosts(services, reconnect, budget.spend).catch(nameLocal);
    else await Promise.allSettled(wanted.map(({ host }) => host.connect(signal)));
    if (searches) await checkChats(services, state.turns.length > 0, signal);

    journal.record({ type: "resumed", budget, wiring, reopens, refits, id: copy }, invocation.began);
    claimId(state.id, folder);
    if (searches) terminal.line(standing(state, invocation.began));
    const changes = changedData(state);
    for (const text of changes) if (state.warnings.includes(text)) terminal.notice(text);
    services.warnings.push(...changes);
    return await execute(services, journal, config, invocation);
  } finally {
    await resources.close();
  }
}

/** A search that had ended goes on where it was interrupted, or where the options give it more. */
function resumedBudget(state: RunState, more: Partial<Budget>): { reopens: boolean; budget: Budget } {
  const { attemptTime, patience, ...limits } = more;
  if (Object.keys(limits).length === 0) {
    const reopens = state.delivery !== undefined && ["interrupted", "exhausted", "stalled"].includes(state.stop ?? "");
    return { reopens, budget: { ...state.budget, ...more } };
  }
  if (state.stop === "spend" && more.spend === undefined) {
    throw new UserFault("This run has spent its money. Add --spend with the further amount.");
  }
  return { reopens: state.stop !== undefined, budget: extended(state, more) };
}
