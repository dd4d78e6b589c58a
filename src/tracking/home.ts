import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Host } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import { endServer, type Home } from "./auto.ts";
import type { Client } from "./client.ts";
import { amendNote, readNote } from "./note.ts";
import { ofRun } from "./records.ts";

const DATABASE = "mlflow.db";
const SNAPSHOT = "servers/mlflow";

/** The copy of the host's store in a run's folder, if it has come home. */
export function fetchedStore(folder: string): (Home & { experiment: string }) | undefined {
  const { home } = readNote(folder);
  const store = join(folder, "mlflow");
  return home && existsSync(join(store, DATABASE)) ? { ...home, store } : undefined;
}

/** Copies the host's database, and this night's files. Those of earlier nights came home with them. */
export async function bringHome(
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
  amendNote(folder, { url: undefined, home: { version, experiment } });
  const own = files.filter(({ path }) => path.startsWith("artifacts/") && path.split("/").some((id) => ids.has(id)));
  await host.fetch(SNAPSHOT, own, store, signal);
  await host.remove([SNAPSHOT], signal);
}
