import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage } from "../../faults.ts";
import { jsonIn } from "../../text.ts";
import type { Message } from "../chat.ts";
import { type Program, start, stop } from "./program.ts";

const TICK = 200;

/** One run of a command. Its input and output are files, so it can finish, and be read, after nightfit was killed. */
export class Call {
  private readonly folder: string;

  constructor(parent: string, { text, conversation }: Message) {
    const key = createHash("sha256")
      .update(`${conversation?.history.length ?? 0} ${text}`)
      .digest("hex");
    this.folder = join(parent, key.slice(0, 32));
  }

  private read(name: string): string {
    const file = join(this.folder, name);
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  }

  get events(): unknown[] {
    return this.read("out")
      .split("\n")
      .flatMap((line) => jsonIn(line) ?? []);
  }

  /** The command's last words on stderr, for where it ended with no event that says why. */
  get complaint(): string {
    const lines = this.read("err").trim().split("\n");
    return lines.findLast((line) => /^error/i.test(line)) ?? lines.at(-1) ?? "";
  }

  /** Resolves when the command has ended or was stopped. Rejects only when the signal aborts. */
  async run(program: Program, args: string[], prompt: string, seconds: number, signal: AbortSignal): Promise<void> {
    const at = (name: string): string => join(this.folder, name);
    this.remove();
    mkdirSync(this.folder, { recursive: true });
    writeFileSync(at("in"), prompt);
    const files = [openSync(at("in"), "r"), openSync(at("out"), "w"), openSync(at("err"), "w")];
    const child = start(program, args, files);
    for (const file of files) closeSync(file);
    const late = AbortSignal.timeout(seconds * 1000);
    try {
      const ended = once(child, "exit", { signal: AbortSignal.any([signal, late]) });
      writeFileSync(at("pid"), String(child.pid));
      await ended;
    } catch (error) {
      signal.throwIfAborted();
      writeFileSync(at("err"), `\nError: ${late.aborted ? `no reply came in ${seconds} s` : errorMessage(error)}`);
    } finally {
      stop(child);
      rmSync(at("pid"), { force: true });
    }
  }

  /** Waits for a command that an earlier nightfit started. It is never killed, since its id may by now be another's. */
  async outlast(isOver: () => boolean, seconds: number, signal: AbortSignal): Promise<void> {
    const pid = Number(this.read("pid"));
    if (!pid) return;
    const deadline = statSync(join(this.folder, "pid")).mtimeMs + seconds * 1000;
    while (isAlive(pid) && !isOver() && Date.now() < deadline) await sleep(TICK, undefined, { signal });
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
