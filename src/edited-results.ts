// Results that a person may edit or replace. A folder's `.written` lists the checksum of each that nightfit wrote.

import { createHash, type Hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, join, parse } from "node:path";
import { replaceFile, replaceFolder } from "./files.ts";
import type { Progress } from "./progress.ts";
import { runFiles } from "./run-folder.ts";

/** What Python and the Finder leave in a folder that they open. */
const LITTER = ["__pycache__", ".DS_Store"];

export function checksum(path: string): string {
  return hashInto(createHash("sha1"), path).digest("hex");
}

function hashInto(hash: Hash, path: string): Hash {
  const info = fs.statSync(path, { throwIfNoEntry: false });
  if (info?.isDirectory()) {
    const names = fs.readdirSync(path).filter((name) => !LITTER.includes(name));
    for (const name of names.sort()) hashInto(hash.update(`/${name}\0`), join(path, name));
  } else if (info?.isFile()) {
    const file = fs.openSync(path, "r");
    const piece = Buffer.allocUnsafe(Math.min(info.size + 1, 1 << 20));
    for (let size = fs.readSync(file, piece); size > 0; size = fs.readSync(file, piece)) {
      hash.update(piece.subarray(0, size));
    }
    fs.closeSync(file);
  }
  return hash;
}

/** Notes in `folder` that nightfit wrote what is now at `path`. */
export function markWritten(folder: string, path: string): void {
  const sum = foreignChecksum(folder, path);
  if (sum) addWritten(folder, sum);
}

function addWritten(folder: string, sum: string): void {
  fs.mkdirSync(folder, { recursive: true });
  fs.appendFileSync(runFiles(folder).written, `${sum}\n`);
}

/** The checksum of `path`, if there is something to lose there that nightfit is not known to have written. */
function foreignChecksum(folder: string, path: string): string | undefined {
  const info = fs.statSync(path, { throwIfNoEntry: false });
  if (!info || (info.size === 0 && !info.isDirectory())) return undefined;
  const list = runFiles(folder).written;
  const sum = checksum(path);
  return fs.existsSync(list) && fs.readFileSync(list, "utf8").includes(sum) ? undefined : sum;
}

/** The first of `name.ext`, `name-2.ext`, `name-3.ext` and so on that fits. */
function numbered(path: string, fits: (path: string) => boolean): string {
  const { dir, name, ext } = parse(path);
  for (let count = 2; !fits(path); count++) path = join(dir, `${name}-${count}${ext}`);
  return path;
}

/** Before `path` is replaced: copies it aside unless nightfit wrote it, and returns what to tell the person. */
export function keepCopy(folder: string, path: string): string | undefined {
  const sum = foreignChecksum(folder, path);
  if (!sum) return undefined;
  const { dir, name, ext } = parse(path);
  const copy = numbered(join(dir, `${name}-kept${ext}`), (one) => !fs.existsSync(one));
  fs.cpSync(path, copy, { recursive: true, dereference: true, mode: fs.constants.COPYFILE_FICLONE });
  addWritten(folder, sum);
  return `${basename(path)} may hold changes of yours, so it was copied to ${basename(copy)} before being replaced.`;
}

/** Moves a new model/ or submission into its place, and keeps any edit made to the old one up to this moment. */
export async function replaceResult(folder: string, from: string, path: string, progress: Progress): Promise<void> {
  const kept = keepCopy(folder, path);
  if (kept) progress.notice(kept);
  if (fs.statSync(from).isDirectory()) await replaceFolder(from, path);
  else fs.renameSync(from, path);
  markWritten(folder, path);
}

/**
 * Writes notebook.ipynb. An edited one may be open in Jupyter, so it stays where it is and the new one takes the next
 * name. Returns what to tell the person of that.
 */
export function saveNotebook(folder: string, notebook: object): string | undefined {
  const text = `${JSON.stringify(notebook, null, 1)}\n`;
  const usual = runFiles(folder).notebook;
  const path = numbered(usual, (one) => !foreignChecksum(folder, one) || fs.readFileSync(one, "utf8") === text);
  replaceFile(path, text);
  markWritten(folder, path);
  if (path === usual) return undefined;
  return `notebook.ipynb may hold changes of yours, and stays as it is. The new notebook is ${basename(path)}.`;
}
