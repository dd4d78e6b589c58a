import { execFile } from "node:child_process";
import { mkdir, open, readFile, readlink, rm, stat, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { errorMessage, UserFault } from "../../faults.ts";

/** Chromium's lock is a link to "host-pid". Beside it, nightfit notes which of its processes started that browser. */
const LOCK = "SingletonLock";
const OWNER = "nightfit-owner";
const HEARTBEAT = 10_000;

export class ProfileInUse extends UserFault {
  constructor(profile: string, by = "another browser") {
    super(`The browser profile ${profile} is in use by ${by}.\nClose it, or give this chat another \`profile:\`.`);
  }
}

const readLock = (profile: string) => readlink(join(profile, LOCK)).catch(() => null);

/** On Windows, Chromium has no such link. It keeps this file open, and shares it with no other writer. */
async function isHeldOnWindows(profile: string): Promise<boolean> {
  if (process.platform !== "win32") return false;
  return open(join(profile, "lockfile"), "r+").then(
    (file) => file.close().then(() => false),
    ({ code }) => code === "EBUSY",
  );
}

/** Empty once the process has ended. */
async function commandLine(pid: number): Promise<string> {
  if (process.platform === "linux") return readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
  const listed = promisify(execFile)("ps", ["-ww", "-o", "args=", "-p", String(pid)]);
  return listed.then(({ stdout }) => stdout).catch(() => "");
}

/**
 * Waits until a browser can start on the profile. A lock is removed only when its browser is gone, and a browser
 * is ended only when a nightfit that has since died started it.
 */
export async function freeProfile(profile: string, signal?: AbortSignal, patience = 5000): Promise<void> {
  await mkdir(profile, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new UserFault(
      `Cannot make the browser profile: ${errorMessage(error)}\nSet \`profile:\` to a folder of yours.`,
    );
  });
  const started = performance.now();
  while (await isHeldOnWindows(profile)) {
    if (performance.now() - started > patience) throw new ProfileInUse(profile);
    await sleep(100, undefined, { signal });
  }
  for (let lock = await readLock(profile); lock; lock = await readLock(profile)) {
    const [, host, digits] = /^(.*)-(\d+)$/.exec(lock) ?? [];
    const pid = Number(digits);
    const command = await commandLine(pid);
    // A Mac takes a new name from each network that it joins.
    const local = host === hostname() || command.includes(`--user-data-dir=${profile}`);
    if (!(local ? command.includes("--user-data-dir") : await beating(profile))) {
      await rm(join(profile, LOCK), { force: true });
      return;
    }
    const waited = performance.now() - started;
    const orphan = local && (await orphaned(profile, lock));
    if (waited > patience + (orphan ? 10_000 : 0)) throw new ProfileInUse(profile, local ? `process ${pid}` : host);
    // It normally notices by itself that its controller is gone, and saves its cookies on the way out.
    if (orphan && waited > 3000) end(pid);
    await sleep(100, undefined, { signal });
  }
}

async function orphaned(profile: string, lock: string): Promise<boolean> {
  const [owned, controller] = (await readFile(join(profile, OWNER), "utf8").catch(() => "")).split("\n");
  return owned === lock && !(await commandLine(Number(controller)));
}

/** Another host's processes cannot be seen: it may share this folder, or be this container before a restart. */
async function beating(profile: string): Promise<boolean> {
  const owner = await stat(join(profile, OWNER)).catch(() => null);
  return owner !== null && Date.now() - owner.mtimeMs < 3 * HEARTBEAT;
}

function end(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
}

/** Marks the browser that now holds the profile as this process's, until the returned function is called. */
export async function ownProfile(profile: string): Promise<() => void> {
  const lock = await readLock(profile);
  const mark = () => writeFile(join(profile, OWNER), `${lock}\n${process.pid}`).catch(() => {});
  await mark();
  const timer = setInterval(mark, HEARTBEAT).unref();
  return () => clearInterval(timer);
}
