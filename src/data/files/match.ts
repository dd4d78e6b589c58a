// Matches cells to paths. src/python/deliver/locate.py spells them by the same rules, for the delivered model.
import { IMAGE_NAME, SOUND_NAME } from "./folder.ts";

/** Stands for the cell in a pattern, such as `train/{}/geometry.xyz`. */
export const CELL = "{}";
/** Folders that hold something about the samples, and not the samples. */
const ASIDE = /mask|label|annot|truth|thumb|preview|meta/i;

export type Side = "train" | "test";

/** Which part of a data set a path belongs to, by its first name that tells. */
export function sideOf(path: string): Side | undefined {
  for (const name of path.split("/")) {
    const spaced = name.replace(/([a-z])(?=[A-Z])/g, "$1 ").toLowerCase();
    const sides = new Set(spaced.match(/(?<![a-z])(train|test)/g));
    if (sides.size === 1) return [...sides][0] as Side;
  }
  return undefined;
}

/** A path without what a table and a disk often spell differently: case, leading zeros, an image's or sound's format. */
export function loose(path: string): string {
  return path
    .normalize()
    .toLowerCase()
    .replace(/(?<!\d)0+(?=\d)/g, "")
    .replace(IMAGE_NAME, ".jpg")
    .replace(SOUND_NAME, ".wav");
}

/** A table may have been written on Windows, with spaces after its commas, or with its whole numbers as floats. */
export function tidy(cell: string): string {
  return cell
    .trim()
    .replaceAll("\\", "/")
    .replace(/^\.\//, "")
    .replace(/^(\d+)\.0+$/, "$1");
}

/** A pattern's folder, which is blank or ends in a slash, and the rest of it. */
export function splitPattern(pattern: string): { folder: string; name: string } {
  const cut = pattern.lastIndexOf("/", pattern.indexOf(CELL)) + 1;
  return { folder: pattern.slice(0, cut), name: pattern.slice(cut) };
}

/** A folder, and the file of each cell that names exactly one in it, at any depth. */
export interface Match {
  folder: string;
  files: Map<string, string>;
}

/** The folders among `paths` that serve over `share` of the cells, where `name` says what a cell's file is called. */
export function matchCells(paths: string[], cells: string[], name: string, share = 0.5): Match[] {
  const [before, after] = name.split(CELL);
  const depthOf = (path: string) => path.split("/").length;
  const wanted = cells.map((cell) => before + tidy(cell) + after);
  const byTail = new Map<string, [above: string, tail: string][]>();
  for (const depth of new Set(wanted.map(depthOf))) {
    for (const path of paths) {
      if (depthOf(path) < depth) continue;
      const tail = path.split("/").slice(-depth).join("/");
      append(byTail, loose(tail), [path.slice(0, -tail.length), tail]);
    }
  }
  const folders = new Map<string, [cell: string, path: string][]>();
  for (const [i, cell] of cells.entries()) {
    const under = new Map<string, [above: string, tail: string][]>();
    for (const file of byTail.get(loose(wanted[i])) ?? []) {
      for (const folder of ancestors(file[0])) append(under, folder, file);
    }
    for (const [folder, files] of under) {
      const direct = preferring(files, ([above]) => above === folder);
      const best = preferring(direct, ([, tail]) => tail === wanted[i]);
      if (best.length === 1) append(folders, folder, [cell, best[0].join("")]);
    }
  }
  return [...folders].flatMap(([folder, files]) =>
    files.length > share * cells.length ? { folder, files: new Map(files) } : [],
  );
}

/** The table whose files are looked for. */
export interface Seeker {
  /** Its file's name, without extensions. */
  stem: string;
  side: Side;
  /** The folder that wins a tie. */
  expected?: string;
}

/** A folder named like the table is best, then one of its side, then one of no side. */
function kinship(folder: string, { stem, side }: Seeker): number {
  const words = (name: string) => `_${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_")}_`;
  const of = sideOf(folder);
  return of && of !== side ? 3 : words(folder).includes(words(stem)) ? 0 : of ? 1 : 2;
}

/** Training rows may lie in several folders, but never mostly in the other side's. */
export function bestForTraining(matches: Match[], seeker: Seeker): Match | undefined {
  const isOwn = (path: string) => (sideOf(path) ?? seeker.side) === seeker.side;
  const own = matches.filter(({ files }) => 2 * [...files.values()].filter(isOwn).length > files.size);
  return least(own, ({ folder, files }) => [+ASIDE.test(folder), -files.size, kinship(folder, seeker), folder.length]);
}

/** A folder of their own comes first, even if it lacks some files: another may hold other rows' under the same names. */
export function bestForNewRows(matches: Match[], seeker: Seeker): Match | undefined {
  const sizes = new Map(matches.map(({ folder, files }) => [folder, files.size]));
  // A folder that has all its files from one inside it is judged as that one.
  const innermost = matches.filter(({ folder, files }) => {
    const [first] = files.values();
    const inner = ancestors(first)[ancestors(folder).length];
    return sizes.get(inner) !== files.size || [...files.values()].some((path) => !path.startsWith(inner));
  });
  return least(innermost, ({ folder, files }) => [
    +ASIDE.test(folder),
    kinship(folder, seeker),
    -files.size,
    +(folder !== seeker.expected),
    folder.length,
  ]);
}

/** The first item whose key is least, by its first number that differs. */
export function least<T>(items: T[], key: (item: T) => number[]): T | undefined {
  const keyed = items.map((item) => ({ item, key: key(item) }));
  return keyed.sort((a, b) => a.key.map((value, i) => value - b.key[i]).find(Boolean) ?? 0)[0]?.item;
}

/** For `a/b/`: the blank, `a/` and `a/b/`. */
export function ancestors(folder: string): string[] {
  return ["", ...[...folder.matchAll(/\//g)].map(({ index }) => folder.slice(0, index + 1))];
}

function preferring<T>(items: T[], test: (item: T) => boolean): T[] {
  return items.some(test) ? items.filter(test) : items;
}

export function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}
