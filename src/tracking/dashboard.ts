// Keeps a run's dashboard within reach after the run: where it was, and a copy of a host's store.

import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { replaceFile } from "../files.ts";
import type { Host } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import { stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import { runFiles } from "../run-folder.ts";
import type { Client } from "./client.ts";
import { nightLink } from "./link.ts";
import { ofRun } from "./records.ts";
import { endServer, type FetchedStore, listens, ownServer } from "./server.ts";

const locationSchema = z.object({
  /** Where the tracker last found the run, and the experiment's id there. */
  url: z.url({ protocol: /^https?$/ }).optional(),
  workspace: z.string().optional(),
  experiment: z.string().optional(),
  /** The experiment has the night's saved view. */
  view: z.boolean().optional(),
  /** The store that was fetched from the host: the MLflow that wrote it, and the experiment's id in it. */
  home: z.object({ version: z.string().regex(/^\d[\w.]*$/), experiment: z.string() }).optional(),
});

/** mlflow.json in a run's folder, by which its dashboard is found again. */
type Location = z.infer<typeof locationSchema>;

export function readLocation(folder: string): Location {
  try {
    return locationSchema.parse(JSON.parse(readFileSync(runFiles(folder).mlflow, "utf8")));
  } catch {
    return {};
  }
}

export function updateLocation(folder: string, change: Location): void {
  replaceFile(runFiles(folder).mlflow, `${JSON.stringify({ ...readLocation(folder), ...change })}\n`);
}

const DATABASE = "mlflow.db";
const SNAPSHOT = "servers/mlflow";

/** The copy of the host's store in a run's folder, if it has been fetched. */
export function fetchedStore(folder: string): (FetchedStore & { experiment: string }) | undefined {
  const { home } = readLocation(folder);
  const store = join(folder, "mlflow");
  return home && existsSync(join(store, DATABASE)) ? { ...home, store } : undefined;
}

/** Copies the host's database, and this night's files. Those of earlier nights were fetched with them. */
export async function fetchStore(
  { host, client, experiment, folder }: { host: Host; client: Client; experiment: string; folder: string },
  state: RunState,
  signal: AbortSignal,
): Promise<void> {
  const version = await client.version();
  const ids = new Set((await client.search(experiment, ofRun(state))).flatMap((run) => [run.id, ...run.models]));
  await host.snapshot("mlflow", signal);
  const files = await host.list(SNAPSHOT, signal);
  const database = files.filter(({ path }) => path === DATABASE);
  if (database.length === 0) throw new Error(`${host.name} has no ${DATABASE}`);

  const store = join(folder, "mlflow");
  await endServer(store);
  for (const log of ["wal", "shm", "journal"]) await rm(join(store, `${DATABASE}-${log}`), { force: true });
  // The database first: it is small, and is the dashboard even if the time runs out on the files.
  await host.fetch(SNAPSHOT, database, store, signal);
  updateLocation(folder, { url: undefined, home: { version, experiment } });
  const own = files.filter(({ path }) => path.startsWith("artifacts/") && path.split("/").some((id) => ids.has(id)));
  await host.fetch(SNAPSHOT, own, store, signal);
  await host.remove([SNAPSHOT], signal);
}

/**
 * The run's MLflow link, or undefined where it has none. Starts the server of a store on this machine where needed,
 * which takes some seconds, and throws if that fails. The server of a store that was fetched ends with this process.
 */
export async function findDashboard(
  state: RunState,
  folder: string,
  progress: Progress,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { mlflow } = state.wiring;
  const { url, workspace, experiment, view } = readLocation(folder);
  if (mlflow === "off") return undefined;
  if (mlflow !== "auto" && mlflow !== "host")
    return url && mlflow.startsWith(url) ? nightLink({ url, workspace }, experiment, state, view) : mlflow;
  // The tunnel of a night that is still running.
  if (mlflow === "host" && url && (await listens(Number(new URL(url).port))))
    return nightLink({ url }, experiment, state, view);

  const fetched = mlflow === "host" ? fetchedStore(folder) : undefined;
  if (mlflow === "host" ? !fetched : !existsSync(stored("mlflow"))) return undefined;
  progress.doing("Starting MLflow");
  const { port } = await ownServer(progress, signal, fetched);
  return nightLink({ url: `http://127.0.0.1:${port}` }, fetched?.experiment ?? experiment, state, view);
}
