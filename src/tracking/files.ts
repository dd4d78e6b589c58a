import { createReadStream } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join, sep } from "node:path";
import { Readable } from "node:stream";
import { attemptFolder } from "../paths.ts";
import type { Artifact } from "./client.ts";

const MAX_FILES = 50;
const MAX_ATTEMPT_BYTES = 10 * 2 ** 20;
const MAX_RESULT_BYTES = 500 * 2 ** 20;
const FIRST = ["script.py", "output.txt", "prompt.md", "reply.md", "plan.md"];
const RESULTS = ["summary.json", "report.html", "notebook.ipynb", "submission.csv"];

export type LocalFile = Artifact & { changedAt: number };

export async function attemptFiles(runFolder: string, id: number): Promise<LocalFile[]> {
  const folder = attemptFolder(runFolder, id);
  const names = (await readdir(folder).catch(() => [])).filter((name) => !name.endsWith(".bin"));
  return (await smallFiles(folder, [...new Set([...FIRST, ...names.sort()])], MAX_ATTEMPT_BYTES)).slice(0, MAX_FILES);
}

export function resultFiles(runFolder: string): Promise<LocalFile[]> {
  return smallFiles(runFolder, RESULTS, MAX_RESULT_BYTES);
}

export async function modelFiles(runFolder: string): Promise<LocalFile[]> {
  const folder = join(runFolder, "model");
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
