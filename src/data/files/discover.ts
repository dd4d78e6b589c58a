// Works out which column names files, and what they are called.
import { basename, dirname, relative, sep } from "node:path";
import { hasIdName } from "../table/names.ts";
import { tally } from "../table/words.ts";
import { IMAGE_NAME, SOUND_NAME } from "./folder.ts";
import {
  ancestors,
  append,
  bestForTraining,
  CELL,
  least,
  loose,
  matchCells,
  type Side,
  sideOf,
  tidy,
} from "./match.ts";
import { listOriginals } from "./originals.ts";

/** How many paths suggest names, and how many names and cells are then tried. */
const LOOKED_AT = { paths: 3000, names: 6, cells: 300 };
/** A column with fewer distinct values than this, or than this share of its rows, is a category. */
const FEWEST = { values: 5, share: 0.05 };

export interface RowFiles {
  column: string;
  /** What `--files` would be given, such as `train/{id}/geometry.xyz`. It starts from the training table's folder. */
  files: string;
}

/**
 * The column of the training table that names files under `folder`, if one does. `columns` has the first rows' cells
 * for each of `names`: leave the targets out. The test table's files are found when it is read.
 */
export async function findRowFiles(
  folder: string,
  { file, names, columns }: { file: string; names: readonly string[]; columns: readonly (string | null)[][] },
): Promise<RowFiles | undefined> {
  const paths = [...(await listOriginals(folder)).keys()];
  if (paths.length < FEWEST.values) return undefined;
  const find = patternFinder(paths, file);
  const found = columns.flatMap((column, i) => {
    const cells = [...new Set(column)].filter((cell): cell is string => Boolean(cell));
    const best = cells.length >= Math.max(FEWEST.values, FEWEST.share * column.length) && find(cells)[0];
    return best ? { ...best, column: names[i], count: cells.length * best.share } : [];
  });
  // Of an id and a path that name the same files, the path is taken: as a feature it might tell the label.
  const best = least(found, ({ count, name, column }) => [
    -Math.round(Math.log2(count)),
    name.length,
    +!hasIdName(column),
  ]);
  if (!best) return undefined;
  const from = relative(dirname(file), `${folder}/${best.folder}`).replaceAll(sep, "/");
  const { column, name } = best;
  return {
    column,
    files: !from && name === CELL ? column : `${from && `${from}/`}${name.replace(CELL, () => `{${column}}`)}`,
  };
}

export function seekerOf(table: string, otherwise: Side) {
  const stem = basename(table).split(".")[0];
  return { stem, side: sideOf(stem) ?? otherwise };
}

/** Gives the folders and names under which most of a training column's cells have a file, the likeliest first. */
export function patternFinder(paths: string[], table: string) {
  const seeker = seekerOf(table, "train");
  const suggested = new Map<string, string[]>();
  for (const path of spread(paths, LOOKED_AT.paths)) {
    for (const [cell, name] of readings(path)) append(suggested, loose(cell), name);
  }
  return (cells: string[]) => {
    const votes = tally(cells.flatMap((cell) => suggested.get(loose(basename(tidy(cell)))) ?? []));
    const some = spread(cells, LOOKED_AT.cells);
    const likely = votes.filter(
      ([name, count]) => 10 * count > votes[0][1] && (sideOf(name) ?? seeker.side) === seeker.side,
    );
    const names = new Map(likely.toReversed().map(([name]) => [loose(name), name]));
    const found = likely
      .filter(([name]) => names.get(loose(name)) === name)
      .slice(0, LOOKED_AT.names)
      .flatMap(([name]) => {
        const match = bestForTraining(matchCells(paths, some, name), seeker);
        if (!match) return [];
        const files = [...match.files.values()];
        // Only a side's own folder is sure to hold all, so no deeper one is named on the strength of a sample.
        const within = ancestors(files[0]).filter(
          (folder) => folder.length > match.folder.length && files.every((path) => path.startsWith(folder)),
        );
        const folder = tidy(some[0]).includes("/") ? match.folder : match.folder || (within[0] ?? "");
        return { folder, name, share: files.length / some.length };
      });
    const isMedia = (name: string) => name === CELL || IMAGE_NAME.test(name) || SOUND_NAME.test(name);
    const key = ({ name, share }: (typeof found)[number]) => [+(share < 0.9), +!isMedia(name), -share, name.length];
    const best = least(
      found.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
      key,
    );
    return best ? [best, ...found.filter((other) => other !== best)] : [];
  };
}

/** Each way to read a path as a cell within a name: `a/img_7.png` gives `7` in `img_{}.png`, among others. */
function* readings(path: string): Generator<[cell: string, name: string]> {
  const parts = path.split("/").slice(-3);
  for (const [at, part] of parts.entries()) {
    const below = ["", ...parts.slice(at + 1)].join("/");
    const starts = [...part.matchAll(/^|(?<=[-_. ])|(?<=^\p{L}+)(?=\d)/gu)].slice(0, 4);
    const ends = [...part.matchAll(/[-_. ]|$/g)].slice(-4);
    for (const { index: start } of starts) {
      for (const { index: end } of ends) {
        if (start < end) yield [part.slice(start, end), part.slice(0, start) + CELL + part.slice(end) + below];
      }
    }
  }
}

/** About `count` of the items, in short runs, so that a row's several files are all seen. */
export function spread<T>(items: T[], count: number): T[] {
  const step = Math.ceil(items.length / count);
  return items.filter((_, i) => Math.floor(i / 10) % step === 0);
}
