import { devNull } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { timeLeft } from "../conversation/budget.ts";
import { CAP, type Host, HostReset, withinCap } from "../host/host.ts";
import type { JournalFile } from "../journal/journal.ts";
import type { Progress } from "../progress.ts";
import { allowed, type InstallPolicy } from "../search/installs.ts";
import { Output } from "../search/output.ts";
import type { Redact } from "../secrets.ts";
import { counted } from "../text.ts";
import type { Event, RawResult } from "./events.ts";
import { savedFiles, stageInputs, workingFolder } from "./files.ts";
import { Kernel } from "./kernel.ts";
import { nextStep, type State } from "./state.ts";

const REQUIREMENTS = ["ipykernel", "pandas", "scikit-learn", "matplotlib", "matplotlib-fontja"];
/** The cells' working folder, in the host's workspace. */
export const WORK = "work";
const MOST_NAMED = 40;

export interface Description {
  data: string;
  files: string;
}

interface Parts {
  folder: string;
  journal: JournalFile<State, Event>;
  install: InstallPolicy;
  progress: Progress & { output(line: string): void };
  host: Host;
  pricePerHour: number;
  redact: Redact;
  preview(folder: string): Promise<string>;
}

/** The host as set up for a conversation: its packages, the data, the cells' folder and the current kernel. */
export class KernelSession {
  readonly host: Host;
  readonly #parts: Parts;
  readonly #home: string;
  #isReady = false;
  #kernel: Kernel | undefined;
  #submitted = 0;
  #preview: Promise<string> | undefined;

  constructor(parts: Parts) {
    this.host = parts.host;
    this.#parts = parts;
    this.#home = workingFolder(parts.folder, parts.journal.state.setting);
  }

  async ready(signal: AbortSignal): Promise<void> {
    while (!this.#isReady) {
      try {
        await this.#setUp(signal);
        this.#isReady = true;
      } catch (error) {
        if (!(error instanceof HostReset)) throw error;
      }
    }
  }

  reset(): void {
    this.#isReady = false;
  }

  async describe(signal: AbortSignal): Promise<Description> {
    await this.ready(signal);
    const inputs = this.#preview ? undefined : stageInputs(this.#home);
    this.#preview ??= inputs ? this.#parts.preview(inputs) : Promise.resolve("");
    return { data: await this.#preview, files: savedFiles(this.#home).slice(0, MOST_NAMED).join(", ") };
  }

  async run(cell: number, code: string, signal: AbortSignal): Promise<RawResult> {
    const kernel = await this.#current(signal);
    // Noted first: a cell whose sending was cut off may still have arrived.
    this.#submitted = cell;
    await kernel.submit(cell, code, this.#parts.journal.state.budget.attemptTime / 1000, signal);
    this.#parts.progress.doing(`Running step ${cell}`);
    return this.#collect(kernel, cell, signal);
  }

  holds(cell: number): boolean {
    return this.#submitted === cell;
  }

  async interrupt(cell: number, signal: AbortSignal): Promise<RawResult> {
    const kernel = await this.#current(signal);
    await kernel.interrupt(cell, signal);
    this.#parts.progress.doing(`Interrupting step ${cell}`);
    return this.#collect(kernel, cell, signal);
  }

  /** Ends the kernel. The files stay on the host, and at home. */
  async close(signal: AbortSignal): Promise<void> {
    const { journal } = this.#parts;
    if (!journal.state.host) return;
    const kernel = this.#kernel ?? new Kernel(this.host, journal.state.kernel.number);
    try {
      await kernel.end(signal);
    } finally {
      journal.record({ type: "lost", loss: "closed" });
    }
  }

  async #setUp(signal: AbortSignal): Promise<void> {
    const { journal, host, pricePerHour, install, progress } = this.#parts;
    const { state } = journal;
    progress.doing(`Setting up the host ${host.name}`);
    const info = await host.prepare(REQUIREMENTS, signal);
    if (!state.host) for (const text of info.warnings) progress.notice(text);
    journal.record({ type: "host", info, pricePerHour });
    const installed = new Set(state.steps.flatMap(({ result }) => allowed(install, result?.installed ?? [])));
    for (const requirement of installed) await host.install([requirement], signal);
    const inputs = stageInputs(this.#home);
    if (inputs) await host.useData({ local: inputs }, signal);

    // A kernel that outlived its controller may have newer files than these.
    const live = state.kernel.used || nextStep(state)?.started;
    const there = new Set(live ? (await host.list(WORK, signal)).map(({ path }) => path) : []);
    const limit = pLimit(8);
    const send = (path: string): Promise<void> => host.put(join(this.#home, path), `${WORK}/${path}`, signal);
    await Promise.all(savedFiles(this.#home).flatMap((path) => (there.has(path) ? [] : limit(send, path))));
    await this.#current(signal);
  }

  /** The kernel that the journal names. One that has run a cell is only ever adopted: a new one would pass for it. */
  async #current(signal: AbortSignal): Promise<Kernel> {
    const { state } = this.#parts.journal;
    if (this.#kernel?.number === state.kernel.number) return this.#kernel;
    await this.#kernel?.end(signal);
    const kernel = new Kernel(this.host, state.kernel.number);
    if (!state.kernel.used) await kernel.start(Math.max(0, timeLeft(state, Date.now())) / 1000 + 60, signal);
    this.#kernel = kernel;
    return kernel;
  }

  async #collect(kernel: Kernel, cell: number, signal: AbortSignal): Promise<RawResult> {
    const { redact, progress } = this.#parts;
    const live = new Output(devNull, redact, progress.output);
    const { status, outputs, lost, names, saved } = await kernel
      .result(cell, (text) => live.write(Buffer.from(text)), signal)
      .finally(() => live.close());
    const files = withinCap(saved.filter(({ path }) => !/(^|\/)\./.test(path)));
    await this.host.fetch(WORK, files, this.#home, signal).catch((error) => {
      // A cell may have put a file where an earlier one made a folder, which is no reason to stop.
      if (error.code !== "EISDIR" && error.code !== "ENAMETOOLONG") throw error;
      progress.notice(`A file of step ${cell} stays on the host: ${error.message}`);
    });
    if (files.length < saved.length) {
      const left = counted(saved.length - files.length, "file");
      progress.notice(`${left} of step ${cell} stay on the host: ${CAP} come home from one cell.`);
    }
    return {
      status,
      outputs,
      lost: lost ?? undefined,
      names: names ?? undefined,
      saved: files.map(({ path }) => path),
    };
  }
}
