import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { LIMITS } from "./limits.ts";
import type { Cells, Reading } from "./reading.ts";
import type { TableRequest } from "./types.ts";
import { named, quoted } from "./words.ts";

/** A name without its letter case, spaces and underscores. */
export function folded(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_]+/g, "");
}

/** The index of the exact name, or of the only one that matches it up to case and spaces; else -1. */
export function findName(names: readonly string[], wanted: string): number {
  if (names.includes(wanted)) return names.indexOf(wanted);
  const loose = names.map(folded);
  const first = loose.indexOf(folded(wanted));
  return first === loose.lastIndexOf(folded(wanted)) ? first : -1;
}

export function requireName(names: readonly string[], wanted: string, flag: string, file: string): number {
  const index = findName(names, wanted);
  if (index >= 0) return index;
  const near = names.filter((name) => folded(name).includes(folded(wanted)) || folded(wanted).includes(folded(name)));
  const choices = named([...new Set([...near, ...names])], 20) + (names.length === 1 ? ", or add --separator" : "");
  throw new UserFault(`${flag} ${quoted(wanted)} names no single column of ${file}. Choose from ${choices}.`);
}

/** A header's cells as column names. Blank and repeated ones are named as pandas names them: `Unnamed: 0`, `amount.1`. */
export function columnNames(header: readonly string[], file: string, request: TableRequest): string[] {
  if (header.length > LIMITS.columns) {
    throw new UserFault(`${file} has more than ${counted(LIMITS.columns, "column")}. Keep fewer, or use script mode.`);
  }
  // Without a header, columns count from 1. New rows that lack the target keep the training file's numbers.
  if (request.header === false) {
    const { target, others = [], width = 0 } = request;
    const lacking = width - header.length;
    const gaps = lacking > 0 && lacking <= 1 + others.length ? [target, ...others].slice(0, lacking) : [];
    const numbers = Array.from({ length: header.length + gaps.length }, (_, i) => String(i + 1));
    return numbers.filter((number) => !gaps.includes(number)).slice(0, header.length);
  }
  const cleaned = header.map((cell) => cell.replace(/\p{Cc}+/gu, " ").trim());
  const plain = cleaned.map((name, i) => name.normalize() || `Unnamed: ${i}`);
  const [taken, seen] = [new Set(plain), new Set<string>()];
  return plain.map((name) => {
    if (seen.size < seen.add(name).size) return name;
    if (request.rows !== "new" && findName(request.names, name) >= 0) {
      throw new UserFault(`${file} has two columns named ${quoted(name)}, which an option asks for. Rename one.`);
    }
    for (let n = 1; ; n++) if (taken.size < taken.add(`${name}.${n}`).size) return `${name}.${n}`;
  });
}

export function isUnnamed(name: string): boolean {
  return /^Unnamed: \d+$/.test(name);
}

/** DuckDB would rename one of two such columns as it writes them. */
export function checkNames(features: { name: string }[], file: string): void {
  const seen = new Map<string, string>();
  for (const { name } of features) {
    const other = seen.get(name.toLowerCase());
    if (other)
      throw new UserFault(
        `${file} has columns ${named([other, name])}, which differ only in case. Rename or --drop one.`,
      );
    seen.set(name.toLowerCase(), name);
  }
}

export function hasIdName(name: string): boolean {
  return (
    /(^|[\W_])(id|uuid|guid)(\W*$|[\W_])/i.test(name) ||
    /[a-z]I[dD]$|^[A-Z]ID$/.test(name) ||
    /^(row|user|customer|passenger|patient|record|sample|order|client|product|item|account|employee)id$/i.test(name)
  );
}

const COUNTER_NAME =
  /^(Unnamed: 0|__index_level_0__|index|idx|key|order|row|#)$|(^|[\W_]|row)(no|nr|num|number|names)\.?$/i;
const HASH = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$|^[\da-f]{16,}$/i;

/**
 * Whether a column only names its row, judged on the first `rows` rows.
 * A `compound` one, such as `0013_01`, names it too but has parts that a model can learn from.
 */
export function idKind(name: string, cells: Cells, rows: number, reading: Reading): "pure" | "compound" | null {
  if (reading.role === "date" || reading.role === "text") return null;
  if (cells.length < (/^id$/i.test(name) ? 0.3 : 0.95) * rows) return null;
  const values = cells.map(([cell]) => cell);
  if (reading.role === "number" && values.some((cell) => /\d[.,]\d*[1-9]/.test(cell))) return null;
  if (values.every((cell) => HASH.test(cell))) return "pure";
  if (hasIdName(name) || COUNTER_NAME.test(name)) return hasParts(values) ? "compound" : "pure";
  if (rows < 20 || cells.length < rows) return null;
  // With no telling name, a number may well be a measure, but C0001, C0002 and so on is not.
  const serial = reading.role === "category" && new Set(values.map((cell) => cell.replace(/\d+$/, ""))).size === 1;
  return serial ? "pure" : null;
}

function hasParts(values: string[]): boolean {
  const parts = values.map((value) => value.split(/[-_/ .:]+|(?<=^\p{L}{1,4})(?=\d+$)/u));
  return parts[0].some((_, i) => {
    const distinct = new Set(parts.map((split) => split[i])).size;
    return distinct > 1 && distinct <= values.length / 10;
  });
}
