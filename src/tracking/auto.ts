import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { lockFolder } from "../lock.ts";
import { stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import { SERVER_ENV, serverArguments } from "./command.ts";
import { sparePort } from "./port.ts";
import { mlflowPython } from "./python.ts";

const POLL_MS = 200;
const START_MS = 10 * 60_000;
/** The server outlives the run, so it inherits no secret, and no MLFLOW_ setting that would move its store. */
const INHERITED = /^(PATH|HOME|USER(NAME|PROFILE)?|LANG|LC_\w+|TMPDIR|TE?MP|SYSTEMROOT|LD_LIBRARY_PATH|PYTHONPATH)$/i;

/** `startingUntil` is there until the server has been seen to listen. */
const noteSchema = z.object({ pid: z.int().min(2), port: z.int(), startingUntil: z.number().optional() });
type Note = z.infer<typeof noteSchema>;

/** A store that came home from a host. Its database opens only in the version of MLflow that wrote it. */
export interface Home {
  store: string;
  version: string;
}

/**
 * The server of nightfit's own store, started if there is none, and left running for the morning.
 * Each run may have a `home`, so the server of one ends with the process that started it.
 */
export async function ownServer(progress: Progress, signal: AbortSignal, home?: Home): Promise<{ port: number }> {
  const store = home?.store ?? stored("mlflow");
  const lock = await lockStore(store, signal);
  try {
    const old = readNote(store);
    const note = old && (await comesUp(old, signal)) ? old : await launch(store, home, old?.port, progress, signal);
    if (note.startingUntil) writeNote(store, { pid: note.pid, port: note.port });
    return note;
  } finally {
    closeSync(lock);
  }
}

export async function endServer(store: string): Promise<void> {
  const note = readNote(store);
  if (note && (await listens(note.port))) signalGroup(note.pid, "SIGKILL");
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
  home: Home | undefined,
  oldPort: number | undefined,
  progress: Progress,
  signal: AbortSignal,
) {
  const python = await mlflowPython(progress, signal, home?.version);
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
  const note = noteSchema.parse({ pid: server.pid, port, startingUntil: Date.now() + START_MS });
  if (home) process.once("exit", () => server.exitCode ?? server.signalCode ?? signalGroup(note.pid, "SIGTERM"));
  try {
    writeNote(store, note);
  } catch (error) {
    server.kill();
    throw error;
  }
  if (await comesUp(note, signal)) return note;
  server.kill();
  throw new Error(`its server did not start; see ${logFile}`);
}

async function comesUp({ pid, port, startingUntil = 0 }: Note, signal: AbortSignal): Promise<boolean> {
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

function readNote(store: string): Note | undefined {
  try {
    return noteSchema.parse(JSON.parse(readFileSync(join(store, "server.json"), "utf8")));
  } catch {
    return undefined;
  }
}

function writeNote(store: string, note: Note): void {
  writeFileSync(join(store, "server.json"), `${JSON.stringify(note)}\n`);
}
