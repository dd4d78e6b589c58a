import { hasIdName } from "../../data/table/names.ts";
import { quantile, sortedNumbers, type Value } from "../../data/table/sample.ts";
import { tally } from "../../data/table/words.ts";
import { type Column, disagreement, type Table, type Targets } from "./evidence.ts";

const MOST_TIMES = 4;
const MOST_KEYS = 12;
/** A table's further columns are looked at only where their names say that they are keys or times. */
const MOST_EXAMINED = 100;
const FEWEST_KEYS = 8;
const YEAR_MS = 365.25 * 86_400_000;

const oneOf = (words: string) => new RegExp(`^(${words.trim().split(/\s+/).join("|")})$`);
const FILLER = oneOf("id uuid guid no nr num number code key name hash ref idx index block of");
const INDIVIDUAL = oneOf(`customer cust client user patient subject subj person member student pupil employee account
  household family participant speaker player driver device session visitor author reviewer respondent individual
  borrower buyer subscriber guest donor applicant child animal`);
const CATALOGUE = oneOf(`town city village county state province region district country neighbou?rhood borough suburb
  municipality zip zipcode postcode postal area zone location place store shop branch station airport origin dest
  destination product item sku brand make model category type class department dept occupation job channel`);
/** When the row's subject came to be. New rows are not later in that. */
const ORIGIN = oneOf(`birth.* born dob yob geburt.* naissance nacimiento nasc.* built construct.* founded remod.*
  manufact.* model vintage graduat.* expir.*`);
const YEAR = oneOf("year yr yyyy season jahr année annee año ano anno");
const MONTH = oneOf("month mo mnth mm");
const COUNTER =
  oneOf(`date datetime timestamp ts unix epoch era period step timestep tick day week wk month quarter year
  yyyymm yyyymmdd yearmonth`);
const MOMENT = oneOf("t time at created updated");
/** Up to these values a counter may be a place in the calendar, which comes round again. */
const CYCLES: Record<string, number> = { day: 31, week: 53, wk: 53, month: 12, quarter: 4, year: 99 };

function isTimeWord(word: string): boolean {
  return [YEAR, COUNTER, MOMENT].some((pattern) => pattern.test(word));
}

function nameWords({ feature }: Column): string[] {
  const spaced = feature.name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").toLowerCase();
  return (spaced.match(/\p{L}+/gu) ?? []).filter((word) => !FILLER.test(word));
}

/** What may put the rows in order of time. */
export interface Time {
  /** One, or a year and its month. */
  columns: Column[];
  /** The time as a number, from the SQL of those columns. */
  sql: (columns: string[]) => string;
  /**
   * `event`: it says when a row happened. `attribute`: it is a time, but may describe the row's subject, as a date of
   * birth does. `counter`: it only counts up through the file.
   */
  kind: "event" | "attribute" | "counter";
}

/** The likeliest first. */
export async function findTimes(table: Table): Promise<Time[]> {
  const calendar = table.columns.filter((column) =>
    nameWords(column).some((word) => YEAR.test(word) || MONTH.test(word)),
  );
  const times: Time[] = [];
  for (const [i, column] of table.columns.entries()) {
    if (times.length === 3 * MOST_TIMES) break;
    if (i >= MOST_EXAMINED && column.feature.role === "number" && !nameWords(column).some(isTimeWord)) continue;
    const time = await asTime(
      table,
      column,
      calendar.filter((other) => other !== column),
    );
    if (time) times.push(nameWords(column).some((word) => ORIGIN.test(word)) ? { ...time, kind: "attribute" } : time);
  }
  const ofKind = (kind: Time["kind"]) => times.filter((time) => time.kind === kind);
  return [...ofKind(ofKind("event").length > 0 ? "event" : "counter"), ...ofKind("attribute")].slice(0, MOST_TIMES);
}

/** `calendar` holds the other columns that are named for a year or a month. */
async function asTime({ db, rows }: Table, column: Column, calendar: Column[]): Promise<Time | undefined> {
  const { feature, values, spare } = column;
  const filled = values.filter((value) => value !== null);
  if (filled.length < values.length / 2 || filled.every((value) => value === filled[0])) return undefined;
  const time = (event: boolean): Time => ({
    columns: [column],
    sql: ([own]) => own,
    kind: event ? "event" : "attribute",
  });
  if (feature.role === "category" && filled.every((value) => /^(19|20)\d\d\D{1,2}\d\d?$/.test(String(value)))) {
    const number = (sql: string) => `try_cast(${sql} AS DOUBLE)`;
    return {
      ...time(true),
      sql: ([own]) => `100 * ${number(`${own}[:4]`)} + ${number(`regexp_extract(${own}, '\\d+$')`)}`,
    };
  }
  if (feature.role !== "date" && feature.role !== "number") return undefined;

  const words = nameWords(column);
  const last = words.at(-1) ?? "";
  const named = words.length <= 2 && (COUNTER.test(last) || MOMENT.test(last));
  if (!named && !filled.every(Number.isInteger)) return undefined;
  const sorted = sortedNumbers(filled);
  const [low, high] = [quantile(sorted, 0), quantile(sorted, 1)];
  const inFileOrder = () => [...rows.keys()].sort((a, b) => rows[a] - rows[b]).map((at) => values[at]);
  // Rows that were written as they happened are in order, at least within each subject's run.
  const logged = async () => {
    const [head] = await db.columns<Value>([column.sql], "train LIMIT 2000");
    return Math.max(steadiness(head), steadiness(inFileOrder())) >= 0.75;
  };
  if (feature.role === "date") {
    return time(quantile(sorted, 0.95) - quantile(sorted, 0.05) < 20 * YEAR_MS || (await logged()));
  }
  const counts = tally(filled).map(([, count]) => count);
  // A panel has about as many rows at each time. Durations tail off, as do the years in which cars were made.
  const even = counts[Math.floor(0.75 * (counts.length - 1))] >= counts[0] / 2;
  const dense = counts.length >= 0.6 * Math.min(high - low, rows.length) && counts.length >= 30;

  if (words.some((word) => YEAR.test(word)) && low >= 1500 && high <= 2200) {
    const stem = (of: Column, unit: RegExp) =>
      nameWords(of)
        .map((word) => word.replace(unit, "*"))
        .sort()
        .join();
    const month = calendar.find(
      (other) =>
        stem(other, MONTH) === stem(column, YEAR) &&
        other.values.every((value) => typeof value === "number" && value >= 0 && value <= 12),
    );
    if (!month) return time(even || (await logged()));
    return { columns: [column, month], sql: ([year, own]) => `12 * ${year} + ${own}`, kind: "event" };
  }
  if (named && high <= (CYCLES[last] ?? -1)) return time(calendar.length === 0 && (await logged()));
  if (named) {
    const unix = [1, 1000].some((unit) => low >= 6e8 * unit && high <= 4e9 * unit);
    // A bare time is as often a duration, and so is a notice period.
    const plain = words.every(isTimeWord) && (COUNTER.test(last) || (even && dense));
    return time(unix || plain || /^(date|timestamp)$/.test(last) || (await logged()));
  }
  const counting = !spare && dense && (low === 0 || low === 1) && last !== "age" && keyKind(column) === "unknown";
  return counting && steadiness(inFileOrder()) === 1 ? { ...time(true), kind: "counter" } : undefined;
}

/** The share of a column's changes that go its usual way, up or down. */
function steadiness(values: Value[]): number {
  const filled = values.filter((value) => value !== null);
  const steps = filled.slice(1).flatMap((value, i) => (value === filled[i] ? [] : [value > filled[i]]));
  const up = steps.filter(Boolean).length;
  return Math.max(up, steps.length - up) / Math.max(1, steps.length);
}

/** A column whose values repeat, so that it may say which rows belong together. */
export interface Key {
  column: Column;
  /** What its name suggests. New rows bring new individuals, but the same towns and products. */
  kind: "individual" | "id" | "catalogue" | "unknown";
  /** About how many values it has, and rows to each. */
  count: number;
  size: number;
}

/** The likeliest first. */
export async function findKeys({ db, columns, rows, places }: Table): Promise<Key[]> {
  const rank = ({ kind, column }: Pick<Key, "kind" | "column">) =>
    ({ individual: 0, id: 1, catalogue: 2, unknown: column.feature.role === "number" ? 4 : 3 })[kind];
  const possible = columns
    .map((column) => ({ column, kind: keyKind(column) }))
    .filter(({ column }) => column.feature.role !== "file")
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_EXAMINED)
    .filter(({ column, kind }) => {
      // Counting is dear in a large table, and a fraction is seldom a key.
      const fractional = column.values.some((value) => typeof value === "number" && !Number.isInteger(value));
      if (fractional && kind === "unknown" && rows.length < places.length) return false;
      const counts = tally(column.values);
      const filled = counts.reduce((total, [, count]) => total + count, 0);
      return counts.length >= 5 && filled >= rows.length / 2 && counts[0][1] <= 0.3 * rows.length;
    });
  if (possible.length === 0) return [];
  const counts =
    rows.length === places.length
      ? possible.map(({ column }) => [new Set(column.values).size])
      : await db.columns<number>(
          possible.map(({ column }) => `approx_count_distinct(${column.sql})`),
          "train",
        );
  return possible
    .map((key, i) => ({ ...key, count: counts[i][0], size: places.length / counts[i][0] }))
    .filter(({ size }) => size >= 1.3)
    .slice(0, MOST_KEYS);
}

/** A number that names something, such as a store's, and so is a category too. */
export function isNumberedKey(column: Column): boolean {
  return column.feature.role === "number" && keyKind(column) !== "unknown";
}

function keyKind(column: Column): Key["kind"] {
  const last = nameWords(column).at(-1) ?? "";
  const stem = last.replace(/(?<=...)(id|no)$/, "");
  if (/^(id|nr|no)$/i.test(column.feature.name) || INDIVIDUAL.test(last) || INDIVIDUAL.test(stem)) return "individual";
  if (CATALOGUE.test(last) || CATALOGUE.test(stem)) return "catalogue";
  return hasIdName(column.feature.name) || /^(group|key)$/i.test(column.feature.name) ? "id" : "unknown";
}

/** Whether a column has too many values, too evenly used, to be the target under other names. */
export function isKeyLike(values: Value[], targets: Targets): boolean {
  const counts = tally(values);
  const labels = new Set(targets.y).size;
  const many = counts.length >= Math.max(FEWEST_KEYS, targets.classes > 0 ? 2 * labels : 0);
  return many && counts[0][1] <= 0.3 * values.length;
}

/** Whether the rows of a key have one label, though neighbouring numbers do not. Nobody asks for a label that they have. */
export function ownsLabel(values: Value[], targets: Targets, numbered: boolean): boolean {
  const { within, across } = disagreement(
    values.map((value, row) => value ?? `blank ${row}`),
    targets,
  );
  return within <= (targets.classes > 0 ? 0.05 : 1e-6) && (numbered || !(across < 0.3)) && isKeyLike(values, targets);
}
