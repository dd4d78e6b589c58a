import pLimit from "p-limit";
import type { Progress } from "../progress.ts";
import { Refusal, type Run } from "./answers.ts";
import type { Artifact, Client } from "./client.ts";

/** How often in a row the files may be refused before the scores go on without them. */
const PATIENCE = 2;

/** Sends files, and sees that a file or an artifact store that never works does not hold up the scores. */
export class Uploader {
  readonly #progress: Progress;
  readonly #limit = pLimit(4);
  #refusals = 0;
  #told = false;

  constructor(progress: Progress) {
    this.#progress = progress;
  }

  /** Throws where trying again may help. */
  async send(client: Client, run: Run, files: Artifact[]): Promise<void> {
    if (files.length === 0) return;
    const results = await Promise.allSettled(files.map((file) => this.#limit(() => client.upload(run, file))));
    const errors: unknown[] = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
    const passing = errors.find((error) => !isAboutFile(error));
    if (!passing) this.#refusals = 0;
    else if (!(passing instanceof Refusal) || ++this.#refusals <= PATIENCE) throw passing;
    if (errors.length === 0) return;

    // This call fails if the whole server is down, and then the files get another try.
    const names = files.filter((_, index) => results[index].status === "rejected").map((file) => file.name);
    await client.log(run, { tags: { files_left_out: names.join(", ").slice(0, 2000) } });
    const error = passing ?? errors[0];
    if (!this.#told && error instanceof Refusal) {
      this.#progress.notice(`MLflow does not take some files: ${error.message}. They stay in the run's folder.`);
    }
    this.#told = true;
  }
}

function isAboutFile(error: unknown): boolean {
  return error instanceof Refusal && (error.status === 400 || error.status === 413);
}
