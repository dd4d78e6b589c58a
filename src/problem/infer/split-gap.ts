import { countBelow, sum } from "../../arrays.ts";
import { drawValues, sortedNumbers, spreadRows, type Value } from "../../data/table/sample.ts";
import { type Column, pickTargets, type Table, type Targets, variance } from "./evidence.ts";
import { MOST_ROWS, quickErrors, quickFolds } from "./quick-model.ts";
import { isNumberedKey, type Key, type Time } from "./split-columns.ts";

/** Standard errors. Several columns are tried, so two do only for a column that names individuals. */
const BOUND = 3;
/** The least rise in squared error that is worth a stricter split, as a factor; for classes, also of the variance. */
const LEAST = { factor: 1.15, share: 0.04 };
/** How many keys a sample of a large table should hold, however many rows each has. */
const KEYS_SAMPLED = 150;

/** Some rows, on which the quick model is tried under several splits. */
export class Trial {
  private readonly errors = new Map<Key | undefined, Float64Array>();

  private constructor(
    private readonly table: Table,
    private readonly rows: number[],
    private readonly targets: Targets,
    private readonly inputs: Column[],
    private readonly values: Map<string, Value[]>,
  ) {}

  /** Draws whole groups of `by`, or else rows from all through the table. */
  static async draw(table: Table, inputs: Column[], times: Time[], by?: Key): Promise<Trial> {
    const { db, places, labels } = table;
    const chosen = by
      ? await rowsByKey(table, by)
      : spreadRows(
          places.map((_, row) => row),
          MOST_ROWS,
        );
    const sql = [...inputs.map(({ sql }) => sql), ...times.map(timeSql), ...(by ? [by.column.sql] : [])];
    const { rows, columns } = await drawValues(db, sql, places, chosen);
    return new Trial(table, rows, pickTargets(labels, rows), inputs, new Map(sql.map((one, i) => [one, columns[i]])));
  }

  /** The factor by which the error on new groups exceeds that under a random split; 1 where that may be noise. */
  groupGap(key: Key): number {
    // A named key's rows may be copies but for their labels. It is then the key that holds them together.
    const random =
      key.kind === "unknown" ? this.crossValidated() : quickErrors(this.given(), this.targets, quickFolds(this.rows));
    return this.gap(this.crossValidated(key), random, this.groups(key), key.kind === "individual" ? 2 : BOUND);
  }

  /** The same for the latest quarter of the rows, predicted from the earlier ones. With a key, beyond its own gap. */
  timeGap(time: Time, key?: Key): number {
    const groups = this.groups(key);
    const latest = new Map<Value, number>();
    for (const [row, value] of this.column(timeSql(time)).entries()) {
      latest.set(groups[row], Math.max(Number(value ?? -Infinity), latest.get(groups[row]) ?? -Infinity));
    }
    const times = groups.map((group) => latest.get(group) ?? 0);
    const sorted = sortedNumbers(times);
    const cut = sorted[Math.floor(0.75 * sorted.length)];
    // Rows of one time stay together, on the side that leaves enough to train on.
    const inclusive = countBelow(sorted, cut) >= 0.5 * sorted.length;
    const folds = Int8Array.from(times, (at) => (at > cut || (inclusive && at === cut) ? 0 : -1));
    if (!folds.includes(0)) return 1;
    // Rows of one day share its luck, which can be counted where there are days enough.
    const clusters = new Set(times.filter((_, row) => folds[row] === 0)).size >= 10 ? times : groups;
    const gap = (without: Column[]) =>
      this.gap(quickErrors(this.given(key, without), this.targets, folds), this.crossValidated(key), clusters);
    // Trees lose something at the edge of any column that they cut by. That is no drift if leaving it out mends it.
    const timed = gap([]);
    return timed > 1 ? Math.min(timed, gap(time.columns)) : 1;
  }

  private column(sql: string): Value[] {
    return this.values.get(sql) ?? [];
  }

  private groups(key?: Key): Value[] {
    const keys = key ? this.column(key.column.sql) : [];
    return this.rows.map((row, at) => keys[at] ?? `unit ${this.table.labels.units[row]}`);
  }

  private given(key?: Key, without: Column[] = []): Value[][] {
    return this.inputs
      .filter((column) => column !== key?.column && !without.includes(column))
      .flatMap((column) => {
        const values = this.column(column.sql);
        return isNumberedKey(column) ? [values, values.map(String)] : [values];
      });
  }

  private crossValidated(key?: Key): Float64Array {
    const errors = this.errors.get(key) ?? quickErrors(this.given(key), this.targets, quickFolds(this.groups(key)));
    this.errors.set(key, errors);
    return errors;
  }

  /** Compares the same rows, with the noise summed within each group. */
  private gap(strict: Float64Array, loose: Float64Array, groups: Value[], bound = BOUND): number {
    const rows = [...strict.keys()].filter((row) => !Number.isNaN(strict[row]));
    const [high, low] = [strict, loose].map((errors) => sum(rows.map((row) => errors[row])) / rows.length);
    const sums = new Map<Value, number>();
    for (const row of rows)
      sums.set(groups[row], (sums.get(groups[row]) ?? 0) + strict[row] - loose[row] - (high - low));
    const noise = Math.hypot(...sums.values()) / rows.length;
    const whole = variance(this.targets);
    const least = Math.max(bound * noise, (LEAST.factor - 1) * low, this.targets.classes > 0 ? LEAST.share * whole : 0);
    return sums.size >= 5 && high - low > least ? high / Math.max(low, 1e-4 * whole) : 1;
  }
}

export function timeSql({ columns, sql }: Time): string {
  return sql(columns.map((column) => column.sql));
}

/** The labelled rows of some of the keys. Rows drawn one by one from a large table would seldom share a key. */
export async function rowsByKey({ db, places }: Table, { column, count }: Key): Promise<number[]> {
  const every = Math.max(1, Math.round(Math.min(places.length / MOST_ROWS, count / KEYS_SAMPLED)));
  const found = await db.numbers(
    "place",
    `(SELECT rowid AS place FROM train WHERE ${column.sql} IS NOT NULL AND hash(${column.sql}) % ${every} = 0
      ORDER BY hash(rowid) LIMIT ${MOST_ROWS})`,
  );
  const wanted = new Uint8Array(places.reduce((most, place) => Math.max(most, place), 0) + 1);
  for (const place of found) wanted[place] = 1;
  const rows: number[] = [];
  for (let row = 0; row < places.length; row++) if (wanted[places[row]]) rows.push(row);
  return rows;
}
