import { createReadStream } from "node:fs";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseWhole } from "csv-parse/sync";
import { UserFault } from "../../faults.ts";
import { LIMITS } from "./limits.ts";
import { findHeader, HEAD_ROWS, type Row } from "./rows.ts";
import type { TableRequest } from "./types.ts";
import { named } from "./words.ts";

const BREAK = /\r\n?|\n/;
const LINES = { skip_empty_lines: true, record_delimiter: ["\r\n", "\n", "\r"] };
const LOOSE = { ...LINES, ltrim: true, relax_quotes: true, relax_column_count: true };
const SEPARATORS: Record<string, string> = { tab: "\t", "\\t": "\t", space: " " };

/** Finds the separator, and the byte at which the table starts: past any title, notes or `sep=` line. */
export function findDialect(head: Buffer, file: string, request: TableRequest): { separator: string; start: number } {
  const given = request.separator && (SEPARATORS[request.separator] ?? request.separator);
  const choices = given && head.includes(given) ? [given] : [",", ";", "\t", "|", " "];
  const [best, second] = choices
    .filter((separator) => separator === "," || head.includes(separator))
    .map((separator) => {
      const ends = [0];
      const on_record = (cells: string[], { bytes }: { bytes: number }) => ends.push(bytes) && cells;
      const options = { ...LOOSE, delimiter: separator, to: HEAD_ROWS, skip_records_with_error: true };
      const rows = parseWhole(head, { ...options, on_record } as Options).map((cells) =>
        withoutPadding(cells, separator),
      );
      const { at, known } = findHeader(rows, request);
      const width = rows[at]?.length ?? 0;
      const evenShare = rows.slice(at).filter((row) => row.length === width).length / (rows.length || 1);
      // Any prose has spaces, so they separate columns only where the header shows it.
      const splits = width > 1 && (separator !== " " || (known > 0 && evenShare > 0.9));
      const score =
        separator === " " && !splits ? -1 : 2 * known + (splits ? evenShare : Number(separator === ",") / 3);
      return { separator, start: ends[at], score, even: evenShare === 1 && rows.length > 1 };
    })
    .sort((a, b) => b.score - a.score);
  // An odd score is that of a separator which splits every line into as many cells.
  const tied = best.even && best.score === second?.score && best.score % 2 === 1;
  if (tied && !(second.separator === " " && head.includes(`${best.separator} `))) {
    throw new UserFault(`${file} splits evenly at ${named([best.separator, second.separator])}. Add --separator.`);
  }
  return best;
}

function withoutPadding(cells: string[], separator: Options["delimiter"]): string[] {
  return separator === " " ? cells.filter(Boolean) : cells;
}

/** The rows of UTF-8 text from the byte `start` on, which lies below `skipped` lines. */
export async function* textRows(path: string, file: string, start: number, skipped: number, options: Options) {
  let next = skipped + 1;
  const openQuote = (line: number) =>
    new UserFault(`Line ${line} of ${file} opens a quote that its row never closes. Close it, or remove it.`);
  // Lines are counted here, since a parser that fails drops the rows that it has not handed over.
  const on_record = ({ record, raw }: { record: string[]; raw: string }): Row => {
    const lines = raw.replace(/[\r\n]?$/, "").split(BREAK);
    const gap = Math.max(0, lines.findIndex(Boolean));
    const line = next + gap;
    if (lines.length - gap > 1 && !options.comment && swallowsRows(lines.slice(gap), record, options))
      throw openQuote(line);
    next += lines.length;
    // Spaces after a closing quote leave the quotes in the cell.
    const cells = /"\s/.test(raw)
      ? record.map((cell) => (/^".*" +$/.test(cell) && raw.includes(cell) ? cell.trim().slice(1, -1) : cell))
      : record;
    return { cells: withoutPadding(cells, options.delimiter), line, apart: gap > 0 };
  };
  const parser = parse({ ...LOOSE, ...options, raw: true, max_record_size: LIMITS.rowBytes, on_record } as object);
  const input = createReadStream(path, { start }).on("error", (error) => parser.destroy(error));
  try {
    yield* input.pipe(parser) as AsyncIterable<Row>;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code !== "CSV_MAX_RECORD_SIZE") throw openQuote(next);
    throw new UserFault(
      `Line ${next} of ${file} starts a row of more than ${LIMITS.rowBytes / 1e6} MB. Shorten it, or close the quote left open.`,
    );
  } finally {
    input.destroy();
  }
}

/** Whether a row of several lines is really several rows: its quotes are no valid CSV, or each line has a row's cells. */
function swallowsRows(lines: string[], cells: string[], { delimiter }: Options): boolean {
  const rows = lines.map((line) => line.split(String(delimiter)));
  // Prose can have the right count of commas by chance, but hardly a number at one place in each line.
  const alike = cells.some((_, i) => rows.every((row) => /^ ?[\d.-]+$/.test(row[i])));
  const whole = cells.length > 1 && rows.every((row) => row.length === cells.length);
  if (whole && (alike || lines.length + cells.length > 10)) return true;
  // A cell whose closing quote is out of place comes back with its quotes, and not doubled as valid CSV has them.
  const raw = lines.join("\n");
  return cells.some(
    (cell) => /^".*[\r\n]/.test(cell) && !raw.includes(`""${cell.split(BREAK)[0].replaceAll('"', '""').slice(1)}`),
  );
}

/** Weka's format: the names are declared above rows that are CSV with other quotes. */
export async function* arffRows(path: string, file: string, head: string): AsyncGenerator<Row> {
  const [top] = /^[\s\S]*?^\s*@data.*/im.exec(head) ?? [head];
  const body = head.slice(top.length);
  if (/^\s*\{/m.test(body)) throw new UserFault(`${file} is sparse ARFF. Save it as plain ARFF or as CSV.`);
  const declared = [...top.matchAll(/^\s*@attribute\s+(?:(['"])(.*?)(?<!\\)\1|([^\s{]+))/gim)];
  yield { cells: declared.map(([, , quoted, bare]) => bare ?? quoted.replace(/\\(.)/g, "$1")), line: 1 };
  const quote = /^(?!%)(?:.*?,)??\s*(['"])/m.exec(body)?.[1] ?? "'";
  const options = { quote, escape: "\\", comment: "%", comment_no_infix: true, trim: true };
  for await (const row of textRows(path, file, Buffer.byteLength(top), top.split(BREAK).length - 1, options)) {
    yield { ...row, cells: row.cells.map((cell) => (cell === "?" ? "" : cell)) };
  }
}
