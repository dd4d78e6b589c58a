import { readFile, stat } from "node:fs/promises";
import type { CellObject, WorkSheet } from "@e965/xlsx";
import { UserFault } from "../../faults.ts";
import { LIMITS } from "./limits.ts";
import { findName } from "./names.ts";
import { findHeader, HEAD_ROWS, type Row } from "./rows.ts";
import type { TableRequest } from "./types.ts";
import { named, quoted } from "./words.ts";

/** The rows, from the header on, of the sheet that is asked for, or of the only visible one that fits. */
export async function sheetRows(
  path: string,
  file: string,
  request: TableRequest,
): Promise<{ rows: Row[]; strings?: Set<number> }> {
  if ((await stat(path)).size > LIMITS.workbookBytes) {
    throw new UserFault(`${file} is a workbook of more than ${LIMITS.workbookBytes / 1e6} MB. Save it as CSV.`);
  }
  const { read, SSF } = await import("@e965/xlsx");
  const book = read(await readFile(path), { dense: true, nodim: true, cellNF: true, cellText: false, cellHTML: false });
  const asked = book.SheetNames[findName(book.SheetNames, request.sheet ?? "")];
  if (request.sheet && !asked && request.rows !== "new") {
    throw new UserFault(`--sheet ${quoted(request.sheet)} is not in ${file}. Choose from ${named(book.SheetNames)}.`);
  }
  const text = (cell?: CellObject) => cellText(cell, SSF.is_date, Boolean(book.Workbook?.WBProps?.date1904));
  const visible = book.SheetNames.filter((_, i) => !book.Workbook?.Sheets?.[i]?.Hidden);
  const sheets = (asked ? [asked] : visible).map((name) => {
    const rows = gridRows(book.Sheets[name], text);
    const head = rows.slice(0, HEAD_ROWS).map(({ cells }) => cells);
    const { at, known } = findHeader(head, request);
    const header = head[at] ?? [];
    const grid: CellObject[][] = book.Sheets[name]["!data"]?.slice(rows[at]?.line) ?? [];
    const strings = new Set([...header.keys()].filter((i) => !grid.some((row) => row[i]?.t === "n")));
    // Of two sheets with the features, the one without the target is the one to predict.
    const labelled = known > 0 && request.target !== undefined && findName(header, request.target) >= 0;
    const score = rows.length < at + 2 ? -1 : known - Number(labelled) / 2;
    return {
      name,
      rows: rows.slice(at),
      strings,
      header,
      score,
      listed: new Set(head.map((cells) => cells.find(Boolean) ?? "")),
    };
  });
  // A data dictionary has the target too, in a column that lists another sheet's header.
  const describes = (names: Set<string>, { header, score }: (typeof sheets)[number]) =>
    score > 0 && header.filter((name) => name && names.has(name)).length > header.length / 2;
  const tables = sheets.filter((sheet) => !sheets.some((other) => other !== sheet && describes(sheet.listed, other)));
  const fitting = tables.filter(({ score }) => tables.every((other) => other.score <= score));
  if (fitting.length < 2) return fitting[0] ?? { rows: [] };
  throw new UserFault(`${file} has the sheets ${named(fitting.map(({ name }) => name))}. Choose one with --sheet.`);
}

function gridRows(sheet: WorkSheet, text: (cell?: CellObject) => string): Row[] {
  const grid: CellObject[][] = sheet["!data"] ?? [];
  // A cell merged downwards belongs to each of its rows. One merged across, as a title is, stays one cell.
  for (const { s, e } of sheet["!merges"] ?? [])
    for (const row of grid.slice(s.r + 1, e.r + 1)) if (row && s.c === e.c) row[s.c] = grid[s.r]?.[s.c];
  const rows = grid.flatMap((row, r) => [{ cells: Array.from(row, text), line: r + 1, apart: !grid[r - 1] }]);
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.findLastIndex(Boolean) + 1), 0);
  return rows.map((row) => ({ ...row, cells: Array.from({ length: width }, (_, i) => row.cells[i] ?? "") }));
}

/** A cell with all its digits, spelled so that what its format means is kept. */
function cellText(cell: CellObject | undefined, isDate: (format: string) => boolean, from1904: boolean): string {
  if (cell?.t === "b") return cell.v ? "TRUE" : "FALSE";
  if (typeof cell?.v !== "number" || cell.t === "e") return cell?.t === "e" ? "" : String(cell?.v ?? "");
  const [value, format] = [cell.v, String(cell.z ?? "").replace(/"[^"]*"|\\.|\[[^\]hms][^\]]*\]/g, "")];
  if (format.includes("%")) return `${Number((100 * value).toPrecision(15))}%`;
  if (!isDate(format)) return String(value).padStart(/^0+$/.test(format) && value >= 0 ? format.length : 0, "0");
  const time = Math.round(value * 86_400_000);
  const iso =
    new Date(time + (from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30))).toJSON()?.replace(/(\.000)?Z/, "") ??
    "";
  if (/[yd]|mmm/i.test(format) || (value > 366 && !format.includes("["))) return iso.replace("T00:00:00", "");
  return `${Math.floor(time / 3_600_000)}`.padStart(2, "0") + iso.slice(13);
}
