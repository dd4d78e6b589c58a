import type { Cells, Reading } from "./reading.ts";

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
