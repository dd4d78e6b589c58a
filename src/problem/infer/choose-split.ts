import { drawValues } from "../../data/table/sample.ts";
import { listed, named, quoted } from "../../data/table/words.ts";
import { eachTarget } from "../outputs/several.ts";
import { disagreement, pickTargets, type Table } from "./evidence.ts";
import { pickInputs } from "./quick-model.ts";
import { type Key, ownsLabel, type Time } from "./split-columns.ts";
import { rowsByKey, Trial } from "./split-gap.ts";
import type { TestFile } from "./test-file.ts";

const FEWEST_ROWS = 40;
const KEYS_TRIED = 3;
const TARGETS_TRIED = 5;
/** The rise in squared error at which a column counts as a key or a time though nothing in its name says so. */
const UNNAMED_GAP = 1.6;

export interface Plan {
  time?: Time;
  key?: Key;
  why: string;
}

/** The splits that the evidence calls for, the strictest first; or none, and `why` a random one will do. */
export async function inferSplit(
  table: Table,
  times: Time[],
  keys: Key[],
  test: TestFile | null,
): Promise<{ plans: Plan[]; why: string }> {
  const shown = test ? await compareWithTest(times, keys, test) : { plans: [], times, keys };
  let measured: Awaited<ReturnType<typeof measure>> = { plans: [], tried: [] };
  for (const labels of eachTarget(table.labels).slice(0, TARGETS_TRIED)) {
    if (shown.plans.length + measured.plans.length > 0) break;
    measured = await measure({ ...table, labels }, shown.times, shown.keys);
  }
  const plans = [...shown.plans, ...measured.plans];
  const why =
    measured.tried.length > 0
      ? `a quick model does about as well when the rows are split by ${listed(measured.tried, 4)}`
      : shown.times.length + shown.keys.length < times.length + keys.length
        ? "the test file has no later times, and no more new keys than a random draw would"
        : "nothing shows that new rows will be later, or from new groups";
  return { plans, why };
}

/** `times` and `keys` are those that the test file cannot speak for. */
async function compareWithTest(times: Time[], keys: Key[], test: TestFile) {
  const open = { times: [] as Time[], keys: [] as Key[] };
  let time: Time | undefined;
  for (const one of times) {
    const later = await test.later(one);
    // The numbering of rows goes on in a test file however it was drawn.
    if (later === undefined || (later && one.kind === "counter")) open.times.push(one);
    else if (later) time ??= one;
  }
  const unseen: { key: Key; share: number }[] = [];
  for (const key of keys) {
    const seen = await test.seen(key);
    if (!seen) open.keys.push(key);
    if (!seen || seen.expected < (key.kind === "unknown" ? 0.8 : 0.5)) continue;
    // Later rows bring some new keys, and new values of all that moves with time. A split by time shows both already.
    const enough = time ? key.kind !== "unknown" && seen.share < 0.1 : seen.share < 0.6 * seen.expected;
    if (enough) unseen.push({ key, share: 1 - seen.share });
  }
  const later = time ? `the test file's rows are later in ${timeNames(time)}` : "";
  const groups = unseen
    .sort(
      (a, b) =>
        Number(isMeasure(a.key)) - Number(isMeasure(b.key)) ||
        Math.round(5 * (b.share - a.share)) ||
        b.key.size - a.key.size,
    )
    .map(({ key, share }) => ({
      key,
      why: `${Math.round(100 * share)}% of the test file's rows have a new ${quoted(key.column.feature.name)}`,
    }));
  const plans: Plan[] = time
    ? [...groups.slice(0, 1).map(({ key, why }) => ({ time, key, why: `${later}, and ${why}` })), { time, why: later }]
    : [];
  return { plans: [...plans, ...groups.slice(0, KEYS_TRIED)], ...open };
}

async function measure(table: Table, allTimes: Time[], allKeys: Key[]): Promise<{ plans: Plan[]; tried: string[] }> {
  if (table.places.length < FEWEST_ROWS) return { plans: [], tried: [] };
  const times = allTimes.filter(({ kind }) => kind !== "attribute");
  const keys = await likelyKeys(table, allKeys, times);
  if (times.length + keys.length === 0) return { plans: [], tried: [] };
  const inputs = pickInputs(table.columns, pickTargets(table.labels, table.rows));
  const latest = (trial: Trial, key?: Key) =>
    times
      .filter(({ columns }) => columns[0] !== key?.column)
      .map((time) => ({ time, gap: trial.timeGap(time, key) }))
      .filter(({ time, gap }) => gap > (time.kind === "counter" ? UNNAMED_GAP : 1))
      // Of times that tell the same story, the likeliest.
      .find(({ gap }, _, all) => all.every((other) => other.gap < 1.5 * gap));

  const time = times.length > 0 ? latest(await Trial.draw(table, inputs, times)) : undefined;
  let group: ((typeof keys)[number] & { gap: number; trial: Trial }) | undefined;
  for (const one of keys) {
    const { key, owns } = one;
    if (group && group.key.kind !== "unknown" && key.kind === "unknown") break;
    const trial = await Trial.draw(
      table,
      [...new Set([...inputs, ...(key.column.spare ? [] : [key.column])])],
      times,
      key,
    );
    const gap = trial.groupGap(key);
    const least = key.kind !== "unknown" || owns ? 1 : isMeasure(key) ? UNNAMED_GAP ** 2 : UNNAMED_GAP;
    if (gap > Math.max(least, group ? 1.5 * group.gap : 1)) group = { ...one, gap, trial };
  }
  // Where the target moves with time, a series such as a machine's goes on, and a person's may or may not.
  if (time && group && !group.owns) {
    const rival = group.key.kind === "individual" || time.time.kind === "counter";
    if (!rival || time.gap > 1.5 * group.gap) group = undefined;
  }

  const plans: Plan[] = [];
  if (group) {
    const { key, trial, gap } = group;
    const why = `a quick model's error on new values of ${quoted(key.column.feature.name)} is ${factor(gap)} that under a random split`;
    const both = latest(trial, key);
    if (both)
      plans.push({ time: both.time, key, why: `${why}, and ${factor(both.gap)} as high again on the latest rows` });
    plans.push({ key, why });
  }
  if (time) {
    plans.push({
      time: time.time,
      why: `a quick model's error on the latest rows is ${factor(time.gap)} that under a random split`,
    });
  }
  return { plans, tried: [...times.map(timeNames), ...keys.map(({ key }) => quoted(key.column.feature.name))] };
}

/**
 * The keys that new rows may well not share. A gap cannot tell: a model does worse in a town that it never saw, too.
 * So a key must name individuals, or have many values with few rows each, or own the label.
 */
async function likelyKeys(table: Table, keys: Key[], times: Time[]): Promise<{ key: Key; owns: boolean }[]> {
  const { db, places, labels } = table;
  const likely: { key: Key; owns: boolean }[] = [];
  for (const key of keys) {
    const { column, kind, count, size } = key;
    if (likely.length === KEYS_TRIED) break;
    if (column.feature.role === "date" || times.some((time) => time.kind === "event" && time.columns.includes(column)))
      continue;
    const { rows, columns } =
      table.rows.length === places.length
        ? { rows: table.rows, columns: [column.values] }
        : await drawValues(db, [column.sql], places, await rowsByKey(table, key));
    // Copies of a row share a fold as it is.
    const units = new Set<number>();
    const distinct = [...rows.keys()].filter(
      (at) => kind !== "unknown" || units.size < units.add(labels.units[rows[at]]).size,
    );
    const values = distinct.map((at) => columns[0][at]);
    const targets = pickTargets(
      labels,
      distinct.map((at) => rows[at]),
    );
    const { within, across, pairs } = disagreement(values, targets);
    if (pairs < 0.2 * values.length) continue;
    const owns = ownsLabel(values, targets, kind !== "unknown");
    const small = count >= 30 && size <= Math.min(count, 50);
    const passes = {
      individual: true,
      id: small || (count >= 20 && times.length === 0),
      catalogue: false,
      // A number is a key where its rows are far more alike than those of the next number.
      unknown: small && within < 0.6 * (isMeasure(key) ? Math.min(1, across) : 1),
    }[kind];
    if (owns || passes) likely.push({ key, owns });
  }
  return likely;
}

/** A number or date with no key's name: it may mark a group, and still be worth learning from. */
export function isMeasure({ kind, column: { feature } }: Key): boolean {
  return kind === "unknown" && (feature.role === "number" || feature.role === "date");
}

function timeNames({ columns }: Time): string {
  return named(columns.map(({ feature }) => feature.name));
}

/** A factor of squared error, in words, as one of error. */
function factor(gap: number): string {
  return `${gap >= 100 ? "over 10" : Math.sqrt(gap).toFixed(1)} times`;
}
