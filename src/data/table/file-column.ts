import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import prettyBytes from "pretty-bytes";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { FILE_LIMITS, tooMany } from "../files/folder.ts";
import { extensionFor, type FileStore } from "../files/store.ts";
import type { Database } from "./database.ts";
import { quantile, sortedNumbers, type Value } from "./sample.ts";
import type { Source } from "./source.ts";
import type { Feature, FileColumn } from "./types.ts";
import { listed, named, quoted, tally } from "./words.ts";

const LOOKED_AT = 200;

export interface TrainingFiles {
  column: FileColumn;
  /** For each row of the table: a number that copies of one file share, or NaN. */
  copies: Float64Array;
  /** How many rows lost their label for request of a file. */
  lost: number;
  warnings: string[];
}

/** Reads the files of the table `train`, and takes the label from each row that is of no use without its own. */
export async function takeTraining(
  db: Database,
  source: Source,
  features: Feature[],
  store: FileStore,
): Promise<TrainingFiles> {
  const index = features.findIndex(({ role }) => role === "file");
  const as = `f${index}`;
  const [labelled, all] = await db.columns<string | boolean | null>(["label IS NOT NULL", as], "train");
  const cells = all.map((cell, row) => (labelled[row] ? (cell as string | null) : null));
  const { copies, unread, extension } = await take(db, { source, table: "train", as, cells, store });
  const alone = features.length === 1;
  const blanks = cells.filter((cell, row) => labelled[row] && cell === null).length;
  const lost = [...cells.keys()].filter((row) => labelled[row] && Number.isNaN(copies[row]) && (alone || cells[row]));
  const places = "SELECT unnest(string_split(nullif($1, ''), ',')::INTEGER[])";
  await db.rows(`UPDATE train SET label = NULL WHERE rowid IN (${places})`, [lost.join()]);
  const { name } = features[index];
  return {
    column: { column: name, extension, blanks: !alone && blanks > 0 },
    copies,
    lost: lost.length,
    warnings: [
      ...(unread.length > 0 ? [`Left out ${counted(unread.length, "unreadable file")}: ${named(unread, 5)}.`] : []),
      ...(alone && blanks > 0 ? [`Left out ${counted(blanks, "row")} with no path in ${quoted(name)}.`] : []),
      ...(extension === null ? await formatWarnings(db, as) : []),
    ],
  };
}

/** Names each image format that marks one class. Scripts can read it from the bytes, so no renaming would hide it. */
async function formatWarnings(db: Database, as: string): Promise<string[]> {
  const marks = await db.rows<[string, string]>(
    `SELECT label, format FROM (
      SELECT label, split_part(${as}, '.', 2) AS format, count(*) AS n, sum(n) OVER () AS total,
        sum(n) OVER (PARTITION BY label) AS in_class, sum(n) OVER (PARTITION BY format) AS in_format
      FROM train WHERE label IS NOT NULL AND ${as} IS NOT NULL GROUP BY label, format)
    WHERE least(n, total - in_class) >= 5 AND n >= in_class / 2 AND in_format - n <= 0.05 * least(n, total - in_class)
    ORDER BY label, format`,
  );
  if (marks.length === 0) return [];
  const some = listed(marks.map(([label, format]) => `${format} for ${quoted(label)}`));
  return [
    `The file format alone gives a class away (${some}), so the score may not hold for new images. Save them all in one format.`,
  ];
}

/** `places` has the copies of one file next to each other. */
export function copyWarnings(copies: Float64Array, places: Int32Array, y: Float64Array): string[] {
  const repeats = [...places.keys()].filter((row) => row > 0 && copies[places[row]] === copies[places[row - 1]]);
  if (repeats.length === 0) return [];
  const torn = repeats.filter((row) => y[places[row]] !== y[places[row - 1]]).length;
  const labels = torn > 0 ? `, ${torn} of them under another label` : "";
  return [`Found ${counted(repeats.length, "repeated file")}${labels}. Copies of one file share a fold.`];
}

/** Reads the files of the table `unseen`, whose column `as` names them. Every row stays. Returns the warnings. */
export async function takeUnseen(db: Database, source: Source, as: string, column: FileColumn, store: FileStore) {
  const [cells] = await db.columns<string | null>([as], "unseen");
  const { unread } = await take(db, { source, table: "unseen", as, cells, store }, column.extension);
  const blanks = column.blanks ? 0 : cells.filter((cell) => cell === null).length;
  const fate = column.blanks ? "predicted from the other columns" : "given the training rows' average";
  return [
    ...(unread.length > 0
      ? [`${source.file} has ${counted(unread.length, "unreadable file")}, ${fate}: ${named(unread, 5)}.`]
      : []),
    ...(blanks > 0 ? [`${source.file} has ${counted(blanks, "row")} with no path, ${fate}.`] : []),
  ];
}

/** Puts each file's stored path in its cell, or null where it cannot be read. */
async function take(
  db: Database,
  parts: { source: Source; table: string; as: string; cells: (string | null)[]; store: FileStore },
  known?: string | null,
) {
  const { source, table, as, cells, store } = parts;
  const distinct = [...new Set(cells)].filter((cell) => cell !== null);
  if (distinct.length > FILE_LIMITS.files) throw tooMany(source.file);
  const { base } = findBase(source, distinct);
  const paths = distinct.map((cell) => resolveCellPath(base, cell));
  const extension = known !== undefined || paths.length === 0 ? (known ?? null) : extensionFor(paths);
  const taken = await store.take(paths, extension);
  if (distinct.length > 0 && !taken.some(Boolean)) {
    const fix = existsSync(paths[0])
      ? `Give whole ${extension === null ? "images, such as PNG or JPEG" : "files"}`
      : "Paths start from the table's folder or the working folder";
    throw new UserFault(`No file of ${source.file} can be read; the first is ${quoted(paths[0], 300)}. ${fix}.`);
  }
  const byCell = new Map(distinct.map((cell, i) => [cell, taken[i]]));
  const rows = cells.map((cell) => (cell === null ? undefined : byCell.get(cell)));
  await db.rows(
    `UPDATE ${table} SET ${as} = nullif(path, '') FROM (SELECT unnest(paths) AS path, generate_subscripts(paths, 1) - 1
      AS place FROM (SELECT string_split($1, ',') AS paths)) WHERE ${table}.rowid = place`,
    [rows.map((row) => row?.cell ?? "").join()],
  );
  const copies = Float64Array.from(rows, (row) => row?.copy ?? Number.NaN);
  return { copies, extension, unread: distinct.filter((_, i) => !taken[i]) };
}

/** The folder that these paths start from, and the share of them that is found there. */
export function findBase(source: Source, cells: string[]): { base: string; found: number } {
  const some = cells.filter((_, i) => i % Math.ceil(cells.length / LOOKED_AT) === 0);
  return (source.base === undefined ? [dirname(source.file), "."] : [source.base])
    .map((base) => ({
      base,
      found: some.filter((cell) => existsSync(resolveCellPath(base, cell))).length / some.length,
    }))
    .reduce((best, other) => (other.found > best.found ? other : best));
}

/** A table may have been written on Windows, or with spaces after its commas. */
function resolveCellPath(base: string, cell: string): string {
  const [exact, mended] = [cell, cell.trim().replaceAll("\\", "/")].map((path) => resolve(base, path));
  return exact === mended || existsSync(exact) ? exact : mended;
}

/** The files' formats and sizes, for the model. No name is among them. */
export function describeFiles(column: Value[], store: FileStore): string {
  const cells = column.filter((cell) => typeof cell === "string");
  const facts = cells.flatMap((cell) => store.facts(cell) ?? []);
  const formats = tally(cells.map((cell) => cell.split(".")[1] ?? "no extension"));
  const range = (of: "bytes" | "width" | "height", show: (value: number) => string = String) => {
    const sorted = sortedNumbers(facts.map((file) => file[of]));
    const [least, middle, most] = [0, 0.5, 1].map((share) => show(quantile(sorted, share)));
    return least === most ? most : `${least} to ${most} (median ${middle})`;
  };
  const kinds = formats.map(([format, count]) => `${count} ${format}`).join(", ");
  const bytes = `${range("bytes", prettyBytes)} each`;
  if (facts[0].width === 0) return `paths of files (${kinds}), ${bytes}`;
  return `paths of images (${kinds}), ${range("width")} pixels wide, ${range("height")} high, ${bytes}`;
}
