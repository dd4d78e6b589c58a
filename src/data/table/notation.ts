// Which way 1.234 and 01/02/2024 are read. src/python/deliver/cells.py does for a model what `adapt` does here.
import { UserFault } from "../../faults.ts";
import { dayOrder } from "./dates.ts";
import { decimalMark } from "./numbers.ts";
import { type Cells, type DateReading, isParsed, type NumberReading, READABLE, type Reading } from "./reading.ts";
import type { Source } from "./source.ts";
import type { ReadOptions } from "./types.ts";
import { quoted, tally } from "./words.ts";

type Format = "point" | "comma" | "dmy" | "mdy";

/** A sample of a column, and what it says of the column's notation. */
export interface Evidence {
  reading: Reading;
  cells: Cells;
  proof?: Format | "mixed";
  /** The cells that read two ways. */
  ambiguous: string[];
  marks: string;
  typed?: boolean;
}

/** What may settle a column whose own cells do not. */
export interface NotationHints extends Pick<ReadOptions, "decimal" | "dateOrder"> {
  separator: string | null;
  /** Of the columns that the model uses. No other has a say. */
  columns: Evidence[];
}

export interface Decision {
  reading: Reading;
  /** A cell that reads two ways, where nothing says which. */
  unsure?: string;
}

/** Whether the file stores this column's numbers as numbers, as a workbook does. They then arrive with a point. */
export function isTyped({ separator, strings }: Source, index: number): boolean {
  return separator === null && !strings?.has(index);
}

export function gatherEvidence(cells: Cells, reading: Reading, typed = false): Evidence {
  const evidence: Evidence = { reading, cells, ambiguous: [], marks: "" };
  if (!hasNotation(reading)) return evidence;
  const proofs: Format[] = [];
  for (const [cell] of cells) {
    const format = reading.role === "date" ? dayOrder(cell) : decimalMark(cell, reading.unit);
    if (format === undefined) continue;
    if (format === "either") evidence.ambiguous.push(cell);
    else proofs.push(format);
    for (const mark of marksIn(cell, reading)) if (!evidence.marks.includes(mark)) evidence.marks += mark;
  }
  if (typed && reading.role === "number" && evidence.marks === ".") return { ...evidence, typed, proof: "point" };
  const [[format, count] = [undefined, 0]] = tally(proofs);
  return { ...evidence, proof: count >= READABLE * proofs.length ? format : "mixed" };
}

function marksIn(cell: string, { role }: Reading): string[] {
  return role === "date" ? [/^\d+\./.test(cell) ? "." : "/"] : [".", ","].filter((mark) => cell.includes(mark));
}

function unanimous(columns: Evidence[]): Format | undefined {
  const proofs = new Set(columns.flatMap(({ proof }) => proof ?? []));
  const [proof] = proofs;
  return proofs.size === 1 && proof !== "mixed" ? proof : undefined;
}

/** The way that the column's own cells prove, else the one that the user gave. */
function stated({ reading, proof }: Evidence, { decimal, dateOrder }: NotationHints) {
  if (reading.role === "date" && dateOrder === "ymd") return "yymmdd";
  return (proof === "mixed" ? undefined : proof) ?? (reading.role === "date" ? dateOrder : decimal);
}

const hasNotation = (reading: Reading): reading is NumberReading | DateReading =>
  isParsed(reading) && !["flag", "duration"].includes(reading.format);

/** Settles a training column. */
export function settle(column: Evidence, hints: NotationHints): Decision {
  const { reading, proof, ambiguous, marks } = column;
  if (!hasNotation(reading)) return { reading };
  const others = () => unanimous(hints.columns.filter((other) => other.reading.role === reading.role && !other.typed));
  // Dates such as 2024-03-25 say nothing of how a later 03/04/2024 is meant.
  if (reading.role === "date" && !marks && !hints.dateOrder) return { reading };
  const format = stated(column, hints) ?? (proof ? undefined : (others() ?? conventional(column, hints.separator)));
  const settled = { ...reading, ...(format && { format }), ...(marks && { marks }) } as Reading;
  return { reading: settled, unsure: format ? undefined : ambiguous[0] };
}

/** What everyone means by these cells, where there is such a thing. */
function conventional({ reading, cells, marks }: Evidence, separator: string | null): Format | undefined {
  if (reading.role === "date") return marks === "." ? "dmy" : undefined;
  if (separator === "," && marks === ",") return "point";
  // Three decimals in every cell are a format. Beside 987, or where all end in 0, 1.230 may well be over a thousand.
  const fixed =
    cells.every(([cell]) => cell.includes(".") || cell === "0") && cells.some(([cell]) => /\.\d\d[1-9]/.test(cell));
  return fixed && marks === "." && separator !== ";" && separator !== null ? "point" : undefined;
}

/** Applies training's reading to a column of new rows. It gives way only to proof, and only for a mark that training never saw. */
export function adapt(column: Evidence, hints: NotationHints): Decision {
  const { reading, proof, ambiguous } = column;
  if (!hasNotation(reading)) return { reading };
  const { role, format: trained, marks = "" } = reading;
  const as = (format: string) => ({ reading: { ...reading, format } as Reading });
  const asked = role === "date" ? hints.dateOrder : hints.decimal;
  if (asked || column.typed) return as(stated(column, hints) ?? trained);
  if (trained === "yymmdd" || ambiguous.length === 0) return { reading };
  const alike = hints.columns.filter(
    ({ reading: other, typed }) => isParsed(other) && other.format === trained && !typed,
  );
  const shown = proof ?? unanimous(alike);
  const used = [...new Set(ambiguous.flatMap((cell) => marksIn(cell, reading)))];
  const known = used.every((mark) => marks.includes(mark));
  if (shown && shown !== "mixed" && !known) return as(shown);
  if (!shown && !known && role === "date" && used.join() === ".") return as("dmy");
  // Where semicolons have come in place of commas, 7,925 may have come in place of 7.925.
  const foreign = !known && { ";,": "point", ",.": "comma" }[`${hints.separator}${used}`] === trained;
  const applies = shown ? shown === trained : !foreign && ["point", "comma", "dmy", "mdy"].includes(trained);
  return applies ? { reading } : { reading, unsure: ambiguous[0] };
}

export function refuseAmbiguous({ reading, unsure }: Decision, name: string, file: string): void {
  if (unsure === undefined) return;
  const [doubt, flags] =
    reading.role === "date"
      ? ["may have the day or the month first", "--date-order dmy or --date-order mdy"]
      : ["may have a decimal mark or a thousands separator", "--decimal point or --decimal comma"];
  throw new UserFault(`${quoted(unsure)} in column ${quoted(name)} of ${file} ${doubt}. Add ${flags}.`);
}
