import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { messageOf, UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { type Database, identifier, inputPath, literal } from "./database.ts";
import { findDialect } from "./dialect.ts";
import { LIMITS } from "./limits.ts";
import { columnNames } from "./names.ts";
import { copyAsUtf8, encodingOf, firstBytes } from "./text-file.ts";
import { copySheetAsCsv } from "./workbook.ts";

/** The flags that settle what a file leaves open. */
export interface FileOptions {
  sheet?: string;
  encoding?: string;
  separator?: string;
  /** False under `--no-header`: the columns are then named 1, 2, 3 and so on. */
  header?: boolean;
}

export interface Want extends FileOptions {
  /** Columns that the table should have. They mark its header and its sheet. */
  names: readonly string[];
  /** Each of the rows to predict gets an answer, so none is taken for a row of totals. */
  rows?: "new";
  /** Of the training file: its target, and how many columns it had if it had no header. */
  target?: string;
  width?: number;
}

/** A file of any format as a SQL relation of text cells, `c0` to `cN`, with no empty rows. */
export interface Source {
  file: string;
  /** Of a folder's listing: where its paths start. */
  base?: string;
  names: string[];
  from: string;
  /** The columns stored as numbers, which the relation also has as `n0` to `nN`. */
  stored: Set<number>;
  /** Of a delimited text file; null where the format has types of its own. */
  separator: string | null;
  encoding: string;
  /** The start of a text file, and how many lines of it stand above the header. */
  head: string | null;
  skipped: number;
  /** SQL that is true of a row with a cell that seems to have swallowed the rows below it. */
  swallowing: string;
  warnings: readonly string[];
}

export const TYPED = { separator: null, encoding: "UTF-8", head: null, skipped: 0, swallowing: "false", warnings: [] };

/** Opens a file for `use`. Whatever goes wrong in reading it becomes a UserFault. */
export async function withSource<T>(
  db: Database,
  file: string,
  want: Want | readonly string[],
  use: (source: Source) => Promise<T>,
): Promise<T> {
  const expected = "names" in want ? want.names : want;
  const facts = await stat(file).catch(() => null);
  if (!facts) throw new UserFault(`There is no file at ${file}. Check the path.`);
  if (!facts.isFile())
    throw new UserFault(`${file} is not a file. Give a CSV, TSV, Parquet, Excel or JSON Lines table.`);
  if (facts.size > LIMITS.fileBytes) {
    throw new UserFault(
      `${file} is larger than ${LIMITS.fileBytes / 1e9} GB. Give a sample of it, or use script mode.`,
    );
  }
  const scratch = await mkdtemp(join(tmpdir(), "nightfit-table-"));
  try {
    const source = await open({ db, file, expected, scratch }, file).catch((error) => {
      throw unreadable(file, error);
    });
    return await use(source)
      .catch((error) => {
        // DuckDB cannot pad short rows in parallel once a cell holds a line break.
        if (!/parallel/i.test(messageOf(error)) || error instanceof UserFault) throw error;
        return use({ ...source, from: source.from.replace("parallel = true", "parallel = false") });
      })
      .catch((error) => {
        throw /^(Invalid Input|Conversion|IO|Out of Memory) Error/.test(messageOf(error))
          ? unreadable(file, error)
          : error;
      });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function unreadable(file: string, error: unknown): UserFault {
  if (error instanceof UserFault) return error;
  const message = messageOf(error);
  if (/maximum line size|maximum_object_size/i.test(message)) return longRow(file);
  const cause = message
    .split("\n")[0]
    .replace(/^[\w ]+ Error: /, "")
    .replace(/\.? *$/, "")
    .slice(0, 300);
  return new UserFault(
    `${file} cannot be read as a table: ${cause}.\nMend that, or save it again as UTF-8 CSV or Parquet.`,
  );
}

function longRow(file: string): UserFault {
  const limit = `${LIMITS.rowBytes / 1e6} MB`;
  return new UserFault(
    `${file} has a row of more than ${limit}. Shorten its longest cell, or close the quote left open.`,
  );
}

interface Opening {
  db: Database;
  file: string;
  expected: readonly string[];
  scratch: string;
}

/** The first bytes say what a file is, since names often lie. */
async function open(opening: Opening, path: string): Promise<Source> {
  const { file, expected, scratch } = opening;
  const magic = (await firstBytes(path, 4)).toString("latin1");
  if (magic.startsWith("\x1f\x8b") && path === file) {
    const unpacked = join(scratch, "unpacked");
    await pipeline(createReadStream(path), createGunzip(), createWriteStream(unpacked));
    return open(opening, unpacked);
  }
  if (magic === "PAR1") return openParquet(opening, path);
  if (magic === "\xd0\xcf\x11\xe0") {
    throw new UserFault(`${file} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.`);
  }
  const copy = join(scratch, "text");
  if (magic === "PK\x03\x04") {
    await copySheetAsCsv(path, file, expected, copy);
    return { ...(await openText(opening, copy, ",")), separator: null, head: null };
  }
  const encoding = await encodingOf(path);
  if (encoding === "UTF-8") return openText(opening, path);
  await copyAsUtf8(path, encoding, copy);
  return { ...(await openText(opening, copy)), encoding };
}

async function openText(opening: Opening, path: string, only?: string): Promise<Source> {
  const { file, expected, scratch } = opening;
  const head = (await firstBytes(path, LIMITS.rowBytes + 1)).toString();
  const from = async (start: number) => {
    if (start === 0) return path;
    const rest = join(scratch, "rest");
    await pipeline(createReadStream(path, { start: Buffer.byteLength(head.slice(0, start)) }), createWriteStream(rest));
    return rest;
  };
  if (/^\s*(\[\s*)?\{\s*"/.test(head)) return { ...(await openJson(opening, await from(head.search(/\S/)))), head };
  const dialect = findDialect(head, expected, only);
  if (!dialect) throw new UserFault(`${file} is empty. Give a table with a header and rows.`);
  if (dialect.header.join().length >= LIMITS.rowBytes) throw longRow(file);
  if (dialect.header.join().includes("\0")) {
    throw new UserFault(`${file} is not a text table. Save it as UTF-8 CSV, Parquet, .xlsx or JSON Lines.`);
  }
  const names = columnNames(dialect.header, file);
  const cells = names.map((_, i) => `c${i}`);
  const reader = `read_csv(${inputPath(await from(dialect.start))}, delim = ${literal(dialect.separator)},
    columns = {${[...cells, "extra", "beyond"].map((cell) => `${cell}: 'VARCHAR'`)}}, header = true, quote = '"', escape = '"',
    auto_detect = false, strict_mode = false, null_padding = true, allow_quoted_nulls = false, hive_partitioning = false,
    compression = 'none', max_line_size = ${LIMITS.rowBytes}, buffer_size = ${4 * LIMITS.rowBytes}, parallel = true)`;
  const overflow = `the row that starts "' || left(concat_ws(' ', ${cells.slice(0, 3)}), 60) || '" has more cells than the header''s ${counted(names.length, "name")}; a cell that holds the separator needs quotes`;
  // With one column, a row is empty only if it lacks even the quotes of an empty cell.
  const anything = names.length === 1 ? "c0 IS NOT NULL" : `trim(concat(${cells})) <> ''`;
  const kept = `CASE WHEN trim(concat(extra, beyond)) <> '' THEN error('${overflow}') WHEN trim(c0) <> '' THEN true ELSE ${anything} END`;
  const relation = `(SELECT ${cells} FROM ${reader} WHERE ${kept})`;
  const { separator } = dialect;
  const swallowing = swallowingSql(cells, separator);
  const skipped = head.slice(0, dialect.start).split(/\r\n?|\n/).length - 1;
  return { ...TYPED, file, names, from: relation, stored: new Set(), separator, head, skipped, swallowing };
}

/** A quote left open leaves its row short, or is in its last cell, and takes in lines that have a row's separators. */
function swallowingSql(cells: string[], separator: string): string {
  const last = cells[cells.length - 1];
  const line = `\\n([^${separator}\\n]*[${separator}]){${Math.min(cells.length - 1, 8)}}[^${cells.length > 8 ? "" : separator}\\n]*`;
  const suspect = `CASE WHEN ${last} IS NULL THEN concat(${cells}) WHEN contains(${last}, '\n') THEN ${last} END`;
  return cells.length > 1 ? `regexp_matches(${suspect}, '${line}${line}')` : "false";
}

async function openJson({ db, file }: Opening, path: string): Promise<Source> {
  const options = `format = 'auto', records = true, compression = 'uncompressed', hive_partitioning = false`;
  const described = await db.rows<[string]>(`DESCRIBE FROM read_json(${inputPath(path)}, ${options},
    sample_size = -1, maximum_depth = 1, map_inference_threshold = -1, field_appearance_threshold = 0)`);
  const keys = described.map(([key]) => key);
  const columns = keys.map((key) => `${identifier(key)}: 'VARCHAR'`);
  const from = `(FROM read_json(${inputPath(path)}, ${options}, columns = {${columns}}) AS j(${keys.map((_, i) => `c${i}`)}))`;
  return { ...TYPED, file, names: columnNames(keys, file), from, stored: new Set() };
}

async function openParquet({ db, file }: Opening, path: string): Promise<Source> {
  const reader = `read_parquet(${inputPath(path)}, hive_partitioning = false)`;
  const described = await db.rows<[string, string]>(`DESCRIBE FROM ${reader}`);
  const names = columnNames(
    described.map(([name]) => name),
    file,
  );
  const stored = new Set(
    described.flatMap(([, type], i) => (/^(DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT))$/.test(type) ? [i] : [])),
  );
  const cells = names.map((_, i) => `p${i}::VARCHAR AS c${i}${stored.has(i) ? `, p${i}::DOUBLE AS n${i}` : ""}`);
  const from = `(SELECT ${cells} FROM ${reader} AS p(${names.map((_, i) => `p${i}`)}))`;
  return { ...TYPED, file, names, from, stored };
}
