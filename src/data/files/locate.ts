// From a column's cells to the files that they name.
import { existsSync } from "node:fs";
import { dirname, extname, isAbsolute, relative, resolve, sep } from "node:path";
import type { Source } from "../table/source.ts";
import type { FileColumn } from "../table/types.ts";
import { patternFinder, seekerOf, spread } from "./discover.ts";
import { isFolder } from "./folder.ts";
import { ancestors, bestForNewRows, CELL, loose, matchCells, sideOf, splitPattern, tidy } from "./match.ts";
import { listOriginals, type Original } from "./originals.ts";

const LOOKED_AT = 200;

export interface Located {
  /** By cell. One that names no file, or several, is absent. */
  files: Map<string, Original>;
  /** From the table's folder. Absent where the cells are whole paths. */
  pattern?: string;
  /** Patterns that most rows have a file under too. */
  others?: string[];
}

/** What `--files` says: `COL` or `images/{COL}.jpg`, and then `?` if rows may lack their file. */
export function parseFilesFlag(text: string, names: readonly string[] = []) {
  if (names.includes(text)) return { column: text, optional: false };
  const rest = text.replace(/\?$/, "");
  const [, before, column = rest, after] = /^([^{]*)\{(.+)\}(.*)$/.exec(rest) ?? [];
  const pattern = before === undefined ? undefined : tidy(before + CELL + after);
  return { column, pattern, optional: rest !== text };
}

/** The folder that these paths start from, and the share of them that is found there. */
export function findBase(source: Source, cells: string[]): { base: string; found: number } {
  const some = spread(cells, LOOKED_AT);
  return (source.base === undefined ? [dirname(source.file), "."] : [source.base])
    .map((base) => ({ base, found: atPaths(base, some).size / some.length }))
    .reduce((best, other) => (other.found > best.found ? other : best));
}

function atPaths(base: string, cells: string[]): Located["files"] {
  const isFile = (path: string) => existsSync(path) && !isFolder(path);
  return byCell(cells, (cell) => {
    const path = [resolve(base, cell), resolve(base, tidy(cell))].find(isFile);
    return path === undefined ? undefined : { path };
  });
}

function byCell(cells: string[], find: (cell: string) => Original | undefined): Located["files"] {
  const pairs = cells.map((cell) => [cell, find(cell)] as const);
  return new Map(pairs.filter((pair): pair is readonly [string, Original] => pair[1] !== undefined));
}

/** New rows may have the same bare names in a folder of their own, so those are ids and no whole paths. */
function areIds(source: Source, cells: string[]): boolean {
  return source.base === undefined && !cells.some((cell) => tidy(cell).includes("/"));
}

export async function locateTraining(source: Source, cells: string[], pattern?: string): Promise<Located> {
  if (pattern !== undefined) return followPattern(source, cells, pattern);
  const { base, found } = findBase(source, cells);
  if (source.base === undefined && found <= 0.5) {
    const [best] = patternFinder([...(await listOriginals(dirname(source.file))).keys()], source.file)(cells);
    if (best) return followPattern(source, cells, best.folder + best.name);
  }
  return { files: atPaths(base, cells), pattern: areIds(source, cells) ? CELL : undefined };
}

async function followPattern(source: Source, cells: string[], given: string): Promise<Located> {
  const { folder, name } = splitPattern(given);
  const [home, top] = [dirname(source.file), folder.split("/")[0]];
  const start = existsSync(resolve(home, top)) || !existsSync(top) ? home : ".";
  // The rest of the way may lead into a zip.
  const outer = ancestors(folder).findLast((one) => existsSync(resolve(start, one)) && isFolder(resolve(start, one)));
  const inner = folder.slice(outer?.length);
  const listed = await listOriginals(resolve(start, outer ?? ""));
  const paths = [...listed.keys()].filter((path) => path.startsWith(inner)).map((path) => path.slice(inner.length));
  const among = (some: string[]) => matchCells(some, cells, name, 0).find((match) => match.folder === "")?.files;
  const { side } = seekerOf(source.file, "train");
  const isOwn = (path: string) => (sideOf(path) ?? side) === side;
  const [own, foreign] = [among(paths.filter(isOwn)), among(paths.filter((path) => !isOwn(path)))];
  // Where both sides use the same names, the other's file must not stand in for a missing one.
  const matched = !foreign || [...foreign.keys()].some((cell) => own?.has(cell)) ? own : among(paths);
  const from = isAbsolute(folder) ? folder : folderFrom(home, resolve(start, folder));
  const others = patternFinder(paths, source.file)(cells).filter((other) => loose(other.name) !== loose(name));
  return {
    files: byCell(cells, (cell) => listed.get(inner + (matched?.get(cell) ?? ""))),
    pattern: from + name,
    others: others.map((other) => from + other.name),
  };
}

function folderFrom(home: string, folder: string): string {
  return relative(home, folder).replaceAll(sep, "/").replace(/.$/, "$&/");
}

/**
 * Looks beside the table, and then where the training table's files would lead from it. With `barred`, no file is
 * taken that it names or that lies on the other side.
 */
export async function locateNew(
  source: Source,
  cells: string[],
  { pattern, optional }: FileColumn,
  barred?: (original: Original) => boolean,
): Promise<Located> {
  const { base, found } = findBase(source, cells);
  const direct = { files: new Map([...atPaths(base, cells)].filter(([, file]) => !barred?.(file))) };
  if (cells.length === 0 || (found > 0.5 && !(pattern && areIds(source, cells)))) return direct;
  const home = source.base ?? dirname(source.file);
  const seeker = seekerOf(source.file, "test");
  const { folder, name: known } = splitPattern(pattern ?? CELL);
  const name = sideOf(known) ? known.replace(/train|test/i, seeker.side) : known;
  const above = ancestors(folder).findLast((one) => !sideOf(one)) ?? "";
  const allowed = ([path, original]: [string, Original]) =>
    !barred || (!barred(original) && (sideOf(dirname(path)) ?? seeker.side) === seeker.side);
  for (const root of new Set([resolve(home), resolve(home, above)])) {
    if (!existsSync(root) || !isFolder(root)) continue;
    const listed = new Map([...(await listOriginals(root))].filter(allowed));
    const expected = folderFrom(root, resolve(home, folder));
    const matches = matchCells([...listed.keys()], cells, name, optional ? 0 : 0.5);
    const match = bestForNewRows(matches, { ...seeker, expected });
    if (!match) continue;
    const place = resolve(root, match.folder);
    return {
      files: byCell(cells, (cell) => listed.get(match.files.get(cell) ?? "")),
      pattern: (isAbsolute(folder) ? `${place}/` : folderFrom(home, place)) + name,
    };
  }
  return direct;
}

/** Whether new rows might have these same ids by counting from the start again. */
export function areSerial(cells: string[]): boolean {
  return cells.every((cell) => /^\D*\d{1,7}\D*$/.test(loose(tidy(cell)).replace(/\.[a-z]\w*$/, "")));
}

/** The ids of the files that are named as the pattern says, where those tell them apart. Else their paths. */
export function cellsFor(paths: string[], pattern = CELL): string[] {
  const { name } = splitPattern(pattern);
  if (name === CELL) return paths;
  const literal = (part: string) => part.replace(/[^\w\s/]/g, "\\$&").replace(/train|test/i, "(?:train|test)");
  const [before, after] = name.split(CELL).map(literal);
  const shape = new RegExp(`(?:^|/)${before}([^/]+)${after.replace(/\\\.\w+$/, "\\.\\w+")}$`, "i");
  const named = paths.filter((path) => shape.test(path) && loose(path).endsWith(extname(loose(name))));
  const ids = named.map((path) => shape.exec(path)?.[1] ?? path);
  return named.length === 0 ? paths : new Set(ids).size === ids.length ? ids : named;
}
