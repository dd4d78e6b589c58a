import { existsSync, readFileSync } from "node:fs";
import { createInterface, type Interface } from "node:readline";
import { unlessAborted } from "../abort.ts";
import { replaceFile } from "../files.ts";
import { stored } from "../paths.ts";
import type { Redact } from "../secrets.ts";

/** npm passes a Ctrl-C on as well as the terminal does, so two that close together are one. */
const ECHO = 300;
const HISTORY = 500;
const GOODBYE = /^\/?(exit|quit)$/i;

/**
 * The person's questions and their Ctrl-C. The first interrupts the work, and a conversation then goes on.
 * One more before that has taken effect gives the work up, and a third exits at once.
 */
export class Keyboard {
  readonly #leave = new AbortController();
  readonly #abandon = new AbortController();
  /** nightfit is to exit, once what is running has been interrupted. */
  readonly leave = this.#leave.signal;
  readonly abandon = this.#abandon.signal;
  readonly #input: { reader: Interface; lines: AsyncIterator<string> } | undefined;
  #work: AbortController | undefined;
  #closed = false;
  #last = 0;

  constructor(interactive: boolean, redact: Redact) {
    const leave = (): void => this.#onSignal(true);
    process.on("SIGINT", () => this.#onSignal(!interactive)).on("SIGTERM", leave);
    // A question that needs nobody outlasts its terminal.
    process.on("SIGHUP", interactive ? leave : () => {});
    if (!interactive) return;

    const file = stored("ask-history");
    const reader = createInterface({
      input: process.stdin,
      output: process.stdin.isTTY ? process.stderr : undefined,
      history: existsSync(file) ? readFileSync(file, "utf8").split("\n") : [],
      historySize: HISTORY,
      removeHistoryDuplicates: true,
    });
    reader.on("history", (lines) => replaceFile(file, redact(lines.join("\n"))));
    reader.on("SIGINT", () => {
      if (this.#work || !reader.line) return this.#onSignal(false);
      reader.write(null, { ctrl: true, name: "e" });
      reader.write(null, { ctrl: true, name: "u" });
    });
    reader.on("close", () => {
      this.#closed = true;
    });
    this.#input = { reader, lines: reader[Symbol.asyncIterator]() };
  }

  /** Undefined at the end of the input. A line that ends in a backslash goes on in the next. */
  async question(signal: AbortSignal): Promise<string | undefined> {
    let text = "";
    while (this.#input) {
      const { reader, lines } = this.#input;
      reader.setPrompt(text ? "  " : "> ");
      if (!this.#closed) reader.prompt(true);
      const { done, value } = await unlessAborted(lines.next(), signal);
      if (done) break;
      text += value.replace(/\\$/, "\n");
      if (value.endsWith("\\")) continue;
      text = text.trim();
      if (text) return GOODBYE.test(text) ? undefined : text;
    }
    return undefined;
  }

  async interruptible(work: (interrupt: AbortSignal) => Promise<void>): Promise<void> {
    this.#work = new AbortController();
    await work(AbortSignal.any([this.#work.signal, this.leave])).finally(() => {
      this.#work = undefined;
    });
    this.leave.throwIfAborted();
  }

  close(): void {
    this.#input?.reader.close();
  }

  #onSignal(leaves: boolean): void {
    if (Date.now() - this.#last < ECHO) return;
    this.#last = Date.now();
    if (this.abandon.aborted) process.exit(130);
    const again = this.leave.aborted || this.#work?.signal.aborted;
    if (leaves || again || !this.#work) this.#leave.abort();
    if (again) this.#abandon.abort();
    this.#work?.abort();
  }
}
