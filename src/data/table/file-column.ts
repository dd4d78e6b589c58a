import prettyBytes from "pretty-bytes";
import { UserFault } from "../../faults.ts";
import { fenced } from "../../markdown.ts";
import { counted } from "../../text.ts";
import { seekerOf } from "../files/discover.ts";
import { FILE_LIMITS, fileKind, SOUND_NAME, tooMany } from "../files/folder.ts";
import { areSerial, type Located, locateNew, locateTraining, parseFilesFlag } from "../files/locate.ts";
import { CELL, sideOf } from "../files/match.ts";
import { extensionFor, type FileStore } from "../files/store.ts";
import type { Database } from "./database.ts";
import { quantile, sortedNumbers, type Value } from "./sample.ts";
import type { Source } from "./source.ts";
import type { Feature, FileColumn } from "./types.ts";
import { listed, named, quoted, tally } from "./words.ts";

/** How much of a file the model is shown. */
const HEAD = { bytes: 4096, lines: 20, line: 200, characters: 1500 };

export interface TrainingFiles {
  column: FileColumn;
  /** For each row of the table: a number that copies of one file share, or NaN. */
  copies: Float64Array;
  /** How many rows lost their label for want of a file. */
  lost: number;
  warnings: string[];
}

/** Reads the files of the table `train`, and takes the label from each row that is of no use without its own. */
export async function takeTraining(
  db: Database,
  source: Source,
  features: Feature[],
  store: FileStore,
  flag = "",
): Promise<TrainingFiles> {
  const index = features.findIndex(({ role }) => role === "file");
  const [as, { name }] = [`f${index}`, features[index]];
  const { pattern: given, optional } = parseFilesFlag(flag, source.names);
  const [labelled, all] = await db.columns<string | boolean | null>(["label IS NOT NULL", as], "train");
  const cells = all.map((cell, row) => (labelled[row] ? (cell as string | null) : null));
  const distinct = distinctCells(source, cells);
  const { files, pattern, others = [] } = await locateTraining(source, distinct, given);
  // A class folder's broken link is an unreadable file, and no row's.
  requireFiles(source, distinct, { files, pattern }, name, optional || source.base !== undefined);
  const { copies, unread, extension } = await take(db, { source, table: "train", as, cells, store, files });
  const alone = features.length === 1;
  const isBlank = (cell: string | null) => cell === null || (optional && !files.has(cell));
  const blanks = cells.filter((cell, row) => labelled[row] && isBlank(cell)).length;
  const isLost = (row: number) => labelled[row] && Number.isNaN(copies[row]) && (alone || !isBlank(cells[row]));
  const lost = [...cells.keys()].filter(isLost);
  const places = "SELECT unnest(string_split(nullif($1, ''), ',')::INTEGER[])";
  await db.rows(`UPDATE train SET label = NULL WHERE rowid IN (${places})`, [lost.join()]);
  const serial = pattern && distinct.length === cells.filter((cell) => cell !== null).length && areSerial(distinct);
  const shown = (one = CELL) => one.replace(CELL, () => `{${name}}`);
  const damaged = unread.filter((cell) => !isBlank(cell));
  return {
    column: {
      column: name,
      extension,
      blanks: !alone && blanks > 0,
      ...(pattern && { pattern }),
      ...(optional && { optional }),
      ...(serial && { serial }),
    },
    copies,
    lost: lost.length,
    warnings: [
      ...(damaged.length > 0 ? [`Left out ${counted(damaged.length, "unreadable file")}: ${named(damaged, 5)}.`] : []),
      ...(alone && blanks > 0 ? [`Left out ${counted(blanks, "row")} with no file in ${quoted(name)}.`] : []),
      ...(others.length > 0
        ? [`A row has one file, ${quoted(shown(pattern))}. --files can name another: ${named(others.map(shown))}.`]
        : []),
      ...(extension === null ? await formatWarnings(db, as) : []),
    ],
  };
}

function distinctCells(source: Source, cells: (string | null)[]): string[] {
  const distinct = [...new Set(cells)].filter((cell) => cell !== null);
  if (distinct.length > FILE_LIMITS.files) throw tooMany(source.file);
  return distinct;
}

/** Refuses cells that have no file. Where that is `lenient`, only if none has one. */
function requireFiles(source: Source, cells: string[], located: Located, column: string, lenient: boolean): void {
  const { files, pattern = CELL } = located;
  const absent = cells.filter((cell) => !files.has(cell));
  if (absent.length === 0 || (lenient && files.size > 0)) return;
  const paths = absent.slice(0, 3).map((cell) => pattern.replace(CELL, () => cell));
  const some = listed(paths.map((path) => quoted(path, 300)));
  if (files.size === 0) {
    throw new UserFault(
      `No file of ${source.file} is found, such as ${some}. Paths start from the table's folder or the working folder.\n` +
        `Put the files there, unpacked or in a zip, or say where they are: --files 'images/{${column}}.jpg'.`,
    );
  }
  const state = `${absent.length === 1 ? "is" : "are"} missing${pattern === CELL ? "" : ", or there twice"}`;
  throw new UserFault(
    `${source.file} names ${counted(absent.length, "file")} that ${state}: ${some}${absent.length > 3 ? " and more" : ""}.\n` +
      `Give each row its file, or add --files '${column}?' to go on without.`,
  );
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

/**
 * Reads the files of the table `unseen`, whose column `as` names them. Every row stays. Returns the warnings.
 * Until the model is `trained`, the store holds the training files, and `column` learns where new rows have theirs.
 */
export async function takeUnseen(
  db: Database,
  source: Source,
  as: string,
  column: FileColumn,
  store: FileStore,
  trained: boolean,
) {
  const [cells] = await db.columns<string | null>([as], "unseen");
  const distinct = distinctCells(source, cells);
  // Ids that count from the start again would find the training rows' files.
  const guarded = column.serial && seekerOf(source.file, "test").side === "test";
  const known = store.knows.bind(store);
  let located = await locateNew(source, distinct, column, guarded && trained ? known : undefined);
  if (guarded && !trained) {
    const again = 2 * [...located.files.values()].filter(known).length > distinct.length;
    if (again) located = await locateNew(source, distinct, column, known);
    else if (sideOf(located.pattern ?? "") === "train") column.serial = undefined;
  }
  const { files, pattern } = located;
  if (guarded && files.size === 0 && distinct.length > 0) {
    throw new UserFault(
      `${source.file} has no files of its own, for ids such as ${named(distinct, 3)}, and the training rows' files are not taken for them.\n` +
        `Put them in a folder beside the table, named test or like the table.`,
    );
  }
  requireFiles(source, distinct, located, column.column, trained || column.optional || source.base !== undefined);
  if (!trained && column.pattern && source.base === undefined) column.pattern = pattern ?? column.pattern;
  const { unread } = await take(db, { source, table: "unseen", as, cells, store, files }, column.extension);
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
  parts: { source: Source; table: string; as: string; cells: (string | null)[]; store: FileStore } & Located,
  known?: string | null,
) {
  const { source, table, as, cells, store, files } = parts;
  const originals = [...files.values()];
  const extension = known !== undefined || originals.length === 0 ? (known ?? null) : extensionFor(originals);
  const taken = await store.take(originals, extension);
  if (originals.length > 0 && !taken.some(Boolean)) {
    const fix = `Give whole ${extension === null ? "images, such as PNG or JPEG" : "files"}`;
    const first = quoted(originals[0].path, 300);
    throw new UserFault(`No file of ${source.file} can be read; the first is ${first}. ${fix}.`);
  }
  const byCell = new Map([...files.keys()].map((cell, i) => [cell, taken[i]]));
  const rows = cells.map((cell) => (cell === null ? undefined : byCell.get(cell)));
  await db.rows(
    `UPDATE ${table} SET ${as} = nullif(path, '') FROM (SELECT unnest(paths) AS path, generate_subscripts(paths, 1) - 1
      AS place FROM (SELECT string_split($1, ',') AS paths)) WHERE ${table}.rowid = place`,
    [rows.map((row) => row?.cell ?? "").join()],
  );
  const copies = Float64Array.from(rows, (row) => row?.copy ?? Number.NaN);
  return { copies, extension, unread: distinctCells(source, cells).filter((cell) => !byCell.get(cell)) };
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
  if (facts[0].width === 0) return `paths of ${SOUND_NAME.test(cells[0]) ? "sounds" : "files"} (${kinds}), ${bytes}`;
  return `paths of images (${kinds}), ${range("width")} pixels wide, ${range("height")} high, ${bytes}`;
}

/** The start of one of the column's files, for the model, if it is text. */
export function describeHead(column: Value[], { extension }: FileColumn, store: FileStore): string[] {
  const cell = column.find((cell) => typeof cell === "string");
  const content = cell && ["text", "other"].includes(fileKind(extension)) ? store.content(cell) : undefined;
  // As a stream, so that a letter which the cut splits is no fault.
  const text = new TextDecoder().decode(content?.subarray(0, HEAD.bytes), { stream: true });
  if (!text.trim() || /[^\P{Cc}\s]/u.test(text) || text.split("\uFFFD").length > 20) return [];
  const lines = text.split(/\r\n?|\n/, HEAD.lines).map((line) => line.slice(0, HEAD.line));
  return ["One of the files begins:", fenced(lines.join("\n").slice(0, HEAD.characters).toWellFormed())];
}
