import { EventEmitter, once } from "node:events";
import { closeSync, fdatasyncSync, openSync, truncateSync, writeFileSync } from "node:fs";
import { UserFault } from "../faults.ts";
import { lockFolder } from "../lock.ts";
import { runFiles } from "../run-folder.ts";
import type { Redact } from "../secrets.ts";
import type { Event } from "./events.ts";
import { type Contents, type Fold, RUN, readJournal } from "./read.ts";
import type { RunState } from "./state.ts";

type Header = Extract<Event, { type: "run" }>;
type Timed<Fact> = Fact & { at: number };

/** Fields that hold nightfit's own words, which stay readable even where a password happens to be one of them. */
const KEYWORDS = new Set(
  "type kind status source stop role sent verdict mode metric better reads share loss lost".split(" "),
);

/** An append-only record and the state that it folds to, held by one controller at a time. */
export class JournalFile<State, Fact extends { type: string }> {
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  readonly #fold: Fold<State, Timed<Fact>>;
  readonly #file: number;
  readonly #path: string;
  readonly #lock: number;
  readonly #redact: Redact;
  #lines: number;
  #bytes: number;
  readonly state: State;

  /** `lock` comes from `locked`, and `start` is what was read under it, or the first entry of a new file. */
  constructor(
    fold: Fold<State, Timed<Fact>>,
    folder: string,
    lock: number,
    redact: Redact,
    start: Contents<State> | Timed<Fact>,
  ) {
    this.#fold = fold;
    this.#lock = lock;
    this.#redact = redact;
    this.#path = runFiles(folder).journal;
    this.#file = openSync(this.#path, "a");
    [this.#lines, this.#bytes] = "at" in start ? [0, 0] : [start.lines, start.bytes];
    // By its path, since Windows truncates no file that is open for appending.
    truncateSync(this.#path, this.#bytes);
    this.state = "at" in start ? fold.begin(this.#write(start)) : start.state;
  }

  /** Returns once the event is on the disk and in the state. */
  record(event: Fact, at = Date.now()): void {
    const entry = this.#write({ ...event, at });
    this.#fold.apply(this.state, entry);
    this.#emitter.emit("entry", entry);
  }

  onEntry(listener: (entry: Timed<Fact>) => void): void {
    this.#emitter.on("entry", listener);
  }

  /** Waits for the next event, or `ms` at the most. */
  async changed(signal: AbortSignal, ms: number): Promise<void> {
    signal.throwIfAborted();
    const wait = new AbortController();
    const wake = (): void => wait.abort();
    const timer = setTimeout(wake, ms);
    signal.addEventListener("abort", wake);
    await once(this.#emitter, "entry", { signal: wait.signal }).catch(() => {});
    clearTimeout(timer);
    signal.removeEventListener("abort", wake);
    signal.throwIfAborted();
  }

  close(): void {
    closeSync(this.#file);
    closeSync(this.#lock);
  }

  /** Returns the entry as a reader will see it, so that a live run and a resumed one have the same state. */
  #write(entry: Timed<Fact>): Timed<Fact> {
    const numbered = { line: this.#lines + 1, ...entry };
    const mask = (key: string, value: unknown): unknown =>
      typeof value === "string" && !KEYWORDS.has(key) ? this.#redact(value) : value;
    const text = `${JSON.stringify(numbered, mask)}\n`;
    try {
      writeFileSync(this.#file, text);
      fdatasyncSync(this.#file);
    } catch (error) {
      truncateSync(this.#path, this.#bytes);
      throw error;
    }
    this.#lines++;
    this.#bytes += Buffer.byteLength(text);
    const { line, ...written } = JSON.parse(text);
    return written;
  }
}

/** A run's journal. */
export class Journal extends JournalFile<RunState, Event> {
  /**
   * Starts a run, once `prepare` has stored what a resume will need beside the journal. It may replace a run that
   * never got as far as a message or an attempt.
   */
  static async create(
    folder: string,
    header: Header,
    redact: Redact,
    { at = Date.now(), prepare = async () => {} } = {},
  ): Promise<Journal> {
    const lock = locked(folder);
    refuseUsed(folder);
    await prepare();
    return new Journal(RUN, folder, lock, redact, { ...header, at });
  }

  static open(folder: string, redact: Redact): Journal {
    const lock = locked(folder);
    const contents = readJournal(folder);
    if (!contents) throw new UserFault(`${folder} holds no run. Start one with \`nightfit run\`.`);
    return new Journal(RUN, folder, lock, redact, contents);
  }
}

export function refuseUsed(folder: string): void {
  const state = readJournal(folder)?.state;
  if (state && state.turns.length + state.attempts.length > 0) {
    throw new UserFault(`${folder} already holds a run. Go on with \`nightfit resume\`, or choose another --out.`);
  }
}

export function locked(folder: string): number {
  // The live page holds the lock for an instant whenever it looks for a controller.
  for (let tries = 0; tries < 5; tries++) {
    const lock = lockFolder(folder);
    if (lock !== undefined) return lock;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  }
  throw new UserFault(`Another nightfit is already running ${folder}. Stop that one first.`);
}
