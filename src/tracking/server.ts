// Finds MLflow's server, and starts it where it is nightfit's own: on this machine or on the host.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { createHost } from "../host/create.ts";
import { type Host, runToEnd } from "../host/host.ts";
import { lockFolder } from "../lock.ts";
import { stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import { type Server, serverAt } from "./client.ts";
import { sparePort } from "./port.ts";

/** No telemetry, no fetching of catalogues, and no job runner, which would hold a gigabyte. */
export const SERVER_ENV = {
  MLFLOW_DISABLE_TELEMETRY: "true",
  DO_NOT_TRACK: "true",
  MLFLOW_MODEL_CATALOG_URI: "",
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false",
  PYTHONUTF8: "1",
};

const SERVER_REQUIREMENTS = ["mlflow"];

/** The arguments of `mlflow` for a server on loopback whose store is its working folder. */
export function serverArguments(port: string): string[] {
  return [
    "server",
    "--host=127.0.0.1",
    "--port",
    port,
    "--workers=1",
    "--backend-store-uri=sqlite:///mlflow.db",
    "--artifacts-destination=./artifacts",
    "--uvicorn-opts=--no-access-log",
  ];
}

export type Target = { url: string } | { auto: true; fetched?: FetchedStore } | { host: Host };

/**
 * Gives a function that says where the target answers, and starts its server if it has none.
 * The user's credentials and workspace go only to the user's URL.
 */
export function locator(target: Target, progress: Progress): (signal: AbortSignal) => Promise<Server> {
  const at = ({ port }: { port: number }) => ({ url: `http://127.0.0.1:${port}` });
  if ("url" in target) return async () => serverAt(target.url);
  if ("auto" in target) return (signal) => ownServer(progress, signal, target.fetched).then(at);

  const argv = ["python", "-m", "mlflow", ...serverArguments("{port}")];
  const server = { name: "mlflow", requirements: SERVER_REQUIREMENTS, argv, env: SERVER_ENV };
  // One tunnel is enough: it reconnects, and restarts the server, by itself.
  let tunnel: Server | undefined;
  return async (signal) => (tunnel ??= at(await target.host.serve(server, signal)));
}

const POLL_MS = 200;
const START_MS = 10 * 60_000;
/** The server outlives the run, so it inherits no secret, and no MLFLOW_ setting that would move its store. */
const INHERITED = /^(PATH|HOME|USER(NAME|PROFILE)?|LANG|LC_\w+|TMPDIR|TE?MP|SYSTEMROOT|LD_LIBRARY_PATH|PYTHONPATH)$/i;

/** server.json in a store. `startingUntil` is there until the server has been seen to listen. */
const serverFileSchema = z.object({ pid: z.int().min(2), port: z.int(), startingUntil: z.number().optional() });
type ServerFile = z.infer<typeof serverFileSchema>;

/** A store that was copied from a host. Its database opens only in the version of MLflow that wrote it. */
export interface FetchedStore {
  store: string;
  version: string;
}

/**
 * The server of nightfit's own store, started if there is none, and left running after the run.
 * Each run may have a `fetched` store, so the server of one ends with the process that started it.
 */
export async function ownServer(
  progress: Progress,
  signal: AbortSignal,
  fetched?: FetchedStore,
): Promise<{ port: number }> {
  const store = fetched?.store ?? stored("mlflow");
  const lock = await lockStore(store, signal);
  try {
    const old = readServerFile(store);
    const running =
      old && (await comesUp(old, signal)) ? old : await launch(store, fetched, old?.port, progress, signal);
    if (running.startingUntil) writeServerFile(store, { pid: running.pid, port: running.port });
    return running;
  } finally {
    closeSync(lock);
  }
}

export async function endServer(store: string): Promise<void> {
  const running = readServerFile(store);
  if (running && (await listens(running.port))) signalGroup(running.pid, "SIGKILL");
}

async function lockStore(store: string, signal: AbortSignal): Promise<number> {
  while (true) {
    const lock = lockFolder(store);
    if (lock !== undefined) return lock;
    await sleep(POLL_MS, undefined, { signal });
  }
}

async function launch(
  store: string,
  fetched: FetchedStore | undefined,
  oldPort: number | undefined,
  progress: Progress,
  signal: AbortSignal,
) {
  const python = await mlflowPython(progress, signal, fetched?.version);
  // The same port keeps old links alive.
  const port = oldPort && !(await listens(oldPort)) ? oldPort : await sparePort();
  const logFile = join(store, "server.log");
  const log = openSync(logFile, "w");
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const server = spawn(python, ["-m", "mlflow", ...serverArguments(String(port))], {
    cwd: store,
    env: { ...Object.fromEntries(inherited), ...SERVER_ENV },
    stdio: ["ignore", log, log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  server.unref();
  await once(server, "spawn");
  const running = serverFileSchema.parse({ pid: server.pid, port, startingUntil: Date.now() + START_MS });
  if (fetched) process.once("exit", () => server.exitCode ?? server.signalCode ?? signalGroup(running.pid, "SIGTERM"));
  try {
    writeServerFile(store, running);
  } catch (error) {
    server.kill();
    throw error;
  }
  if (await comesUp(running, signal)) return running;
  server.kill();
  throw new Error(`its server did not start; see ${logFile}`);
}

async function comesUp({ pid, port, startingUntil = 0 }: ServerFile, signal: AbortSignal): Promise<boolean> {
  while (signalGroup(pid, 0)) {
    if (await listens(port)) return true;
    if (Date.now() > startingUntil) break;
    await sleep(POLL_MS, undefined, { signal });
  }
  return false;
}

/** Says whether the group is there. The worker goes on serving if only the command that started it is killed. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    if (process.platform !== "win32") return process.kill(-pid, signal);
    if (signal === 0) return process.kill(pid, 0);
    return spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true }).status === 0;
  } catch {
    return false;
  }
}

export async function listens(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(10_000) });
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

function readServerFile(store: string): ServerFile | undefined {
  try {
    return serverFileSchema.parse(JSON.parse(readFileSync(join(store, "server.json"), "utf8")));
  } catch {
    return undefined;
  }
}

function writeServerFile(store: string, running: ServerFile): void {
  writeFileSync(join(store, "server.json"), `${JSON.stringify(running)}\n`);
}

const WHERE = "import sys\nprint(sys.executable)\n";

/**
 * A Python on this machine that has MLflow. The local host makes the environment: an overlay on NIGHTFIT_PYTHON,
 * which installs nothing if that has MLflow, or else a whole one.
 */
async function mlflowPython(progress: Progress, signal: AbortSignal, version?: string): Promise<string> {
  const host = createHost(
    "local",
    { kind: "local", sandbox: false, pricePerHour: 0 },
    // The status line belongs to the loop.
    {
      run: "mlflow",
      environment: version ? `mlflow-${version}` : "mlflow",
      hidden: [],
      progress: { doing() {}, notice: (text) => progress.notice(text) },
    },
  );
  try {
    await host.connect(signal);
    await host.prepare(version ? [`mlflow==${version}`] : SERVER_REQUIREMENTS, signal);
    const { code, output } = await runToEnd(host, WHERE, [], signal);
    if (code !== 0) throw new Error("the Python of its environment does not run");
    return output.trimEnd().split("\n").at(-1) ?? "";
  } finally {
    await host.close();
  }
}
