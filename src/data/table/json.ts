// src/python/deliver/nested.py reads JSON by the same rules, for the delivered model.
import { readFile, stat, writeFile } from "node:fs/promises";
import { type DuckDBType, DuckDBTypeId } from "@duckdb/node-api";
import { UserFault } from "../../faults.ts";
import { type Database, identifier, inputPath, literal } from "./database.ts";
import { LIMITS } from "./limits.ts";
import { findName } from "./names.ts";
import type { TableRequest } from "./types.ts";

/** An object with more keys than this is a mapping, such as of words to counts, and stays one cell. */
const MOST_KEYS = 100;
/** Two objects with only a line break between them. None can stand inside a string. */
const LINES = /\}[ \t\r]*\n\s*\{/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|-?\d[\d.eE+-]*|-?Infinity|NaN/g;
const MARK = "\\u0000";

type Fields = Record<string, unknown>;

export function isJson(head: string): boolean {
  return /^\s*(\[\s*)?\{\s*"/.test(head);
}

/** The names of a JSON file's columns, and a relation of their cells as text. `copy` is a free path. */
export async function readJson(
  db: Database,
  { path, copy, file, head }: Record<"path" | "copy" | "file" | "head", string>,
  request: TableRequest,
) {
  const records = /^\s*\[/.test(head) || LINES.test(head) ? null : await documentRecords(path, file, request.names);
  const lines = records?.map((record) => `${JSON.stringify(record).replaceAll(`"${MARK}`, '"')}\n`);
  if (lines?.length === 0) throw new UserFault(`${file} has no rows. Give a table with rows.`);
  if (lines) await writeFile(copy, lines.join(""));
  const reader = `read_json(${inputPath(lines ? copy : path)}, format = 'auto', records = true,
    compression = 'uncompressed', hive_partitioning = false`;
  const types = await db.types(
    `${reader}, sample_size = -1, maximum_depth = 6, map_inference_threshold = -1, field_appearance_threshold = 0)`,
  );
  const columns = flatColumns(types, request);
  const from = `(SELECT ${columns.map(({ sql }, i) => `${sql} AS c${i}`)}
    FROM ${reader}, columns = {${types.map(([key]) => `${identifier(key)}: 'VARCHAR'`)}}) AS j(${types.map((_, i) => `j${i}`)}))`;
  return { names: columns.map(({ name }) => name), from };
}

/** A column for each value inside an object, named as in `address.city`, of a relation with the columns `j0` to `jN`. */
export function flatColumns(types: [string, DuckDBType][], request: TableRequest) {
  const columns = types.flatMap(([key, type], i) => flatten(key, type, `j${i}`, request));
  // New rows may have a key nowhere, since JSON leaves out what is null, or have words in place of some objects.
  for (const name of request.rows === "new" ? request.names : []) {
    const outer = types.findIndex(([key]) => name.startsWith(`${key}.`));
    if (outer < 0 || columns.some((column) => column.name === name || name.startsWith(`${column.name}[`))) continue;
    columns.push({ name, sql: valueAt(`j${outer}`, name.slice(types[outer][0].length + 1).split(".")) });
  }
  return columns;
}

/** `json` is SQL for the outermost cell. */
function flatten(
  name: string,
  type: DuckDBType,
  json: string,
  request: TableRequest,
  keys: string[] = [],
): { name: string; sql: string }[] {
  const asked = request.rows === "new" && request.names.includes(name);
  if (type.typeId !== DuckDBTypeId.STRUCT || type.entryNames.length > MOST_KEYS || asked) {
    return [{ name, sql: keys.length > 0 ? valueAt(json, keys) : json }];
  }
  return type.entryNames.flatMap((key, i) =>
    flatten(`${name}.${key}`, type.entryTypes[i], json, request, [...keys, key]),
  );
}

function valueAt(json: string, keys: string[]): string {
  const pointer = keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  return `json_extract_string(try_cast(${json} AS JSON), ${literal(pointer)})`;
}

/** The rows of a file that is one object. Null where that object is itself the row, or for DuckDB to say what is wrong. */
async function documentRecords(path: string, file: string, wanted: readonly string[]): Promise<Fields[] | null> {
  if ((await stat(path)).size > LIMITS.documentBytes) {
    throw new UserFault(
      `${file} is one JSON object of more than ${LIMITS.documentBytes / 1e6} MB. Save it as a list of records, or as JSON Lines.`,
    );
  }
  const document = parseExactly(await readFile(path, "utf8"));
  if (!document) return null;
  const [keys, values] = [Object.keys(document), Object.values(document)];
  const hasWanted = (names: string[]) => wanted.some((name) => findName(names, name) >= 0);
  if (values.every(isFields)) {
    const inner = [...new Set(values.flatMap(Object.keys))];
    const byColumn = hasWanted(keys) || inner.every((key) => key.startsWith("\0"));
    if (byColumn || (!hasWanted(inner) && keys.length > 1 && keys.length <= inner.length)) {
      return inner.map((row) => Object.fromEntries(keys.map((key, i) => [key, values[i][row]])));
    }
    // One key is an object inside a lone row, unless the wanted names are right under it.
    if (keys.length > 1 || hasWanted(inner)) return values.map((row, i) => ({ id: keys[i], ...row }));
  }
  const { columns, data } = document;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
  }
  if (values.length > 1 && values.every(Array.isArray) && values.every(({ length }) => length === values[0].length)) {
    return values[0].map((_, row) => Object.fromEntries(keys.map((key, i) => [key, values[i][row]])));
  }
  const tables = values.filter((value) => Array.isArray(value) && value.length > 0 && value.every(isFields));
  return tables.length === 1 && !hasWanted(keys) ? (tables[0] as Fields[]) : null;
}

/** JavaScript would round long numbers and sort keys that are digits, so the first are quoted and the second marked. */
function parseExactly(text: string): Fields | null {
  const kept = text.replace(TOKEN, (token, colon) => {
    if (token[0] === '"') return colon && /^"\d+"/.test(token) ? `"${MARK}${token.slice(1)}` : token;
    return /[IN]/.test(token) ? "null" : /^-?\d{16,}$/.test(token) ? `"${token}"` : token;
  });
  try {
    return JSON.parse(kept);
  } catch {
    return null;
  }
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
