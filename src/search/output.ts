import { closeSync, openSync, writeSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import type { Redact } from "../secrets.ts";
import { printable } from "../text.ts";

const KEPT = 2 ** 20;
const LONGEST_LINE = 2 ** 16;
/** More than any secret, so that one is never split where a long line is. */
const OVERLAP = 2 ** 12;

/** A job's output on its way to the file and the screen, in flat memory, without control sequences or secrets. */
export class Output {
  readonly #decoder = new StringDecoder("utf8");
  readonly #file: number;
  readonly #redact: Redact;
  readonly #show: (line: string) => void;
  #partial = "";
  #head = "";
  #tail = "";
  #skipped = false;
  #unwritten = Buffer.alloc(0);

  constructor(path: string, redact: Redact, show: (line: string) => void) {
    this.#file = openSync(path, "a");
    this.#redact = redact;
    this.#show = show;
  }

  write(chunk: Buffer): void {
    const lines = (this.#partial + this.#decoder.write(chunk)).split(/(?<=\n|\r(?=[^\r\n]))/);
    this.#partial = lines.at(-1)?.endsWith("\n") ? "" : (lines.pop() ?? "");
    if (this.#partial.length > LONGEST_LINE) {
      const masked = this.#redact(this.#partial);
      lines.push(masked.slice(0, -OVERLAP));
      this.#partial = masked.slice(-OVERLAP);
    }
    this.#take(lines);
    try {
      this.#flush();
    } catch {
      // The job may have filled this disk, which its end puts right. Otherwise `close` throws.
    }
  }

  /** Returns the head and the tail of all that was written. */
  close(): string {
    try {
      this.#take([this.#partial + this.#decoder.end()].filter(Boolean));
      this.#flush();
    } finally {
      closeSync(this.#file);
    }
    return this.#head + (this.#skipped ? "\n[…]\n" : "") + this.#tail;
  }

  #flush(): void {
    while (this.#unwritten.length > 0)
      this.#unwritten = this.#unwritten.subarray(writeSync(this.#file, this.#unwritten));
  }

  #take(lines: string[]): void {
    let text = "";
    for (const raw of lines) {
      const line = this.#redact(printable(raw)).replace(/\n$/, "");
      this.#show(line);
      // A line that the next one overwrites is a progress bar's frame: shown, but not kept.
      if (!raw.endsWith("\r") || /score/i.test(line)) text += `${line}\n`;
    }
    this.#unwritten = Buffer.concat([this.#unwritten, Buffer.from(text)]);
    const room = KEPT - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * KEPT) [this.#tail, this.#skipped] = [this.#tail.slice(-KEPT), true];
  }
}
