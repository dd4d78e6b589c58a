import { basename, dirname, extname, resolve } from "node:path";
import { z } from "zod";
import { type Config, loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { hostConfig } from "../config/lookup.ts";
import { budgetKeys, readFlags, seed } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import { claimId, newRunId } from "../journal/copies.ts";
import { type Budget, FORMAT, type Task, type Wiring } from "../journal/events.ts";
import { Journal, refuseUsed } from "../journal/journal.ts";
import { fixedMetric } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { metricOf } from "../problem/metrics/catalog.ts";
import { duration } from "../report/lines.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { DEFAULT_BUDGET } from "../search/budget.ts";
import { PRELOAD, REQUIREMENTS } from "../validate/runner.ts";
import { fingerprints } from "./changed-data.ts";
import { checkChats } from "./chats.ts";
import { prepareRun } from "./contest.ts";
import type { Invocation, RunEnd } from "./execute.ts";
import { newRunFolder } from "./folders.ts";
import { checkHosts, type WiredHost } from "./hosts.ts";
import { createRunHosts, createServices, Resources, type RunSpec } from "./services.ts";
import { tableFiles, taskFlags } from "./task.ts";
import { checkWiring, resolveWiring, wiringFlags } from "./wiring.ts";

const runFlags = z.object({
  ...taskFlags.shape,
  ...wiringFlags.shape,
  out: z.string().optional(),
  seed: seed.default(0),
});

export async function startRun(
  named: string | undefined,
  typed: Record<string, unknown>,
  invocation: Invocation,
): Promise<RunEnd> {
  const origins = typed.from === undefined ? undefined : await import("./from/origin.ts");
  const { data, flags: given, source } = origins?.findSource(named, typed) ?? { data: named, flags: typed };
  const flags = readFlags(runFlags, given);
  const config = loadConfig(flags.config);
  const budget = { ...DEFAULT_BUDGET, ...config.budget, ...readFlags(z.object(budgetKeys), given) };
  const redact = loadEnvironment(config, flags.mlflow);
  const wiring = resolveWiring(flags, config, undefined, invocation);
  const terminal = new Terminal(invocation.output, redact);
  const resources = new Resources(terminal);
  try {
    const name = runName(data ?? flags.remoteData);
    const folder = newRunFolder(name, flags.out);
    refuseUsed(folder);
    const start = { id: newRunId(), seed: flags.seed, folder, budget, wiring, own: invocation, from: source };
    if (source?.taken) terminal.line(`Taken from ${shortPath(source.path)}: ${source.taken}`);
    const files = tableFiles(data, flags);
    resources.hosts = files && createRunHosts(start, files, config, terminal);
    const warming = warmUp(resources.hosts ?? [], start, config);

    terminal.doing("Reading the data");
    const late = new AbortController();
    const tooLong = `Reading the data takes more than the whole --time of ${duration(budget.time)}. Give more time, or fewer columns or rows.`;
    const left = Math.min(invocation.began + budget.time - Date.now(), 2 ** 31 - 1);
    const timer = setTimeout(() => late.abort(new UserFault(tooLong)), left);
    const reading = prepareRun(data, flags, config, terminal, late.signal);
    const prepared = await reading.finally(() => clearTimeout(timer));
    const { task } = prepared;
    resources.dataset = prepared.dataset;
    checkWiring(wiring, task);
    checkFit(task, budget, wiring, source !== undefined);
    if (prepared.dataset) terminal.line(prepared.dataset.inferred);
    const origin = source && (await origins?.settleOrigin(source, prepared, start, terminal, redact));
    const { dataset } = origin ?? prepared;
    resources.dataset = dataset;
    const spec = { ...start, task, dataset };

    const services = await createServices(spec, config, terminal, redact, resources.hosts);
    resources.services = services;
    terminal.doing("Checking the host and the chat");
    const { signal } = new AbortController();
    const { execute } = await import("./execute.ts");
    await warming;
    await checkHosts(services, (host) => host.connect(signal), budget.spend);
    await checkChats(services, false, signal);

    const header = { type: "run", format: FORMAT, id: spec.id, name, seed: spec.seed, task, budget, wiring } as const;
    const began = { folder, fingerprints: fingerprints(task), from: origin?.from };
    const journal = await Journal.create(folder, { ...header, ...began }, redact, {
      at: invocation.began,
      prepare: async () => dataset?.save(runFiles(folder).table),
    });
    resources.journal = journal;
    claimId(spec.id, folder);
    terminal.line(
      `Run ${shortPath(folder)}: chat ${wiring.chats.join(", ") || "none"}, host ${services.hosts.map(({ host }) => host.name).join(", ")}`,
    );
    return await execute(services, journal, config, invocation);
  } finally {
    await resources.close();
  }
}

/**
 * Python's imports take longer than reading most tables, so this machine begins them meanwhile. No other host is
 * reached before the input has passed its checks, and a fault here shows again in those of the hosts.
 */
function warmUp(
  hosts: WiredHost[],
  { folder, wiring, own }: Pick<RunSpec, "folder" | "wiring" | "own">,
  config: Config,
): Promise<unknown> {
  const warming = { requirements: REQUIREMENTS, preload: PRELOAD, data: runFiles(folder).hostData };
  const local = hosts.filter((_, index) => !own.host && hostConfig(config, wiring.hosts[index]).kind === "local");
  return Promise.allSettled(local.map(({ host }) => host.warm?.(warming, new AbortController().signal)));
}

function checkFit(task: Task, { until }: Budget, { chats }: Wiring, given: boolean): void {
  if (chats.length === 0 && !task.builtin && !given) {
    throw new UserFault("With --chat none and --builtin off there is nothing to run. Change one of them.");
  }
  const { min, max } = metricOf(task);
  if (until !== undefined && fixedMetric({ task }) && (until < min || until > max)) {
    throw new UserFault(`--until ${until} cannot be reached: ${task.metric} lies between ${min} and ${max}.`);
  }
}

/** A file called train.csv says less than its folder does. */
function runName(path: string | undefined): string {
  if (path === undefined) return "run";
  const stem = basename(resolve(path).replace(/\.gz$/i, ""), extname(path.replace(/\.gz$/i, "")));
  const name = /^(train(ing)?|data|input|public)$/i.test(stem) ? basename(dirname(resolve(path))) : stem;
  return name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40) || "run";
}
