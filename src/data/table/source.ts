import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { errorMessage, UserFault } from "../../faults.ts";
import { oneLine } from "../../text.ts";
import { type Database, inputPath, literal } from "./database.ts";
import { arffRows, findDialect, textRows } from "./delimited.ts";
import { flatColumns, isJson, readJson } from "./json.ts";
import { LIMITS } from "./limits.ts";
import { columnNames } from "./names.ts";
import { findHeader, HEAD_ROWS, isCleanSql, isUnits, type Rows, tableText } from "./rows.ts";
import { decode, firstBytes } from "./text-file.ts";
import type { TableRequest } from "./types.ts";
import { named, quoted } from "./words.ts";
import { sheetRows } from "./workbook.ts";

/** A file of any format as a SQL relation of text cells, `c0` to `cN`, with nothing in it but the table's rows. */
export interface Source {
  file: string;
  /** Of a folder's listing: where its paths start. */
  base?: string;
  names: string[];
  from: string;
  /** The columns stored as numbers, which the relation also has as `n0` to `nN`. */
  stored: Set<number>;
  /** The columns that Parquet or a workbook stores as strings. */
  strings?: Set<number>;
  /** Of a delimited text file; null where the format has types of its own. */
  separator: string | null;
  encoding: string;
  /** The start of a text file, and how many lines of it stand above the header. */
  head: string | null;
  skipped: number;
  warnings: readonly string[];
  /** Where `from` is the user's own text, and fails on a row that needs cleaning: gives a clean copy to read instead. */
  cleanCopy?: () => Promise<string>;
}

export const SOURCE_DEFAULTS = { separator: null, encoding: "UTF-8", head: null, skipped: 0, warnings: [] };

export class NoHeader extends UserFault {}

type Opening = { db: Database; file: string; request: TableRequest; scratch: string; warnings: string[] };

/**
 * Opens a file for `use`. Whatever goes wrong in reading it becomes a UserFault.
 * A large training file is first tried as it lies, so `use` must scan it before doing what cannot be done twice.
 */
export async function withSource<T>(
  db: Database,
  file: string,
  request: TableRequest,
  use: (source: Source) => Promise<T>,
): Promise<T> {
  const facts = await stat(file).catch(() => null);
  if (!facts) throw new UserFault(`There is no file at ${file}. Check the path.`);
  if (!facts.isFile()) throw new UserFault(`${file} is not a file. Give a table, such as CSV, Parquet or Excel.`);
  const scratch = await mkdtemp(join(tmpdir(), "nightfit-table-"));
  try {
    checkSize(file, facts.size);
    const opening = { db, file, request, scratch, warnings: [] };
    const source = await open(opening, file).catch((error) => unreadable(file, error));
    if (source.cleanCopy) {
      try {
        if (request.rows !== "new") return await use(source);
        await db.rows(`SELECT count(*) FROM ${source.from}`);
      } catch (error) {
        if (error instanceof UserFault) throw error;
        source.from = await source.cleanCopy().catch((error) => unreadable(file, error));
      }
    }
    return await use(source);
  } catch (error) {
    // Damage deep in a Parquet or JSON file shows only when it is scanned.
    if (/^(Invalid Input|IO|Out of Memory) Error/.test(errorMessage(error))) unreadable(file, error);
    throw error;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function unreadable(file: string, error: unknown): never {
  if (error instanceof UserFault) throw error;
  const cause = oneLine(errorMessage(error).split("\n")[0], 300).replace(/^[\w ]+ Error: |\.$/g, "");
  throw new UserFault(`${file} cannot be read as a table: ${cause}.\nMend that, or save it again as CSV.`);
}

function checkSize(file: string, bytes: number): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new UserFault(`${file} holds more than ${LIMITS.fileBytes / 1e9} GB. Give a sample of it, or use script mode.`);
}

/** The first bytes say what a file is, since names often lie. */
async function open(opening: Opening, path: string): Promise<Source> {
  const { file, request, scratch, warnings } = opening;
  const magic = (await firstBytes(path, 4)).toString("latin1");
  const unpacked = join(scratch, "unpacked");
  if (magic.startsWith("\x1f\x8b") && path === file) {
    await pipeline(createReadStream(path), createGunzip(), createWriteStream(unpacked));
    return open(opening, unpacked);
  }
  if (magic === "PK\x03\x04" && path === file && (await unzip(file, unpacked))) return open(opening, unpacked);
  if (magic === "PAR1") return openParquet(opening, path);
  if (magic === "PK\x03\x04" || magic === "\xd0\xcf\x11\xe0") {
    const { rows, strings } = await sheetRows(path, file, request);
    return { ...(await openRows(opening, () => rows)), strings };
  }
  const { path: text, encoding, assumed } = await decode(path, join(scratch, "text"), file, request.encoding);
  const guess = `${file} is not UTF-8, and was read as ${encoding}. If its letters look wrong, add --encoding.`;
  if (assumed) warnings.push(guess);
  return { ...(await openText(opening, text)), encoding, warnings };
}

/** Unpacks an archive's one table. False for a workbook, which is a zip too. */
async function unzip(file: string, copy: string): Promise<boolean> {
  const zip = await (await import("yauzl")).openPromise(file, { autoClose: false });
  try {
    const all = [];
    for await (const entry of zip.eachEntry()) if (!/(^|\/)(\.|__MACOSX)|\/$/.test(entry.fileName)) all.push(entry);
    if (all.some(({ fileName }) => /^(\[Content_Types\]|content)\.xml$/.test(fileName))) return false;
    const tables = all.filter(({ fileName }) => all.length === 1 || TABLE_NAME.test(fileName));
    if (tables.length !== 1) {
      const names = named((tables.length > 0 ? tables : all).map(({ fileName }) => fileName));
      throw new UserFault(`${file} holds ${names || "nothing"}. Unpack it, and give one table.`);
    }
    checkSize(file, tables[0].uncompressedSize);
    await pipeline(await zip.openReadStreamPromise(tables[0]), createWriteStream(copy));
    return true;
  } finally {
    zip.close();
  }
}

export const TABLE_NAME = /\.(csv|tsv|tab|data|arff|parquet|pq|xlsx?|ods|jsonl?|ndjson)(\.gz|\.zip)?$/i;

async function openText(opening: Opening, path: string): Promise<Source> {
  const { file, request } = opening;
  const bytes = await firstBytes(path, LIMITS.rowBytes + 1);
  const head = bytes.toString();
  if (isJson(head)) return openJson(opening, path, head);
  if (/^\s*@relation\s/im.test(head) && /^\s*@attribute\s/im.test(head)) {
    return openRows(opening, () => arffRows(path, file, head));
  }
  const { separator, start } = findDialect(bytes, file, request);
  const skipped = bytes.toString("utf8", 0, start).split(/\r\n?|\n/).length - 1;
  const rows = () => textRows(path, file, start, skipped, { delimiter: separator });
  // An open quote is found by the line feeds that it swallows.
  const large = start === 0 && head.includes("\n") && (await stat(path)).size > LIMITS.copiedBytes;
  return { ...(await openRows(opening, rows, large ? [path, separator] : undefined)), separator, head, skipped };
}

/** Gives DuckDB a clean copy of the rows, or first the `original` itself, which is many times faster. */
async function openRows(opening: Opening, rows: () => Rows, original?: [path: string, separator: string]) {
  const { db, file, request, scratch, warnings } = opening;
  const head: string[][] = [];
  for await (const { cells } of rows()) if (head.push(cells) === HEAD_ROWS) break;
  const [header, first = [], ...rest] = head;
  if (!header?.join("").trim()) throw new UserFault(`${file} is empty. Give a table with a header and rows.`);
  if (findHeader(head, request).headless) {
    const fix = "Add --no-header, and name columns by their number, from 1";
    throw new NoHeader(`${file} starts with values where a header should be: ${quoted(header.join(", "))}. ${fix}.`);
  }
  const names = columnNames(header, file, request);
  const scan = (path: string, separator: string, header: boolean) =>
    `read_csv(${inputPath(path)}, delim = ${literal(separator)}, columns = {${names.map((_, i) => `c${i}: 'VARCHAR'`)}},
    header = ${header}, quote = '"', escape = '"', auto_detect = false, allow_quoted_nulls = false, hive_partitioning = false,
    compression = 'none', max_line_size = ${2 * LIMITS.rowBytes}, buffer_size = ${4 * LIMITS.rowBytes})`;
  const cleanCopy = async () => {
    const copy = join(scratch, "rows");
    await pipeline(tableText(rows(), head, file, request, warnings), createWriteStream(copy), { signal: db.signal });
    return scan(copy, ",", true);
  };
  const source = { ...SOURCE_DEFAULTS, file, names, stored: new Set<number>(), warnings };
  if (!original || names.length < 2 || isUnits(first, rest, request)) return { ...source, from: await cleanCopy() };
  const check = `CASE WHEN ${isCleanSql(header)} THEN true ELSE error('a row needs cleaning') END`;
  return { ...source, from: `(FROM ${scan(...original, request.header !== false)} WHERE ${check})`, cleanCopy };
}

async function openJson({ db, file, request, scratch }: Opening, path: string, head: string): Promise<Source> {
  const { names, from } = await readJson(db, { path, copy: join(scratch, "records"), file, head }, request);
  return { ...SOURCE_DEFAULTS, file, names: columnNames(names, file, request), from, stored: new Set(), head };
}

async function openParquet({ db, file, request }: Opening, path: string): Promise<Source> {
  const nested = `read_parquet(${inputPath(path)}, hive_partitioning = false)`;
  const types = await db.types(nested);
  const flat = flatColumns(types, request);
  const reader = `(SELECT ${flat.map(({ sql }, i) => `${sql} AS p${i}`)} FROM ${nested} AS j(${types.map((_, i) => `j${i}`)}))`;
  const described = await db.rows<[string, string]>(`DESCRIBE FROM ${reader}`);
  const stated = flat.map(({ name }) => name);
  const names = columnNames(stated, file, request);
  const typed = (pattern: RegExp) => new Set(described.flatMap(([, type], i) => (pattern.test(type) ? [i] : [])));
  const stored = typed(/^(DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT))$/);
  // pandas stores a duration as a bare integer, and its unit in a note of its own.
  const [[note] = ["{}"]] = await db.rows<[string]>(
    `SELECT decode(value) FROM parquet_kv_metadata(${inputPath(path)}) WHERE key = 'pandas'`,
  );
  const columns: { field_name: string; numpy_type: string }[] = JSON.parse(note).columns ?? [];
  const units = new Map(columns.map((one) => [one.field_name, /^timedelta64\[(\w+)/.exec(one.numpy_type)?.[1]]));
  const cells = stated.map((name, i) => {
    const scale = stored.has(i) && { s: "* 1000000", ms: "* 1000", us: "* 1", ns: "// 1000" }[units.get(name) ?? ""];
    const plain = /^STRUCT|]$/.test(described[i][1]) ? `to_json(p${i})` : `p${i}`;
    const cell = scale ? `to_microseconds(p${i} ${scale})` : plain;
    return `${cell}::VARCHAR AS c${i}${stored.has(i) ? `, p${i}::DOUBLE AS n${i}` : ""}`;
  });
  const from = `(SELECT ${cells} FROM ${reader})`;
  return { ...SOURCE_DEFAULTS, file, names, from, stored, strings: typed(/^VARCHAR$/) };
}
