import { styleText } from "node:util";
import { createLogUpdate } from "log-update";
import type { Concern, Progress } from "../progress.ts";
import type { Redact } from "../secrets.ts";
import { printable } from "../text.ts";
import type { Tone } from "./lines.ts";

const COLOURS = { good: "green", bad: "red", warning: "yellow", faint: "dim" } as const;
const LIVE_LINES = 6;
/** Piped output is a log that someone will read, so a script's flood is cut there. All of it is in output.txt. */
const PIPED_LINES_A_SECOND = 50;
const BAR = 24;

/** Lines that stay, and under them on a terminal a live view: the output's tail, the activity and the standing. */
export class Terminal implements Progress {
  readonly #stream: NodeJS.WritableStream & Partial<Pick<NodeJS.WriteStream, "isTTY" | "columns" | "hasColors">>;
  readonly #redact: Redact;
  readonly #live: ReturnType<typeof createLogUpdate> | undefined;
  readonly #timer: NodeJS.Timeout;
  #doing = { text: "", share: undefined as number | undefined, since: 0, printed: true };
  #tail: string[] = [];
  #burst = { since: 0, lines: 0 };
  /** The troubles that were told before anyone listened. */
  #early: [string, Concern][] = [];
  #onTrouble = (text: string, concern: Concern): void => void this.#early.push([text, concern]);
  /** Gives the live view's last lines. */
  footer: () => string[] = () => [];
  /** Hears each line that stays. */
  onLine: (text: string, tone: Tone) => void = () => {};

  constructor(stream: NodeJS.WritableStream, redact: Redact) {
    this.#stream = stream;
    this.#redact = redact;
    this.#live = this.#stream.isTTY ? createLogUpdate(stream, { showCursor: true }) : undefined;
    this.#timer = setInterval(() => this.#draw(), 200).unref();
  }

  get isLive(): boolean {
    return this.#live !== undefined;
  }

  get activity(): string {
    return this.#safe(this.#doing.text);
  }

  line(text: string, tone: Tone = "plain"): void {
    const safe = this.#safe(text);
    this.#live?.clear();
    this.#doing.printed = true;
    this.#stream.write(`${this.#paint(safe, tone)}\n`);
    this.onLine(safe, tone);
  }

  notice = (text: string, concern?: Concern): void => {
    this.line(text, "warning");
    if (concern) this.#onTrouble(text, concern);
  };

  /** Hears each notice of a trouble, beginning with those so far. */
  onTrouble(listener: (text: string, concern: Concern) => void): void {
    this.#onTrouble = listener;
    for (const [text, concern] of this.#early.splice(0)) listener(text, concern);
  }

  doing = (text: string, share?: number): void => {
    if (share === undefined) this.#tail = [];
    const goesOn = share !== undefined && this.#doing.share !== undefined;
    this.#doing = goesOn ? { ...this.#doing, text, share } : { text, share, since: Date.now(), printed: false };
  };

  output = (line: string): void => {
    if (this.#live) {
      this.#tail = [...this.#tail.slice(1 - LIVE_LINES), line];
      return;
    }
    if (Date.now() - this.#burst.since > 1000) this.#burst = { since: Date.now(), lines: 0 };
    this.#burst.lines++;
    if (this.#burst.lines <= PIPED_LINES_A_SECOND) this.#stream.write(`  | ${line.slice(0, 500)}\n`);
    else if (this.#burst.lines === PIPED_LINES_A_SECOND + 1) this.#stream.write("  | […]\n");
  };

  ring(): void {
    if (this.#live) this.#stream.write("\u0007");
  }

  close(): void {
    this.#onTrouble = () => {};
    clearInterval(this.#timer);
    this.#live?.clear();
  }

  #draw(): void {
    const { text, share, since, printed } = this.#doing;
    const seconds = Math.floor((Date.now() - since) / 1000);
    if (!this.#live) {
      if (printed || seconds < 1 || !text) return;
      this.#doing.printed = true;
      this.#stream.write(`${this.#safe(text)}\n`);
      return;
    }
    const filled = Math.round(BAR * Math.min(1, Math.max(0, share ?? 0)));
    const bar = share === undefined ? "" : `${"█".repeat(filled)}${"░".repeat(BAR - filled)} `;
    const clip = (line: string): string =>
      this.#safe(line)
        .replace(/\s/g, " ")
        .slice(0, (this.#stream.columns || 80) - 1);
    const lines = [
      ...this.#tail.map((line) => this.#paint(clip(`  │ ${line}`), "faint")),
      ...(text ? [clip(`${bar}${seconds}s  ${text}`)] : []),
      ...this.footer().map((line) => this.#paint(clip(line), "faint")),
    ];
    if (lines.length > 0) this.#live(lines.join("\n"));
  }

  #safe(text: string): string {
    return this.#redact(printable(text));
  }

  #paint(text: string, tone: Tone | "faint"): string {
    return tone === "plain" || !this.#stream.isTTY || !this.#stream.hasColors?.()
      ? text
      : styleText(COLOURS[tone], text);
  }
}
