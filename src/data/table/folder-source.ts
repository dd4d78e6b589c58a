import { basename, dirname, extname, resolve } from "node:path";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { filesUnder, IMAGE_NAME, isFolder, listSubfolders, SOUND_NAME } from "../files/folder.ts";
import { cellsFor } from "../files/locate.ts";
import type { Database } from "./database.ts";
import { SOURCE_DEFAULTS, type Source } from "./source.ts";
import type { DatasetOptions, FileColumn } from "./types.ts";
import { named, quoted } from "./words.ts";

/** What lies among the files to predict without being one of them, unless the task's own files are of that kind. */
const PAPERS = /\.(txt|md|csv|tsv|xlsx?|parquet|jsonl?|xml|ya?ml|html?|pdf|py|ipynb|zip|gz|tar)$/i;

/** A folder of class folders, as a table of paths and labels. */
export async function classSource(
  db: Database,
  { data, target, test }: DatasetOptions,
  column: string,
): Promise<{ source: Source; warnings: string[] }> {
  if (column === target) throw new UserFault(`--files and --target are both ${quoted(target)}. Rename one.`);
  const all = filesUnder(data, test !== undefined && resolve(test) !== resolve(data) ? test : undefined);
  const paths = all.filter((path) => path.includes("/"));
  const labels = paths.map((path) => path.slice(0, path.indexOf("/")));
  const classes = new Set(labels);
  if (classes.size < 2) {
    throw new UserFault(`${data} has no two subfolders with files. Put each class's files in a subfolder of its name.`);
  }
  const empty = listSubfolders(data).filter(
    (name) => !classes.has(name) && resolve(data, name) !== resolve(test ?? data),
  );
  const loose = all.length - paths.length;
  return {
    source: await listing(db, data, data, [column, target], [paths, labels]),
    warnings: [
      ...(loose > 0 ? [`Left out ${counted(loose, "file")} at the top of ${data}, in no class's folder.`] : []),
      ...(empty.length > 0 ? [`Folders with no files are not classes: ${named(empty)}.`] : []),
    ],
  };
}

/** A folder of files to predict, or one image or sound, as a table of paths. Undefined for anything else. */
export function filesSource(
  db: Database,
  path: string,
  { column, extension, pattern }: FileColumn,
): Promise<Source> | undefined {
  if (IMAGE_NAME.test(path) || SOUND_NAME.test(path))
    return listing(db, path, dirname(path), [column], [[basename(path)]]);
  if (!isFolder(path)) return undefined;
  const paths = filesUnder(path).filter((name) => !PAPERS.test(name) || extname(name).toLowerCase() === extension);
  if (paths.length === 0) throw new UserFault(`${path} holds no files to predict. Check the path.`);
  return listing(db, path, path, [column], [cellsFor(paths, pattern)]);
}

async function listing(
  db: Database,
  file: string,
  base: string,
  names: string[],
  columns: string[][],
): Promise<Source> {
  const cells = columns.map((column) => JSON.stringify(column));
  const selected = cells.map((_, i) => `unnest(from_json($${i + 1}::JSON, '["VARCHAR"]')) AS c${i}`);
  await db.rows(`CREATE OR REPLACE TABLE listing AS SELECT ${selected}`, cells);
  return { ...SOURCE_DEFAULTS, file, base, names, from: "listing", stored: new Set() };
}
