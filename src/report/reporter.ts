import pino from "pino";
import { isHalted } from "../chat/chat.ts";
import { keepCopy, markWritten } from "../edited-results.ts";
import { errorMessage } from "../faults.ts";
import type { Entry } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import { LEFT_OUT } from "../progress.ts";
import { runFiles } from "../run-folder.ts";
import type { Redact } from "../secrets.ts";
import { activity, describeSetback, lineFor, standing } from "./lines.ts";
import { type Notify, notify } from "./notify.ts";
import { replyLines } from "./reply-lines.ts";
import { writeSummary } from "./summary.ts";
import type { Terminal } from "./terminal.ts";

const SUMMARY_EVERY = 10_000;
const HOUR = 3_600_000;
/** No step of nightfit's own keeps a timer waiting this long. */
const ASLEEP = 180_000;

interface Options {
  folder: string;
  journal: Journal;
  terminal: Terminal;
  redact: Redact;
  notify: Notify | undefined;
}

/** Shows a run to the person: on the terminal, in log.jsonl and summary.json, and by calling them. It never throws. */
export class Reporter {
  readonly #options: Options;
  readonly #calls: Promise<void>[] = [];
  readonly #calledFor = new Map<string, boolean>();
  readonly log: pino.Logger;
  #warnings: number;
  #summarised = 0;
  readonly #watch: NodeJS.Timeout;
  #behind = false;
  #reportedLink: string | undefined;
  #calledToAnswer = 0;
  #mirror: NodeJS.Timeout | undefined;
  link: string | undefined;

  constructor(options: Options) {
    const { folder, journal, terminal, redact } = options;
    this.#options = options;
    this.#warnings = journal.state.warnings.length;
    const file = pino.destination({ dest: runFiles(folder).log, sync: true }).on("error", () => {});
    this.log = pino({ base: { run: journal.state.id }, hooks: { streamWrite: redact } }, file);
    terminal.onLine = (text, tone) => this.log[tone === "warning" ? "warn" : "info"](text);
    terminal.footer = () => [
      ...activity(journal.state, Date.now()),
      standing(journal.state, Date.now()),
      ...(this.link ? [`MLflow: ${this.link}`] : []),
    ];
    journal.onEntry((entry) => this.#show(entry));
    let ticked = Date.now();
    this.#watch = setInterval(() => {
      const lasted = Date.now() - ticked;
      ticked += lasted;
      if (lasted > ASLEEP) terminal.notice("This computer slept, or nightfit was frozen.", { kind: "asleep", lasted });
    }, 1000).unref();
  }

  call(text: string): void {
    const { terminal, redact, journal, notify: to } = this.#options;
    terminal.ring();
    if (!to) return;
    const sent = notify(to, redact(`nightfit ${journal.state.name}: ${text}`));
    this.#calls.push(
      sent.catch((error) => terminal.notice(`The notification failed: ${errorMessage(error)}`, LEFT_OUT)),
    );
  }

  summarise(): void {
    const { folder, journal } = this.#options;
    this.#summarised = Date.now();
    try {
      writeSummary(folder, journal.state);
    } catch (error) {
      this.#options.terminal.notice(`summary.json could not be written: ${errorMessage(error)}`);
    }
  }

  /** Gives the standing, once a second, to a view other than the terminal. */
  mirror(show: (lines: string[]) => void): void {
    const { journal, terminal, redact } = this.#options;
    const lines = (): string[] =>
      [terminal.activity, ...activity(journal.state, Date.now()), standing(journal.state, Date.now())].filter(Boolean);
    this.#mirror = setInterval(() => show(lines().map(redact)), 1000).unref();
  }

  /** Writes report.html and notebook.ipynb. */
  async writeReports(): Promise<void> {
    const { folder, journal, terminal } = this.#options;
    terminal.doing("Writing the report");
    await this.#write("notebook.ipynb", async () =>
      (await import("./notebook.ts")).writeNotebook(folder, journal.state),
    );
    await this.#writeReport();
  }

  /** Brings summary.json and report.html up to date with what happened after them: MLflow's last calls, the hosts' stop. */
  async catchUp(): Promise<void> {
    if (!this.#behind && this.#reportedLink === this.link) return;
    await this.#writeReport();
    this.summarise();
  }

  #writeReport(): Promise<void> {
    const { folder, journal } = this.#options;
    return this.#write("report.html", async () => {
      const { writeReport } = await import("./html/report.tsx");
      const { report } = runFiles(folder);
      const kept = keepCopy(folder, report);
      [this.#behind, this.#reportedLink] = [false, this.link];
      // A server that nightfit started ends with the run.
      const lasting = !["auto", "host"].includes(journal.state.wiring.mlflow);
      await writeReport(folder, journal.state, lasting ? this.link : undefined);
      markWritten(folder, report);
      return kept;
    });
  }

  /** `write` may give a line on a copy that it kept. */
  async #write(name: string, write: () => Promise<string | undefined>): Promise<void> {
    const { terminal } = this.#options;
    await write().then(
      (kept) => kept && terminal.notice(kept),
      (error) => terminal.notice(`${name} could not be written: ${errorMessage(error)}`, LEFT_OUT),
    );
  }

  async close(): Promise<void> {
    clearInterval(this.#watch);
    clearInterval(this.#mirror);
    await Promise.all(this.#calls);
  }

  #show(entry: Entry): void {
    const { terminal, journal } = this.#options;
    const { state } = journal;
    const line = lineFor(entry, state);
    for (const { text, tone } of [line ?? [], replyLines(entry, state)].flat()) terminal.line(text, tone);
    if (entry.type === "replied" && entry.question) this.#callToAnswer(entry.question, entry.at);
    if (entry.type === "trouble" || entry.type === "warning") this.#behind = true;
    for (const text of state.warnings.slice(this.#warnings)) terminal.line(`Warning: ${text}`, "warning");
    this.#warnings = state.warnings.length;

    if (entry.type === "asked" || entry.type === "replied") this.log.info({ message: entry.turn }, entry.type);
    if (entry.type === "setback") this.log.warn({ message: entry.turn, ...entry.setback }, entry.type);
    if (entry.type === "setback" || entry.type === "replied") this.#callIfBlocked(entry);
    if (!terminal.isLive) this.#narrate(entry);
    if (entry.type === "finished" || (entry.type === "ended" && entry.at - this.#summarised > SUMMARY_EVERY))
      this.summarise();
  }

  /** Piped output has no live view, so the chat's turns are told in lines. */
  #narrate(entry: Entry): void {
    const { terminal, journal } = this.#options;
    const { state } = journal;
    if (entry.type === "asked" && !state.outages.has(entry.chat)) {
      terminal.line(`Waiting for ${entry.chat} to answer message ${entry.turn} · ${standing(state, entry.at)}`);
    } else if (entry.type === "started" && entry.source === "chat") {
      terminal.line(`Running attempt ${entry.attempt}: ${entry.idea}`);
    }
  }

  /** A person who has not answered is not called again within the hour. */
  #callToAnswer(question: string, at: number): void {
    const hinted = this.#options.journal.state.hints.at(-1)?.at ?? 0;
    if (at - this.#calledToAnswer < HOUR && hinted < this.#calledToAnswer) return;
    this.#calledToAnswer = at;
    this.call(`the chat asks: ${question}`);
  }

  /** Once for each time that a chat needs the person, however often it is tried meanwhile. */
  #callIfBlocked(entry: Extract<Entry, { type: "setback" | "replied" }>): void {
    const chat = this.#options.journal.state.turns[entry.turn - 1]?.chat ?? "";
    if (entry.type === "replied") this.#calledFor.delete(chat);
    else if (entry.setback.kind === "blocked" && this.#calledFor.get(chat) !== isHalted(entry.setback)) {
      this.#calledFor.set(chat, isHalted(entry.setback));
      this.call(`a chat needs you. ${describeSetback(chat, entry.setback)}`);
    }
  }
}
