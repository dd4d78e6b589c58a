// An id made of several columns, such as 1_4_2012-11-02.
import { type Database, literal } from "../../data/table/database.ts";
import { type DateOrder, dayOrder } from "../../data/table/dates.ts";
import { defineParsers, sampleCells } from "../../data/table/load.ts";
import { findName, folded } from "../../data/table/names.ts";
import { type Cells, inferReading } from "../../data/table/reading.ts";
import type { Source } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { words } from "./file-roles.ts";
import { areDistinct, type Glance, glance, has } from "./glance.ts";

/** A column's cell, or without `column` the text that stands between two. */
interface Piece {
  column?: string;
  text?: string;
  /** A regular expression with no group. */
  pattern: string;
  /** How the id spells the date, for strftime, and how the table did. */
  date?: { format: string; order: DateOrder };
}

export interface JoinedId {
  name: string;
  pieces: Piece[];
}

/** A piece to try. An `open` one may have values that the table lacks. */
type Trial = { piece: Piece; open: boolean; lengths(rest: string): number[] };

const [PROBES, MOST_COLUMNS, MOST_STEPS, MOST_WAYS, COMPARED] = [40, 60, 5000, 24, 1000];
const TIME = /\b(date|time|year|month|week|day|hour|period|step)\b/;
const YEAR_FIRST = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d", "%Y/%m/%d", "%Y_%m_%d", "%Y%m%d", "%Y-%m"];

const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A whole number that pandas wrote as 4.0 is 4. */
export const keySql = (cell: string): string => `regexp_replace(trim(${cell}), '^(-?\\d+)\\.0+$', '\\1')`;

/**
 * How the sample's first column is made of the columns of `rows`, if it is. With `earlier`, those are training rows,
 * which have the ids' series but not their times.
 */
export async function findJoinedId(
  db: Database,
  sample: Glance,
  rows: Source,
  earlier: boolean,
  options: ReadOptions,
): Promise<JoinedId | undefined> {
  const [[name], [head], [cells]] = [sample.names, sample.columns, sample.cells];
  const counts = head.every((cell, row) => Number(cell) === Number(head[0]) + row);
  if (has(rows, name) || counts || !areDistinct(cells)) return undefined;
  const ids = cells.filter((_, i) => i % Math.ceil(cells.length / PROBES) === 0).map(([cell]) => cell);
  const trials = await listTrials(db, rows, ids, earlier, options);
  // An id called Dept_Store says its order.
  const place = ({ piece }: Trial) => folded(name).indexOf(folded(piece.column ?? "")) + 1 || Infinity;
  trials.sort((a, b) => place(a) - place(b) || 0);

  let first: Piece[] | undefined;
  for (const way of spell(ids, trials)) {
    const pieces = way.map(({ piece }) => piece);
    const whole = new RegExp(`^${pieces.map(({ pattern }) => `(${pattern})`).join("")}$`);
    const known = <T>(all: T[]) => all.filter((_, i) => !way[i].open);
    const probes = [...new Set(ids.map((id) => known(whole.exec(id)?.slice(1) ?? []).join("")))];
    const built = `(SELECT ${await joinSql(db, rows, known(pieces), options)} AS id FROM ${rows.from})`;
    const [[found]] = await db.columns<number>(["count(DISTINCT id)"], `${built} WHERE id IN (${probes.map(literal)})`);
    if (found < probes.length) continue;
    // Stores 1 to 10 and items 1 to 10 make the same ids either way round. The id's name decides, or else the rows' order.
    if (way.every((trial) => place(trial) < Infinity)) return { name, pieces };
    const [made] = await db.columns<string>(["id"], `${built} LIMIT ${COMPARED}`);
    if (made.every((id, row) => id === (head[row] ?? id))) return { name, pieces };
    first ??= pieces;
  }
  return first && { name, pieces: first };
}

async function listTrials(db: Database, rows: Source, ids: string[], earlier: boolean, options: ReadOptions) {
  const names = rows.names.slice(0, MOST_COLUMNS);
  const { cells } = await glance(db, rows);
  const lists = names.map((_, i) => `list(DISTINCT ${keySql(`c${i}`)}) FILTER (contains($1, ${keySql(`c${i}`)}))`);
  const found = await db.columns<string[] | null>(lists, rows.from, [ids.join("\n")]);
  const trials: Trial[] = [];
  const byPattern = (piece: Piece) => {
    const start = new RegExp(`^${piece.pattern}`);
    trials.push({ piece, open: earlier, lengths: (rest) => start.exec(rest)?.map(({ length }) => length) ?? [] });
  };
  for (const [i, column] of names.entries()) {
    if (inferReading(column, cells[i]).role === "date") {
      const order = orderOf((await sampleCells(db, rows, [i]))[0]) ?? options.dateOrder ?? "ymd";
      for (const format of dateFormats(order)) {
        const pattern = escaped(format).replace(/%-?\w/g, (part) => `\\d{${{ Y: 4, "-": "1,2" }[part[1]] ?? 2}}`);
        byPattern({ column, pattern, date: { format, order } });
      }
    }
    const values = (found[i][0] ?? []).filter(Boolean);
    const pattern = values.every((value) => /^\d+$/.test(value)) ? "\\d+" : ".+";
    const lengths = (rest: string) => values.filter((value) => rest.startsWith(value)).map(({ length }) => length);
    if (values.length > 0) trials.push({ piece: { column, pattern }, open: false, lengths });
    if (earlier && TIME.test(words(column)) && cells[i].every(([cell]) => /^\d+$/.test(cell))) {
      byPattern({ column, pattern: "\\d+" });
    }
  }
  return trials;
}

function orderOf(cells: Cells) {
  return cells.map(([cell]) => dayOrder(cell)).find((order) => order === "dmy" || order === "mdy");
}

function dateFormats(order: DateOrder): string[] {
  const yearLast = order === "dmy" ? "%d/%m/%Y" : order === "mdy" ? "%m/%d/%Y" : undefined;
  const padded = yearLast ? [..."/-."].map((mark) => yearLast.replaceAll("/", mark)) : [];
  return [...YEAR_FIRST, ...padded, ...padded.map((format) => format.replace(/%(?=[dm])/g, "%-"))];
}

/** The ways to spell every id with one sequence of columns and text. */
function spell(ids: string[], columns: Trial[]): Trial[][] {
  const ways: Trial[][] = [];
  let steps = 0;
  // `rests` holds, for each id, all that may be left of it after `way`.
  const extend = (way: Trial[], rests: string[][]) => {
    if (rests.every((left) => left.includes("")) && way.some(({ piece }) => piece.column)) ways.push(way);
    const texts = [...new Set(rests[0].flatMap((rest) => /^(?:\p{L}+|[^\p{L}\d])/u.exec(rest)?.[0] ?? []))];
    const unused = columns.filter(({ piece }) => !way.some((other) => other.piece.column === piece.column));
    for (const trial of [...unused, ...texts.map(textTrial)]) {
      if (steps++ > MOST_STEPS || ways.length >= MOST_WAYS) return;
      const next = rests.map((left) => left.flatMap((rest) => trial.lengths(rest).map((length) => rest.slice(length))));
      if (next.every(({ length }) => length > 0))
        extend(
          [...way, trial],
          next.map((left) => [...new Set(left)]),
        );
    }
  };
  extend(
    [],
    ids.map((id) => [id]),
  );
  return ways;
}

function textTrial(text: string): Trial {
  const lengths = (rest: string) => (rest.startsWith(text) ? [text.length] : []);
  return { piece: { text, pattern: escaped(text) }, open: false, lengths };
}

async function joinSql(db: Database, source: Source, pieces: Piece[], options: ReadOptions): Promise<string> {
  const cells = ["''"];
  for (const { column, text = "", date } of pieces) {
    const index = column === undefined ? -1 : findName(source.names, column);
    if (date) {
      const format = orderOf((await sampleCells(db, source, [index]))[0]) ?? options.dateOrder ?? date.order;
      const { sql } = await defineParsers(db, [{ role: "date", format }]);
      cells.push(`strftime(${sql(0, `c${index}`)}, ${literal(date.format)})`);
    } else cells.push(column === undefined ? literal(text) : keySql(`c${index}`));
  }
  return `concat(${cells})`;
}

export const partsOf = (id: JoinedId | undefined): string[] => id?.pieces.flatMap(({ column }) => column ?? []) ?? [];

/** The rows with both the id and its parts, where they came with one of the two. */
export async function withJoinedId(db: Database, source: Source, id: JoinedId | undefined, options: ReadOptions) {
  if (!id) return source;
  const at = findName(source.names, id.name);
  const added = new Map<string, string>();
  if (at < 0 && partsOf(id).every((name) => has(source, name))) {
    added.set(id.name, await joinSql(db, source, id.pieces, options));
  }
  for (const piece of id.pieces) {
    if (at < 0 || piece.column === undefined || has(source, piece.column)) continue;
    const pattern = id.pieces.map((other) => (other === piece ? `(${other.pattern})` : other.pattern)).join("");
    const cell = `regexp_extract(trim(c${at}), ${literal(`^${pattern}$`)}, 1)`;
    added.set(piece.column, piece.date ? `try_strptime(${cell}, ${literal(piece.date.format)})::VARCHAR` : cell);
  }
  if (added.size === 0) return source;
  const cells = [...added.values()].map((sql, i) => `${sql} AS c${source.names.length + i}`);
  return { ...source, names: [...source.names, ...added.keys()], from: `(SELECT *, ${cells} FROM ${source.from})` };
}
