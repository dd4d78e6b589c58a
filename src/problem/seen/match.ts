// Finds the same rows in two tables by their content, whatever the order, the file's format and the other columns.
import { countBelow, where } from "../../arrays.ts";
import { Database, identifier, inputPath } from "../../data/table/database.ts";

/** The columns are hashed in this many groups, so that a row is still known where one group of them has changed. */
const GROUPS = 8;
/** Eight hashes of this many bits add up exactly in a double. */
const BITS = 49;
/** Some of the columns tell rows apart where they leave this share of them distinct. */
const TELLING = 0.99;

/** Parquet files of named features. `labels` holds a number for each row, equal where the targets are. */
export interface RowFile {
  path: string;
  labels?: Float64Array;
}

export interface Matches {
  /** For each later row: an earlier row that it is, or -1. */
  earlier: Int32Array;
  /** The earlier rows that no later one is. */
  missing: Int32Array;
}

/** Undefined where the tables have no column in common. `ignored` columns may differ for the same row. */
export async function matchRows(before: RowFile, after: RowFile, ignored: string[] = []): Promise<Matches | undefined> {
  const db = await Database.open();
  try {
    const tables = [before, after].map(({ path }) => `read_parquet(${inputPath(path)}, hive_partitioning = false)`);
    const [ours, theirs] = await Promise.all(tables.map((table) => columnsOf(db, table, ignored)));
    const shared = [...ours].flatMap(([key, one]) => {
      const other = theirs.get(key);
      return other && (one.type === "TIMESTAMP") === (other.type === "TIMESTAMP") ? [[one, other]] : [];
    });
    if (shared.length === 0) return undefined;
    const hash = (side: number, cells: string[]) => db.numbers(`hash(${cells}) >> ${64 - BITS}`, tables[side]);
    const both = (pairs: Column[][], rough: boolean) =>
      Promise.all(
        [0, 1].map((side) =>
          hash(
            side,
            pairs.map((pair) => cellSql(pair, side, rough)),
          ),
        ),
      );

    const exact = await both(shared, false);
    const kinds = distinct(
      await hash(
        0,
        [...ours.values()].map(({ sql }) => sql),
      ),
    );
    const matcher = new Matcher(exact[0].length, exact[1].length);
    // Where rows repeat by chance, equal ones can stand for each other, and only as many as there were have been seen.
    if (kinds < exact[0].length / 2 && distinct(exact[0]) >= TELLING * kinds) {
      const labels = [before.labels, after.labels];
      if (before.labels && after.labels)
        matcher.pair(exact.map((keys, side) => keys.map((key, row) => key + (labels[side]?.[row] ?? 0))));
      matcher.pair(exact);
      return matcher.result();
    }
    matcher.pair(exact);
    matcher.spread(exact);
    if (matcher.result().missing.length === 0) return matcher.result();

    const count = Math.min(GROUPS, shared.length);
    const groups: Float64Array[][] = [];
    for (let group = 0; group < count; group++)
      groups.push(
        await both(
          shared.filter((_, i) => i % count === group),
          true,
        ),
      );
    const whole = [0, 1].map((side) =>
      groups.map((one) => one[side]).reduce((a, b) => a.map((key, row) => key + b[row])),
    );
    // One column alone, such as a date, does not make two rows the same.
    for (const group of [undefined, ...(count > 2 ? groups : [])]) {
      const keys = group ? whole.map((sums, side) => sums.map((key, row) => key - group[side][row])) : whole;
      if (distinct(keys[0]) >= TELLING * distinct(exact[0]) && distinct(keys[0]) > 1) matcher.pair(keys);
    }
    return matcher.result();
  } finally {
    db.close();
  }
}

interface Column {
  sql: string;
  type: string;
}

/** By their names, whatever the case and the punctuation, where that leaves them distinct. */
async function columnsOf(db: Database, table: string, ignored: string[]): Promise<Map<string, Column>> {
  const columns = new Map<string, Column>();
  for (const [name, type] of await db.types(table)) {
    const plain = name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
    if (!ignored.includes(name))
      columns.set(columns.has(plain) ? ` ${name}` : plain, { sql: identifier(name), type: String(type) });
  }
  return columns;
}

/** A `rough` number survives single precision and rounding: it counts only to within half a percent. */
function cellSql(pair: Column[], side: number, rough: boolean): string {
  const { sql, type } = pair[side];
  if (type === "TIMESTAMP") return rough ? `date_trunc('minute', ${sql})` : sql;
  if (pair.every((column) => column.type === "VARCHAR")) return `lower(trim(${sql}))`;
  const number = `(TRY_CAST(${sql} AS DOUBLE) + 0)`;
  return rough ? `${number} < 0, round(200 * ln(abs(${number}) + 1e-300)) + 0` : number;
}

function distinct(keys: Float64Array): number {
  return keys.toSorted().reduce((count, key, i, sorted) => count + Number(key !== sorted[i - 1]), 0);
}

/** Each call takes the earlier rows' keys and the later rows'. */
class Matcher {
  readonly #earlier: Int32Array;
  readonly #found: Uint8Array;

  constructor(before: number, after: number) {
    this.#earlier = new Int32Array(after).fill(-1);
    this.#found = new Uint8Array(before);
  }

  /** Pairs the rows that have no match yet, one to one. */
  pair([before, after]: Float64Array[]): void {
    const { slotOf, rows, sizes } = indexBy(before, this.result().missing);
    for (let row = 0; row < after.length; row++) {
      const slot = this.#earlier[row] < 0 ? slotOf(after[row]) : -1;
      if (slot < 0 || sizes[slot] === 0) continue;
      this.#earlier[row] = rows[slot + --sizes[slot]];
      this.#found[this.#earlier[row]] = 1;
    }
  }

  /** Takes the further copies of a row for it too, on both sides. */
  spread([before, after]: Float64Array[]): void {
    const { slotOf, rows } = indexBy(
      before,
      where(before.length, (row) => this.#found[row] === 1),
    );
    for (let row = 0; row < before.length; row++) this.#found[row] ||= Number(slotOf(before[row]) >= 0);
    for (let row = 0; row < after.length; row++)
      if (this.#earlier[row] < 0) this.#earlier[row] = rows[slotOf(after[row])] ?? -1;
  }

  result(): Matches {
    return { earlier: this.#earlier, missing: where(this.#found.length, (row) => this.#found[row] === 0) };
  }
}

/** The rows with a key are the `sizes[slot]` from `rows[slot]` on. A Map would be full at sixteen million keys. */
function indexBy(keys: Float64Array, some: Int32Array) {
  const sorted = Float64Array.from(some, (row) => keys[row]).sort();
  const slotOf = (key: number): number => {
    const slot = countBelow(sorted, key);
    return sorted[slot] === key ? slot : -1;
  };
  const [rows, sizes] = [new Int32Array(some.length), new Int32Array(some.length)];
  for (const row of some.toReversed()) {
    const slot = slotOf(keys[row]);
    rows[slot + sizes[slot]++] = row;
  }
  return { slotOf, rows, sizes };
}
