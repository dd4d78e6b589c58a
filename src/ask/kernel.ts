import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { race } from "../abort.ts";
import { UserFault } from "../faults.ts";
import { type Host, HostReset } from "../host/host.ts";
import { shipped } from "../paths.ts";
import { jsonIn, oneLine } from "../text.ts";

const SOURCES = ["kernel.py", "outputs.py", "fonts.py"];
const MOST_RESULT_BYTES = 128 * 2 ** 20;

const text = z.string();
const newsSchema = z.object({ ready: z.boolean(), cell: z.number(), text, done: z.boolean() }).partial();
const reportSchema = z.object({
  status: z.enum(["ok", "error", "timeout", "interrupted"]),
  lost: z.enum(["died", "memory", "hung"]).nullable(),
  outputs: z.array(
    z.union([
      z.object({ kind: z.enum(["stdout", "stderr"]), text }),
      z.object({ kind: z.literal("display"), text, html: text.optional(), png: text.optional() }),
      z.object({ kind: z.literal("error"), name: text, value: text, text }),
    ]),
  ),
  names: z.array(text).nullable(),
  saved: z.array(z.object({ path: text, size: z.int().nonnegative() })),
});

export type Report = z.infer<typeof reportSchema>;

/** One Jupyter kernel, held by a job on the host. Every call can be repeated, by a later controller too. */
export class Kernel {
  readonly #job: string;
  #offset = 0;
  #partial = "";
  #ready = false;
  #lastWords = "";
  readonly #done = new Set<number>();

  constructor(
    private readonly host: Host,
    readonly number: number,
  ) {
    this.#job = `kernel-${number}`;
  }

  start(seconds: number, signal: AbortSignal): Promise<void> {
    const files = SOURCES.map((name) => [name, readFileSync(shipped("src/python/ask", name), "utf8")]);
    return this.host.start({ id: this.#job, files: Object.fromEntries(files), argv: ["kernel.py"], seconds }, signal);
  }

  submit(cell: number, code: string, seconds: number, signal: AbortSignal): Promise<void> {
    return this.#post(`${cell}.cell`, JSON.stringify({ code, seconds }), signal);
  }

  interrupt(cell: number, signal: AbortSignal): Promise<void> {
    return this.#post(`${cell}.stop`, "stop", signal);
  }

  /** Waits for a cell's end. Throws a HostReset where the kernel went without a word. */
  async result(cell: number, onText: (text: string) => void, signal: AbortSignal): Promise<Report> {
    const finished = new AbortController();
    const onOutput = (chunk: Buffer): void => {
      this.#read(chunk, cell, onText);
      if (this.#done.has(cell)) finished.abort();
    };
    const follow = async (signal: AbortSignal): Promise<void> => {
      const { kind } = await this.host.follow(this.#job, this.#offset, onOutput, signal);
      if (this.#ready || kind !== "exited") return;
      throw new UserFault(
        `The Jupyter kernel does not start on ${this.host.name}: ${oneLine(this.#lastWords, 300)}\n` +
          "Check the host's `python`, or remove that key to get an environment of nightfit's own.",
      );
    };
    if (!this.#done.has(cell)) {
      await race(signal, follow, async (signal) => void (await once(finished.signal, "abort", { signal })));
    }

    const file = await this.host.read(`jobs/${this.#job}/${cell}.result`, MOST_RESULT_BYTES, signal);
    const report = reportSchema.safeParse(jsonIn(file?.toString() ?? "")).data;
    if (!report) throw new HostReset(`its job on ${this.host.name} has ended`);
    return report;
  }

  end(signal: AbortSignal): Promise<void> {
    return this.host.remove([`jobs/${this.#job}`], signal);
  }

  #read(chunk: Buffer, cell: number, onText: (text: string) => void): void {
    this.#offset += chunk.length;
    const lines = (this.#partial + chunk.toString()).split("\n");
    this.#partial = lines.pop() ?? "";
    for (const line of lines) {
      const news = newsSchema.safeParse(jsonIn(line)).data;
      if (!news) this.#lastWords = line || this.#lastWords;
      else if (news.ready) this.#ready = true;
      else if (news.done) this.#done.add(news.cell ?? 0);
      else if (news.cell === cell) onText(news.text ?? "");
    }
  }

  async #post(name: string, content: string, signal: AbortSignal): Promise<void> {
    const folder = await mkdtemp(join(tmpdir(), "nightfit-"));
    try {
      await writeFile(join(folder, name), content);
      await this.host.put(join(folder, name), `jobs/${this.#job}/${name}`, signal);
    } finally {
      await rm(folder, { recursive: true });
    }
  }
}
