import { readdirSync, readFileSync } from "node:fs";
import { unlessAborted } from "../abort.ts";
import { UserFault } from "../faults.ts";
import { shipped } from "../paths.ts";
import { HostReset, Preempted } from "./host.ts";
import { type Link, LinkDown, type Program } from "./transport.ts";

/** What the agent is told when it starts. */
export interface Settings {
  name: string;
  run: string;
  workdir: string;
  python: string;
  /** Whether that interpreter's packages are used. */
  overlay: boolean;
  environment: string;
  /** Without a sandbox, `optional` goes on, `wanted` refuses a chat's code, and `required` refuses the settings. */
  sandbox: "off" | "optional" | "wanted" | "required";
  network: boolean;
  hidden: string[];
  mount?: string;
}

export interface Reply<T> {
  result: T;
  body: Buffer;
}

/** The host cannot reach its package index. */
export class Offline extends Error {}

const READY = "\nnightfit-agent-ready\n";
const MAX_FRAME = 256 * 2 ** 20;
const ERRORS: Record<string, new (text: string) => Error> = { UserFault, Reset: HostReset, Preempted, Offline };
const BOOT = [
  "import sys",
  'sys.version_info < (3, 9) and sys.exit("it is older than 3.9")',
  "sys.path = list(filter(None, sys.path))",
  "import json",
  "settings = json.loads(sys.stdin.buffer.readline())",
  'exec(settings["sources"]["boot.py"])',
  "boot(settings)",
].join("; ");

function sources(): Record<string, string> {
  const names = readdirSync(shipped("src/python/host")).filter((name) => name.endsWith(".py"));
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(shipped("src/python/host", name), "utf8")]));
}

/** The controller's end of one running src/python/host/agent.py. */
export class Agent {
  alive = true;
  private waiting = new Map<number, { resolve(reply: Reply<unknown>): void; reject(error: Error): void }>();
  private lastId = 0;
  private chunks: Buffer[] = [];
  private size = 0;
  private needed = 8;

  private constructor(
    readonly link: Link,
    private program: Program,
  ) {}

  static async start(link: Link, settings: Settings, signal: AbortSignal): Promise<Agent> {
    const program = await unlessAborted(link.run([settings.python, "-c", BOOT]), signal);
    const agent = new Agent(link, program);
    let said = "";
    program.stderr.on("data", (chunk) => {
      said = (said + chunk).slice(-2000);
    });
    program.stdin.on("error", () => {}); // `ended` tells
    program.stdin.write(`${JSON.stringify({ ...settings, sources: sources() })}\n`);
    const ended = program.ended.then((code) => {
      agent.drop();
      // Above 128 is a shell's word for killed.
      if (code === null || code > 128) return new LinkDown(`The connection to ${settings.name} broke.`);
      const cause = said.trim().split("\n").at(-1) || (code === 127 ? "not found" : `exit code ${code}`);
      return new UserFault(
        `Cannot run ${settings.python} on ${settings.name}: ${cause}.\n` +
          "Install Python 3.9 or later there, or name one in the host's `python` (NIGHTFIT_PYTHON for local).",
      );
    });
    try {
      const failure = await unlessAborted(Promise.race([agent.greeted(), ended]), signal);
      if (failure) throw failure;
      return agent;
    } catch (error) {
      agent.drop();
      throw error;
    }
  }

  /** Passes over what a login shell prints. The agent says no more until it is asked. */
  private greeted(): Promise<void> {
    const { stdout } = this.program;
    let heard = "";
    return new Promise((resolve) => {
      const listen = (chunk: Buffer) => {
        heard = heard.slice(-READY.length) + chunk.toString("latin1");
        if (!heard.includes(READY)) return;
        stdout.off("data", listen).on("data", (frames: Buffer) => this.receive(frames));
        resolve();
      };
      stdout.on("data", listen);
    });
  }

  private receive(chunk: Buffer): void {
    if (!this.alive) return;
    this.chunks.push(chunk);
    this.size += chunk.length;
    try {
      while (this.size >= this.needed) {
        const bytes = this.chunks.length > 1 ? Buffer.concat(this.chunks) : this.chunks[0];
        const bodyAt = 8 + bytes.readUInt32BE(0);
        const end = bodyAt + bytes.readUInt32BE(4);
        if (end > MAX_FRAME) throw new RangeError("not a frame");
        const whole = bytes.length >= end;
        this.chunks = [whole ? bytes.subarray(end) : bytes];
        this.size = this.chunks[0].length;
        this.needed = whole ? 8 : end;
        if (whole) this.settle(JSON.parse(bytes.toString("utf8", 8, bodyAt)), bytes.subarray(bodyAt, end));
      }
    } catch {
      this.drop();
    }
  }

  private settle(head: { id: number; result: unknown; error?: [string, string] }, body: Buffer): void {
    const waiter = this.waiting.get(head.id);
    if (head.error) waiter?.reject(new (ERRORS[head.error[0]] ?? Error)(head.error[1]));
    else waiter?.resolve({ result: head.result, body });
  }

  private send(head: object, body?: Buffer): void {
    const text = Buffer.from(`12345678${JSON.stringify(head)}`);
    text.writeUInt32BE(text.length - 8, 0);
    text.writeUInt32BE(body?.length ?? 0, 4);
    this.program.stdin.write(text);
    if (body?.length) this.program.stdin.write(body);
  }

  /** Calls a method of request.py's Request. */
  async call<T>(op: string, args: object, signal: AbortSignal, body?: Buffer): Promise<Reply<T>> {
    signal.throwIfAborted();
    if (!this.alive) throw new LinkDown("The connection broke.");
    const id = ++this.lastId;
    const reply = new Promise<Reply<unknown>>((resolve, reject) => this.waiting.set(id, { resolve, reject }));
    this.send({ id, op, args }, body);
    try {
      return (await unlessAborted(reply, signal)) as Reply<T>;
    } finally {
      this.waiting.delete(id);
      if (signal.aborted && this.alive) this.send({ id, op: "abort" });
    }
  }

  private drop(): void {
    this.alive = false;
    this.program.stdin.end();
    this.link.close();
    for (const { reject } of this.waiting.values()) reject(new LinkDown("The connection broke."));
  }

  async close(): Promise<void> {
    this.alive = false;
    this.program.stdin.end();
    await unlessAborted(this.program.ended, AbortSignal.timeout(5000)).catch(() => {});
    this.drop();
  }
}
