import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import which from "which";
import { errorMessage, Unreachable, UserFault } from "../../faults.ts";
import type { Reply, Usage } from "../chat.ts";

/** What a program needs to start, find its sign-in and reach the network. No key or other route to a bill is among them. */
const INHERITED = new RegExp(
  "^(PATH|HOME|USER|LOGNAME|TZ|LANG|LC_\\w+|TMPDIR|XDG_\\w+|DBUS_SESSION_BUS_ADDRESS|(HTTPS?|ALL|NO)_PROXY" +
    "|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|DO_NOT_TRACK|VOLTA_HOME|(ASDF|MISE)_(\\w+_)?DIR" +
    "|PATHEXT|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|TE?MP|USER(NAME|PROFILE)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA|PROGRAM(DATA|FILES.*))$",
  "i",
);
const PATIENCE = 60_000;

export function inherited(...more: string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => INHERITED.test(name) || more.includes(name)),
  );
}

/** A maker's command, with the folder and the environment that it runs in. */
export interface Program {
  command: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/**
 * On Windows npm installs a .cmd file, which only a shell can start. What it points to is started instead, so that no
 * shell reads the arguments or stands between nightfit and the process that it may have to stop.
 */
export function findCommand(name: string, advice: string): string[] {
  const file = which.sync(name, { nothrow: true });
  if (!file) throw new UserFault(`The command ${name} was not found.\n${advice}`);
  if (!/\.cmd$/i.test(file)) return [file];
  const target = readFileSync(file, "utf8").match(/"%~?dp0%?\\([^"]+)"\s+%\*/)?.[1];
  if (!target)
    throw new UserFault(`${file} is not one of npm's. Set the chat's \`executable\` to the .exe that it starts.`);
  const path = join(dirname(file), ...target.split("\\"));
  return /\.[cm]?js$/.test(path) ? [process.execPath, path] : [path];
}

/** Off Windows it outlives nightfit, and Ctrl-C does not reach it. On Windows that would open a console each time. */
export function start(
  { command: [file, ...first], cwd, env }: Program,
  args: string[],
  stdio: "pipe" | number[] = "pipe",
): ChildProcessWithoutNullStreams {
  return spawn(file, [...first, ...args], {
    cwd,
    env,
    stdio,
    detached: process.platform !== "win32",
    windowsHide: true,
  }) as ChildProcessWithoutNullStreams;
}

/** Ends the process and those that it started. */
export function stop(child: ChildProcess): void {
  if (!child.pid || child.exitCode !== null || child.signalCode) return;
  try {
    process.kill(process.platform === "win32" ? child.pid : -child.pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

/** Runs one of the command's quick subcommands. */
export async function query(
  program: Program,
  args: string[],
  signal: AbortSignal,
): Promise<{ out: string; err: string }> {
  const child = start(program, args);
  child.stdin.on("error", () => {}).end();
  const late = AbortSignal.timeout(PATIENCE);
  try {
    const closed = once(child, "close", { signal: AbortSignal.any([signal, late]) });
    const [out, err] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
    return { out, err };
  } catch (error) {
    signal.throwIfAborted();
    const fault = late.aborted ? "gave no answer in a minute" : `did not start: ${errorMessage(error)}`;
    throw new Unreachable(`${program.command.at(-1)} ${fault}.\nCheck that it runs by itself.`);
  } finally {
    stop(child);
  }
}

/** What a command's output says of one message. */
export type Outcome =
  | (Omit<Reply, "kind" | "usage"> & {
      session: string;
      usage: Usage;
      /** The reply was paid for beyond the plan, whose limit lifts at this time, if that is known. */
      paidUntil?: number | null;
    })
  | { error: string; status?: number; limit?: { until: number | null } };

/** What one maker's command is told, and how its output is read. */
export interface Driver {
  /** Whether the usage that it reports is the whole conversation's, and not the last reply's. */
  cumulative: boolean;
  /** Finds the command, and sees that it is signed in to a plan. Throws a UserFault. */
  prepare(signal: AbortSignal): Promise<{ program: Program; signIn: string }>;
  /** Where the plan can be asked before a message: whether it is used up, and until when. */
  exhausted?(program: Program, signal: AbortSignal): Promise<{ until: number | null } | undefined>;
  /** The arguments for a message, which goes to stdin. */
  args(session: string | undefined): string[];
  /** Undefined while the events hold no end. */
  read(events: unknown[]): Outcome | undefined;
  signInAdvice: string;
}

/** The events that have this shape. */
export function eventsLike<T>(events: unknown[], shape: { safeParse(event: unknown): { data?: T } }): T[] {
  return events.flatMap((event) => shape.safeParse(event).data ?? []);
}
