import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isFolder } from "../../data/files/folder.ts";
import { runFiles } from "../../run-folder.ts";

/** What a table's name says that it is. `answers` are labels of the test rows, or someone's predictions for them. */
export type Role = "train" | "labels" | "test" | "sample" | "answers" | "other";

/** A folder's contents, by their names alone. The shallowest come first. */
export interface Listing {
  folder: string;
  tables: { file: string; role: Role }[];
  descriptions: string[];
  /** Those that nobody has unpacked, and that hold no single table. */
  archives: string[];
  sides: { train?: string; test?: string; valid?: string };
}

/** Given to a flag, it says that the folder has no such part. */
export const NONE = "none";

const DEEPEST = 3;
/** A folder with more tables or subfolders than these holds the rows' files. */
const [MOST_TABLES, MOST_FOLDERS, MOST_ON_A_SIDE] = [40, 10, 4];

const TABLE = /\.((csv|tsv|tab|arff|parquet|pq|xlsx?|ods|jsonl?|ndjson)(\.gz|\.zip)?|zip)$/i;
const PLAIN = /\.(txt|dat|data)(\.gz|\.zip)?$/i;
const ARCHIVE = /\.(7z|rar|tar|tgz|tar\.gz|bz2|xz|zst)$/i;
const PROSE = /\.(md|markdown|txt|rst|html?)$|^[^.]+$/i;
const DESCRIBES = [
  /^(description|overview|task|problem)/,
  /evaluation|instruction|competition|challenge/,
  /descri|read ?me/,
];
const LITTER = /^(\.|~\$)|^(__MACOSX|node_modules|venv|runs|nightfit\.md)$/i;

const TRAIN = /\b[xy]?train(ing)?(set|data)?\b/;
const TEST = /\b([xy]?test(ing)?(set|data)?|unlabell?ed|to predict)\b/;
const LABELS = /\b(y(train|test)?|labels?|targets?|outcomes?|answers?|solutions?|truth)\b/;
const SAMPLE =
  /(sample|example|gender|random|baseline) ?(sub|solution|output|prediction)|submi\w+ (format|sample|example|template)/;
const ANSWERS = /\b(answers?|solutions?|(ground)?truth|private|submi(ssion|t)|predictions?|leaderboard)\b/;
const SIDES = {
  train: /^train(ing)?( ?(set|data))?$/,
  test: /^test(ing)?( ?(set|data)| 1)?$/,
  valid: /^val(id|idation)?$/,
};

export const stem = (path: string): string => basename(path).replace(/(\.[a-z\d]{2,8})?(\.gz|\.zip)?$/i, "");

/** `sampleSubmission2` is "sample submission 2". */
export function words(name: string): string {
  const parted = name.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)/gu, " ");
  return parted
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, " ")
    .trim();
}

export function roleOf(name: string): Role {
  const text = words(name);
  const [train, test] = [TRAIN.test(text), TEST.test(text)];
  if (SAMPLE.test(text)) return "sample";
  if (train && !test) return LABELS.test(text) ? "labels" : "train";
  if (ANSWERS.test(text) || (test && LABELS.test(text))) return "answers";
  if (test && !train) return "test";
  return /^(y|labels?|targets?)$/.test(text) ? "labels" : "other";
}

export function listFolder(folder: string): Listing {
  const listing: Listing = { folder, tables: [], descriptions: [], archives: [], sides: {} };
  const queue = [{ path: folder, depth: 0, within: "" }];
  for (const { path, depth, within } of queue) {
    const { files, folders } = entries(path);
    const packed = (name: string) => !folders.some((other) => stem(other) === stem(name).replace(/\.tar$/i, ""));
    const tables = files
      .map((name) => ({ name, file: join(path, name), role: roleOf(`${within} ${stem(name)}`) }))
      .filter(({ name }) => TABLE.test(name) || (PLAIN.test(name) && roleOf(stem(name)) !== "other"))
      .filter(({ name }) => !(/\.zip$/i.test(name) && !packed(name)) && !rank(name));
    const most = within ? MOST_ON_A_SIDE : MOST_TABLES;
    const telling = tables.filter(({ name }) => roleOf(stem(name)) !== "other");
    listing.tables.push(...([tables, telling].find(({ length }) => length <= most) ?? []));
    if (!within) {
      const prose = files.filter((name) => rank(name)).sort((a, b) => rank(a) - rank(b));
      const notes = files.filter((name) => /\.md$/i.test(name));
      const found = prose.length === 0 && depth === 0 && notes.length === 1 ? notes : prose;
      listing.descriptions.push(...found.map((name) => join(path, name)));
      listing.archives.push(
        ...files.filter((name) => ARCHIVE.test(name) && packed(name)).map((name) => join(path, name)),
      );
    }
    for (const name of folders) {
      const side = (["train", "test", "valid"] as const).find((side) => SIDES[side].test(words(name)));
      if (side && !within) listing.sides[side] ??= innermost(join(path, name));
      if (depth === DEEPEST || (folders.length > MOST_FOLDERS && !side)) continue;
      const marks = side !== undefined || roleOf(name) === "answers";
      if (!within || words(name) === within) {
        queue.push({ path: join(path, name), depth: depth + 1, within: marks ? words(name) : "" });
      }
    }
  }
  return { ...listing, tables: withoutTwins(listing.tables) };
}

/** From 1, how well a file's name promises a description; 0 where it does not. */
function rank(name: string): number {
  if (!PROSE.test(name)) return 0;
  return 1 + DESCRIBES.findIndex((pattern) => pattern.test(words(stem(name))));
}

function entries(folder: string): { files: string[]; folders: string[] } {
  const all = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !LITTER.test(name));
  const leadsOn = (entry: (typeof all)[number]) =>
    entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(folder, entry.name)));
  const names = (some: typeof all) => some.map(({ name }) => name).sort();
  const folders = names(all.filter(leadsOn));
  return {
    files: names(all.filter((entry) => !leadsOn(entry))),
    folders: folders.filter((name) => !existsSync(runFiles(join(folder, name)).journal)),
  };
}

/** Unpacking often leaves train/train/. */
function innermost(folder: string): string {
  const { files, folders } = entries(folder);
  return files.length === 0 && folders.length === 1 ? innermost(join(folder, folders[0])) : folder;
}

/** One of train.csv, train.csv.zip and train.parquet. A bare train.zip may hold something else. */
function withoutTwins(tables: Listing["tables"]): Listing["tables"] {
  const key = (file: string) => (/^[^.]+\.zip$/i.test(basename(file)) ? file : join(dirname(file), stem(file)));
  return tables.filter(({ file }) => tables.find((other) => key(other.file) === key(file))?.file === file);
}
