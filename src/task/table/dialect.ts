import { folded } from "./names.ts";
import { tally } from "./words.ts";

export interface Dialect {
  separator: string;
  header: string[];
  /** Where the header starts in the text: past any title, notes or `sep=` line. */
  start: number;
}

interface Line {
  cells: string[];
  start: number;
}

/** Finds the separator and the header in the first lines of a table. `expected` names columns that it should have. */
export function findDialect(head: string, expected: readonly string[], only?: string): Dialect | null {
  const wanted = new Set(expected.map(folded));
  const readings = (only ? [only] : ["\t", ";", ",", "|"]).flatMap((separator) => {
    const lines = firstLines(head, separator).filter((line) => filled(line) > 0 && !/^sep=.?$/.test(line.cells[0]));
    if (lines.length === 0) return [];
    const header = findHeader(lines, wanted);
    const body = lines.slice(lines.indexOf(header));
    const width = header.cells.length;
    const even = body.filter((line) => line.cells.length === width).length / lines.length;
    const known = header.cells.some((cell) => wanted.has(folded(cell)));
    const merit = (known ? 4 : 0) + (width > 1 ? 1 + even + width / 1e5 : Number(separator === ",") / 2);
    return [{ merit, dialect: { separator, header: header.cells, start: header.start } }];
  });
  return readings.sort((a, b) => b.merit - a.merit)[0]?.dialect ?? null;
}

/** A title, a note or a row of group names fills fewer cells than the rows do. */
function findHeader(lines: Line[], wanted: Set<string>): Line {
  const usual = tally(lines.map(filled).reverse())[0][0];
  const full = (line: Line) => filled(line) >= usual || (filled(line) === usual - 1 && line.cells.length >= usual);
  // A value that happens to be spelled like an expected name recurs down its column.
  const once = (cell: string, i: number) => lines.filter((line) => line.cells[i] === cell).length === 1;
  const known = lines.filter((line, at) =>
    line.cells.some((cell, i) => wanted.has(folded(cell)) && (at === 0 || once(cell, i))),
  );
  return known.find(full) ?? known[0] ?? lines.find((line) => full(line) && filled(line) > 1) ?? lines[0];
}

function filled(line: Line): number {
  return line.cells.filter((cell) => cell.trim() !== "").length;
}

function firstLines(head: string, separator: string): Line[] {
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|([^${separator}\\r\\n]*))([${separator}]|\\r\\n?|\\n|$)`, "y");
  const lines: Line[] = [];
  cell.lastIndex = head.startsWith("\uFEFF") ? 1 : 0;
  while (lines.length < 60 && cell.lastIndex < head.length) {
    const line: Line = { cells: [], start: cell.lastIndex };
    for (let match = cell.exec(head); match; match = match[3] === separator ? cell.exec(head) : null) {
      line.cells.push(match[1]?.replaceAll('""', '"') ?? match[2]);
    }
    lines.push(line);
  }
  return lines;
}
