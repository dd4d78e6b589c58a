// Which of a run's files go to MLflow, and their upload.

import { createReadStream } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join, sep } from "node:path";
import { Readable } from "node:stream";
import pLimit from "p-limit";
import { LEFT_OUT, type Progress } from "../progress.ts";
import { attemptFiles, runFiles } from "../run-folder.ts";
import { type Artifact, type Client, Refusal, type Run } from "./client.ts";

const MAX_FILES = 50;
const MAX_ATTEMPT_BYTES = 10 * 2 ** 20;
const MAX_RESULT_BYTES = 500 * 2 ** 20;
const FIRST = ["script.py", "output.txt", "prompt.md", "reply.md", "plan.md"];
const RESULTS = ["summary.json", "report.html", "notebook.ipynb", "submission.csv"];

type LocalFile = Artifact & { changedAt: number };

export async function attemptArtifacts(runFolder: string, id: number): Promise<LocalFile[]> {
  const folder = attemptFiles(runFolder, id).folder;
  const names = (await readdir(folder).catch(() => [])).filter((name) => !name.endsWith(".bin"));
  return (await smallFiles(folder, [...new Set([...FIRST, ...names.sort()])], MAX_ATTEMPT_BYTES)).slice(0, MAX_FILES);
}

export function resultArtifacts(runFolder: string): Promise<LocalFile[]> {
  return smallFiles(runFolder, RESULTS, MAX_RESULT_BYTES);
}

export async function modelArtifacts(runFolder: string): Promise<LocalFile[]> {
  const folder = runFiles(runFolder).model;
  const names = (await readdir(folder, { recursive: true })).filter((name) => !name.includes("__pycache__"));
  const paths = names.map((name) => name.replaceAll(sep, "/"));
  return smallFiles(folder, paths, Infinity);
}

async function smallFiles(folder: string, names: string[], maxBytes: number): Promise<LocalFile[]> {
  const files = names.map(async (name) => {
    const path = join(folder, name);
    const stats = await lstat(path).catch(() => undefined);
    if (!stats?.isFile() || stats.size > maxBytes) return [];
    const { size, mtimeMs } = stats;
    const open = () => (size === 0 ? Readable.from([]) : createReadStream(path, { end: size - 1 }));
    return [{ name, size, changedAt: mtimeMs, open }];
  });
  return (await Promise.all(files)).flat();
}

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
      this.#progress.notice(
        `MLflow does not take some files: ${error.message}. They stay in the run's folder.`,
        LEFT_OUT,
      );
    }
    this.#told = true;
  }
}

function isAboutFile(error: unknown): boolean {
  return error instanceof Refusal && (error.status === 400 || error.status === 413);
}
