import { readFile, stat, writeFile } from "node:fs/promises";
import type { CellValue, Worksheet } from "exceljs";
import { UserFault } from "../../faults.ts";
import { csvLine } from "./csv.ts";
import { LIMITS } from "./limits.ts";
import { folded } from "./names.ts";

/** Writes a workbook's table as CSV: the longest visible sheet, of those with an expected column if any. */
export async function copySheetAsCsv(path: string, file: string, expected: readonly string[], copy: string) {
  if ((await stat(path)).size > LIMITS.workbookBytes) {
    throw new UserFault(`${file} is a workbook of more than ${LIMITS.workbookBytes / 1e6} MB. Save it as CSV.`);
  }
  const { default: excel } = await import("exceljs");
  const book = await new excel.Workbook().xlsx.load(new Uint8Array(await readFile(path)).buffer);
  const sheets = book.worksheets.filter((sheet) => (sheet.state ?? "visible") === "visible").map(rowsOf);
  if (sheets.length === 0)
    throw new UserFault(`${file} is an archive or a workbook with no sheet. Give the table itself.`);
  const wanted = new Set(expected.map(folded));
  const bySize = sheets.toSorted((a, b) => b.length - a.length);
  const matching = bySize.filter((rows) =>
    rows.slice(0, 60).some((row) => row.some((cell) => wanted.has(folded(cell)))),
  );
  await writeFile(copy, (matching[0] ?? bySize[0]).map(csvLine).join(""));
}

function rowsOf(sheet: Worksheet): string[][] {
  const rows: string[][] = [];
  const width = sheet.columnCount;
  sheet.eachRow((row) => {
    rows.push(
      Array.from({ length: width }, (_, i) => {
        const cell = row.findCell(i + 1);
        // A title merged across the table would otherwise fill every column, like a header.
        return cell && cell.master.col === cell.col ? textOf(cell.value, cell.numFmt) : "";
      }),
    );
  });
  return rows;
}

function textOf(value: CellValue, format: string | undefined): string {
  if (value === null || value === undefined) return "";
  if (value instanceof Date)
    return Number.isNaN(value.getTime()) ? "" : value.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (typeof value === "number" && /^00+$/.test(format ?? "")) return String(value).padStart(format?.length ?? 0, "0");
  if (typeof value !== "object") return String(value);
  if ("richText" in value) return value.richText.map((run) => run.text).join("");
  if ("hyperlink" in value) return textOf(value.text, format);
  return "error" in value ? value.error : textOf(value.result, format);
}
