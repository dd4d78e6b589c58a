import { digest } from "../deliver/refit.ts";
import type { RunState } from "../journal/state.ts";
import { attemptArtifacts, resultArtifacts, type Uploader } from "./artifacts.ts";
import { type Client, isFinal, type Run, type Status } from "./client.ts";
import { describeNight } from "./description.ts";
import { datasetInput } from "./input.ts";
import { publishModel } from "./model.ts";
import {
  attemptRecord,
  chart,
  type Ended,
  endTime,
  finishRecord,
  nightStatus,
  ofRun,
  parentRecord,
  TAG,
} from "./records.ts";

/** The most attempts that are written between two updates of the parent. */
const BATCH = 20;
/** How often an idle mirror writes, which is how it learns of a dead server or a deleted experiment. */
export const HEARTBEAT_MS = 30_000;

export interface Connection {
  client: Client;
  uploader: Uploader;
  /** The run's folder. */
  folder: string;
}

/**
 * One night as MLflow holds it. The parent's tags count what is whole there, and are written in the same call as
 * its chart. After any failure, open a new mirror: it reads that count and adopts the children that lie beyond it.
 */
export class Mirror {
  readonly experiment: string;
  readonly #connection: Connection;
  readonly #parent: Run;
  #attempts: number;
  #finishes: number;
  #best: number | undefined;
  #begun = new Map<number, Run>();
  #uploaded = new Map<string, number>();
  #status: { value: Status; at: number } | undefined;
  #description: string | undefined;
  #published: { finish: number; lines: string[] } | undefined;

  private constructor(connection: Connection, experiment: string, parent: Run, state: RunState) {
    this.experiment = experiment;
    this.#connection = connection;
    this.#parent = parent;
    this.#attempts = countIn(parent, TAG.attempts);
    this.#finishes = countIn(parent, TAG.finishes);
    this.#best = chart(state.attempts.slice(0, this.#attempts), state).best;
  }

  static async open(connection: Connection, experimentName: string, state: RunState): Promise<Mirror> {
    const { client } = connection;
    const experiment = await client.experiment(experimentName);
    const { name, identity, params, tags } = parentRecord(state);
    const found = await client.search(experiment, `${ofRun(state)} and tags.\`${TAG.kind}\` = 'night'`);
    // Of two parents, the one in use is the one that was written to.
    found.sort((a, b) => countIn(b, TAG.attempts, -1) - countIn(a, TAG.attempts, -1));
    const parent = found[0] ?? (await client.create(experiment, name, state.startedAt, identity));
    if (parent.deleted) await client.change(parent, "restore");
    const isNew = parent.tags[TAG.attempts] === undefined;
    await client.log(parent, isNew ? { params, tags: { ...tags, [TAG.attempts]: "0" } } : { tags });
    const mirror = new Mirror(connection, experiment, parent, state);
    if (!parent.hasDataset) await mirror.#logDataset(state);
    if (!isNew) await mirror.#adopt(state);
    return mirror;
  }

  /** How many attempts, from the first, are whole in MLflow. */
  get attempts(): number {
    return this.#attempts;
  }

  /** The number of the last finish that is whole in MLflow, files and model included. */
  get delivered(): number {
    return ["FINISHED", "FAILED"].includes(this.#status?.value ?? "") ? (this.#published?.finish ?? 0) : 0;
  }

  /** What the person is told of the model. */
  get results(): string[] {
    return this.#published?.lines ?? [];
  }

  /** Writes some of what is missing, and says whether that was all. `last` says that the program is ending. */
  async step(state: RunState, last: boolean): Promise<boolean> {
    const batch = this.#next(state);
    if (batch.length > 0) {
      if (this.#status?.value !== "RUNNING") await this.#setStatus("RUNNING", state);
      for (const attempt of batch) await this.#write(attempt, state);
      const { metrics, best } = chart(batch, state, this.#best);
      const attempts = this.#attempts + batch.length;
      await this.#connection.client.log(this.#parent, { metrics, tags: { [TAG.attempts]: String(attempts) } });
      this.#attempts = attempts;
      this.#best = best;
      return false;
    }
    const status = nightStatus(state, last);
    if (status !== "RUNNING") await this.#finish(state);
    const stale = Date.now() - (this.#status?.at ?? 0) >= HEARTBEAT_MS;
    if (last || stale || status !== this.#status?.value) await this.#setStatus(status, state);
    await this.#publish(state);
    if (last) await this.#sweep(state);
    return true;
  }

  #next(state: RunState): Ended[] {
    const batch: Ended[] = [];
    for (const attempt of state.attempts.slice(this.#attempts, this.#attempts + BATCH)) {
      if (!attempt.outcome) break;
      batch.push({ ...attempt, outcome: attempt.outcome });
    }
    return batch;
  }

  async #adopt(state: RunState): Promise<void> {
    const batch = this.#next(state);
    if (batch.length === 0) return;
    const since = Math.floor(Math.min(...batch.map((attempt) => attempt.startedAt)));
    const filter = `tags.\`${TAG.parent}\` = '${this.#parent.id}' and attributes.start_time >= ${since}`;
    for (const run of await this.#connection.client.search(this.experiment, filter)) {
      const id = countIn(run, TAG.attempt);
      const hasBetter = this.#begun.get(id)?.running === false;
      if (id > this.#attempts && !run.deleted && !hasBetter) this.#begun.set(id, run);
    }
  }

  /** The status comes last, so a child that is not running is whole. */
  async #write(attempt: Ended, state: RunState): Promise<void> {
    const { client, uploader, folder } = this.#connection;
    const { name, tags, params, metrics, status, end } = attemptRecord(attempt, state);
    const run =
      this.#begun.get(attempt.id) ??
      (await client.create(this.experiment, name, attempt.startedAt, { ...tags, [TAG.parent]: this.#parent.id }));
    this.#begun.delete(attempt.id);
    if (!run.running) return;
    if (!run.hasMetrics) await client.log(run, { params, metrics });
    await uploader.send(client, run, await attemptArtifacts(folder, attempt.id));
    await client.update(run, status, end);
  }

  async #finish(state: RunState): Promise<void> {
    const { client, uploader, folder } = this.#connection;
    const { delivery, finishes } = state;
    if (delivery && finishes !== this.#finishes) {
      await client.log(this.#parent, finishRecord(delivery, state));
      this.#finishes = finishes;
    }
    // The summary and the report may be written, or written again, after the journal says that the run is finished.
    const files = (await resultArtifacts(folder)).filter((file) => this.#uploaded.get(file.name) !== file.changedAt);
    await uploader.send(client, this.#parent, files);
    for (const file of files) this.#uploaded.set(file.name, file.changedAt);
  }

  async #logDataset({ task }: RunState): Promise<void> {
    const input = await datasetInput(task, this.#connection.folder);
    if (!input) return;
    await this.#connection.client
      .call("POST", "runs/log-inputs", { run_id: this.#parent.id, datasets: [input] })
      .catch((error) => {
        if (!isFinal(error)) throw error;
      });
  }

  /** After the status, since a model may be large and the scores should not wait for it. */
  async #publish(state: RunState): Promise<void> {
    const { delivery, finishes } = state;
    if (!delivery || this.#published?.finish === finishes) return;
    const destination = { ...this.#connection, experiment: this.experiment, parent: this.#parent };
    this.#published = { finish: finishes, lines: await publishModel(destination, state, delivery) };
  }

  async #setStatus(value: Status, state: RunState): Promise<void> {
    const changed = value !== this.#status?.value && value !== "RUNNING";
    await this.#describe(describeNight(this.#connection.folder, state, value));
    await this.#connection.client.update(this.#parent, value, changed ? endTime(state) : undefined);
    this.#status = { value, at: Date.now() };
  }

  /** A description that the user has edited is theirs. */
  async #describe(text: string): Promise<void> {
    if (text === this.#description) return;
    const { client } = this.#connection;
    const { [TAG.description]: present, [TAG.described]: written } = (await client.get(this.#parent.id)).tags;
    if (!present || digest(present) === written) {
      await client.log(this.#parent, { tags: { [TAG.description]: text, [TAG.described]: digest(text) } });
    }
    this.#description = text;
  }

  /** A stalled server may carry out a create long after it was given up on and made again. */
  async #sweep(state: RunState): Promise<void> {
    const { client } = this.#connection;
    for (const run of await client.search(this.experiment, `${ofRun(state)} and attributes.status = 'RUNNING'`)) {
      const isStray = run.id !== this.#parent.id && countIn(run, TAG.attempt) <= this.#attempts;
      if (isStray && !run.deleted) await client.change(run, "delete");
    }
  }
}

function countIn(run: Run, tag: string, otherwise = 0): number {
  return Number(run.tags[tag] ?? otherwise);
}
