import { literal } from "./database.ts";

export type Mark = "point" | "comma";

/** What people and programs write for a missing number or date. In a category these are values like any other. */
const MISSING = ["", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "unknown", "<na>", "\\n"]
  .concat(["?", "-", "--", "–", "—", ".", "inf", "+inf", "-inf", "infinity", "-infinity"])
  .concat(["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]);

export function isMissing(cell: string): boolean {
  return cell.length < 10 && MISSING.includes(cell.toLowerCase());
}

export function missingSql(cell: string): string {
  return `list_contains(${literal(MISSING.join("|"))}.split('|'), lower(trim(${cell})))`;
}

// These patterns serve both JavaScript, which judges a sample, and DuckDB, which reads the column.
const DECORATION = "[$€£¥₹%]";
const GAP = "[ '’\u00a0\u202f]";
const NEGATIVE = "^\\((.*)\\)$|^(.*)-$";
const ODD = "０１２３４５６７８９．，－−";
const PLAIN = "0123456789.,--";
const spelled = (group: string, mark: string) =>
  `^[-+]?((\\d+|[1-9]\\d{0,2}((${group}|${GAP})\\d{3})+|[1-9]\\d?(${group}\\d\\d)+${group}\\d{3})(${mark}\\d*)?|${mark}\\d+)([eE][-+]?\\d{1,3})?$`;
const PATTERN = { point: spelled(",", "\\."), comma: spelled("\\.", ",") };
const POINT = new RegExp(PATTERN.point);
const COMMA = new RegExp(PATTERN.comma);
const UNIT = /\d ?([\p{L}°µ][\p{L}/²³]{0,9})$/u;

function bare(cell: string, unit: string): string {
  if (/^[-\d.]+$/.test(cell) && !cell.endsWith("-")) return cell;
  return (unit && cell.endsWith(unit) ? cell.slice(0, -unit.length) : cell)
    .replace(new RegExp(`[${ODD.replace("−", "\\u2212")}]`, "g"), (odd) => PLAIN[ODD.indexOf(odd)])
    .replace(new RegExp(DECORATION, "g"), "")
    .trim()
    .replace(new RegExp(NEGATIVE), "-$1$2");
}

export interface NumberEvidence {
  /** The share of the cells that are numbers. */
  share: number;
  /** The decimal mark that the cells prove. `either`: it matters, as in 1.234, and none proves it. */
  mark: Mark | "either" | "none";
  /** A unit that follows the numbers, as in `36 months`. */
  unit: string;
}

/** `cells` are distinct, trimmed and not missing, each with its count. */
export function weighNumbers(cells: readonly [string, number][]): NumberEvidence {
  const units = cells.map(([cell]) => (cell.length < 40 ? UNIT.exec(cell)?.[1] : undefined));
  const unit = units[0] && units.every((other) => other === units[0]) ? units[0] : "";
  const seen = { all: 0, point: 0, comma: 0, both: 0, unsure: 0 };
  for (const [cell, count] of cells) {
    seen.all += count;
    if (cell.length > 400) continue;
    const text = bare(cell, unit);
    const point = POINT.test(text);
    const comma = COMMA.test(text);
    if (point || comma) seen[point && comma ? "both" : point ? "point" : "comma"] += count;
    if (point && comma && /[.,]/.test(text)) seen.unsure += count;
  }
  const proven = seen.point >= seen.comma ? "point" : "comma";
  const mark = seen[proven] > 0 ? proven : seen.unsure > 0 ? "either" : "none";
  return { share: (seen.both + seen[proven]) / seen.all, mark, unit };
}

/** SQL for a cell's number, or null. The plain cast comes first: it settles nearly every cell at full speed. */
export function numberSql(cell: string, mark: Mark, unit = ""): string {
  const quick = mark === "point" ? cell : `replace(replace(${cell}, '.', 'x'), ',', '.')`;
  const unitless = unit ? `replace(${cell}, ${literal(unit)}, '')` : cell;
  const undecorated = `trim(regexp_replace(translate(${unitless}, '${ODD}', '${PLAIN}'), '${DECORATION}', '', 'g'))`;
  const whole = `regexp_extract(regexp_replace(${undecorated}, '${NEGATIVE}', '-\\1\\2'), ${literal(PATTERN[mark])})`;
  const digits = `regexp_replace(${whole}, ${literal(`${GAP}|${mark === "point" ? "," : "\\."}`)}, '', 'g')`;
  return `coalesce(try_cast(${quick} AS DOUBLE), try_cast(replace(${digits}, ',', '.') AS DOUBLE))`;
}
