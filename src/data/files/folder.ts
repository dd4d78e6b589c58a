import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, UserFault } from "../../faults.ts";
import { runFiles } from "../../run-folder.ts";
import { counted } from "../../text.ts";

export const FILE_LIMITS = {
  files: 500_000,
  /** Each is read into memory whole. */
  fileBytes: 200e6,
  bytes: 100e9,
} as const;

export const IMAGE_NAME = /\.(png|jpe?g|jfif|gif|webp|bmp|tiff?|p[bgpn]m|avif|jp2)$/i;
/** Those that libsndfile decodes. */
export const SOUND_NAME = /\.(wav|flac|ogg|oga|opus|mp3|aif[fc]?|au)$/i;
/** What a class may be made of, where the folder might as well be meant for script mode. */
const SAMPLES = [IMAGE_NAME, /\.(wav|mp3|flac|ogg|opus|m4a|aiff?|au)$/i, /\.(mp4|avi|mov|mkv|webm)$/i, /\.txt$/i];
/** What operating systems and tools leave behind. */
const LITTER = /^\.|^(__MACOSX|@eaDir|Thumbs\.db|desktop\.ini|Icon\r)$/i;
const NOTE = /^(readme|licen[cs]e|nightfit)(\.txt|\.md)?$|^config\.yaml$/i;
const TABLE = /\.(csv|tsv|parquet|pq|xlsx?|jsonl?|ndjson|xml)(\.gz)?$/i;
/** Folders that are parts of a data set, not classes. */
const PART =
  /(^|[\W_])(train(ing)?|test(ing)?|val|validation)([\W_]|set$|[ab\d]?$)|^(im(age|g)s?|labels|masks|annotations|inputs?|targets|data|raw|src)$/i;

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** What a column's files are, by its `extension`. */
export function fileKind(extension: string | null): "image" | "sound" | "text" | "other" {
  return extension === null ? "image" : SOUND_NAME.test(extension) ? "sound" : extension === ".txt" ? "text" : "other";
}

export function isLitter(name: string): boolean {
  return LITTER.test(name);
}

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** Names, as a file manager sorts them. Links are followed, and a broken one counts as a file. */
function listEntries(folder: string): { files: string[]; folders: string[] } {
  const found = { files: [] as string[], folders: [] as string[] };
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (LITTER.test(entry.name)) continue;
      if (!(entry.isDirectory() || (entry.isSymbolicLink() && existsSync(path) && isFolder(path)))) {
        if (!NOTE.test(entry.name)) found.files.push(entry.name);
      } else if (!holdsRuns(path, entry.name)) found.folders.push(entry.name);
    }
  } catch (error) {
    throw new UserFault(`Cannot read ${folder}: ${errorMessage(error)}.\nCheck the path and its permissions.`);
  }
  return { files: found.files.sort(inOrder), folders: found.folders.sort(inOrder) };
}

/** The data may be the working folder, with nightfit's own results in it. */
function holdsRuns(path: string, name: string): boolean {
  const runs = name === "runs" ? readdirSync(path).map((run) => join(path, run)) : [path];
  return runs.some((run) => existsSync(runFiles(run).journal));
}

/** Every file under `folder`, by its path from there. `without` is a folder to pass over. */
export function filesUnder(folder: string, without?: string): string[] {
  const found: string[] = [];
  const visit = (prefix: string, above: string[]) => {
    const real = realpathSync.native(join(folder, prefix));
    if (above.includes(real)) return;
    const { files, folders } = listEntries(join(folder, prefix));
    for (const name of files) found.push(prefix + name);
    if (found.length > FILE_LIMITS.files) throw tooMany(folder);
    for (const name of folders) visit(`${prefix}${name}/`, [...above, real]);
  };
  visit("", without !== undefined && isFolder(without) ? [realpathSync.native(without)] : []);
  return found;
}

export function tooMany(where: string): UserFault {
  const limit = counted(FILE_LIMITS.files, "file");
  return new UserFault(`${where} has more than ${limit}. Give a sample of them, or use --mode script.`);
}

/**
 * Whether a folder has one subfolder for each class. It is `plain` where nothing suggests another task: no table lies
 * beside the subfolders, and they all hold one kind of sample.
 */
export function classFolders(folder: string): "plain" | "possible" | "no" {
  if (!isFolder(folder)) return "no";
  const { files, folders } = listEntries(folder);
  if (folders.length < 2 || 2 * folders.filter((name) => PART.test(name)).length >= folders.length) return "no";
  if (files.some((name) => TABLE.test(name))) return "possible";
  let kinds = SAMPLES;
  let filled = 0;
  for (const name of folders) {
    const inner = listEntries(join(folder, name));
    const size = inner.files.length + inner.folders.length;
    if (size === 0) continue;
    filled++;
    kinds = kinds.filter((kind) => 2 * inner.files.filter((file) => kind.test(file)).length > size);
    if (kinds.length === 0) return "possible";
  }
  return filled >= 2 ? "plain" : "possible";
}

export function listSubfolders(folder: string): string[] {
  return listEntries(folder).folders;
}
