// Which columns join a related table to the training file. The relation `cells` is that table, and `asked` the rows.
import { type Database, identifier } from "../../data/table/database.ts";
import { findName, folded, hasIdName, requireName } from "../../data/table/names.ts";
import type { Feature } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { isCodeName } from "./cells.ts";
import { keySql } from "./sql.ts";
import { isTime } from "./times.ts";
import type { Column, Pair } from "./types.ts";

const MOST_TRIED = 8;
/** A table with at least this many distinct keys for each row has one row a key, but for a few repeats. */
export const UNIQUE = 0.95;

/** `THEIRS`, `THEIRS=OURS`, `THEIRS<OURS` or `THEIRS<=OURS`. */
export function parseKey(text: string): { theirs: string; ours: string; sign: string } {
  const [, theirs = text, sign = "=", ours = theirs] = /^(.+?)(<=|<|=)(.+)$/s.exec(text) ?? [];
  return { theirs: theirs.trim(), ours: ours.trim(), sign };
}

export function givenPair(text: string, theirs: Column[], ours: Feature[], files: [string, string]): Pair {
  const key = parseKey(text);
  const find = <T extends Feature>(columns: T[], name: string, file: string) =>
    columns[requireName(namesOf(columns), name, "The --join key", file)];
  return { theirs: find(theirs, key.theirs, files[0]), ours: find(ours, key.ours, files[1]) };
}

export const namesOf = (columns: readonly Feature[]) => columns.map(({ name }) => name);
const isBareId = ({ name }: Feature) => folded(name) === "id";
const isAlias = ({ theirs, ours }: Pair) => folded(theirs.name) !== folded(ours.name);

/** The columns of one name, and an `id` with a column such as `customer_id`. */
export function possiblePairs(table: string, columns: Column[], own: Feature[]): Pair[] {
  const isNamedFor = ({ name }: Feature) => {
    const subject = folded(name).replace(/id$|y(id)?$/, "");
    return subject.length > 2 && folded(table).startsWith(subject);
  };
  const pairs = columns.flatMap((theirs) => {
    const same = own[findName(namesOf(own), theirs.name)];
    const aliases = own.filter((ours) =>
      isBareId(theirs) ? isNamedFor(ours) : !same && isBareId(ours) && hasIdName(theirs.name),
    );
    const flag = theirs.role === "number" && theirs.format === "flag";
    return [...(same && !flag ? [same] : []), ...aliases].map((ours) => ({ theirs, ours }));
  });
  return pairs
    .sort((a, b) => Number(isCodeName(b.theirs.name)) - Number(isCodeName(a.theirs.name)))
    .slice(0, MOST_TRIED);
}

/** How well some keys join: the distinct keys of each side and of both, and the share of `rows` that find theirs. */
export async function measureKeys(db: Database, keys: Pair[], rows: string) {
  const side = (of: keyof Pair, from: string) => {
    const columns = new Set(keys.map((pair) => identifier(pair[of].name)));
    return `(SELECT ${keySql(keys, of)} AS " key", sum(" count") AS n
      FROM (SELECT ${[...columns, 'count(*) AS " count"']} FROM ${from} GROUP BY ALL) GROUP BY 1)`;
  };
  const [[ours], [theirs], [both], [matched], [size]] = await db.columns<number>(
    [
      ...['a." key"', 'b." key"', 'a." key" || b." key"'].map((key) => `count(${key})`),
      "coalesce(sum(a.n) FILTER (b.n > 0), 0) / sum(a.n)",
      'coalesce(sum(b.n) FILTER (b." key" IS NOT NULL), 0)::DOUBLE',
    ],
    `${side("ours", rows)} AS a FULL JOIN ${side("theirs", "cells")} AS b ON a." key" = b." key"`,
  );
  return { ours, theirs, both, matched, unique: theirs >= UNIQUE * size };
}

/**
 * The likeliest pair, and then each that tells more rows apart on both sides and loses few matches. `times` join too
 * where they leave one row a key, as in a table by store and week. With no key at all, it is one series in time.
 */
export async function findKeys(
  db: Database,
  pairs: Pair[],
  times: Pair[],
  rows: string,
  file: string,
): Promise<Pair[]> {
  const measure = (keys: Pair[]) => measureKeys(db, keys, rows);
  const ranked = [];
  for (const pair of pairs.filter(({ theirs }) => !isTime(theirs))) {
    const fit = await measure([pair]);
    const overlap = fit.both / (fit.ours + fit.theirs - fit.both);
    // Two numberings from 1 overlap by chance.
    if (fit.both === 0 || (isAlias(pair) && isBareId(pair.ours) && (overlap < 0.6 || fit.unique))) continue;
    const telling = isCodeName(pair.ours.name) && !isBareId(pair.ours);
    ranked.push({ pair, fit, score: overlap * Math.log1p(fit.both) * (telling ? 2 : 1) });
  }
  const [first, ...rest] = ranked.sort((a, b) => b.score - a.score);
  let keys = first ? [first.pair] : [];
  let fit = first?.fit ?? (await measure([]));
  for (const { pair } of rest) {
    if (fit.unique || keys.some(({ theirs, ours }) => theirs === pair.theirs || ours === pair.ours)) continue;
    const wider = await measure([...keys, pair]);
    const finer = wider.theirs > 1.05 * fit.theirs && wider.ours > 1.05 * fit.ours;
    if (finer && wider.matched >= 0.9 * fit.matched) [keys, fit] = [[...keys, pair], wider];
  }
  const timed = times.length > 0 && !fit.unique ? await measure([...keys, ...times]) : undefined;
  if (timed?.unique && timed.matched >= fit.matched / 2) {
    // A log of events may be unique too, and hold each row's own. But it is sparse, and mostly of other times.
    const grid = timed.theirs >= 0.3 * fit.theirs * (await measure(times)).theirs;
    if (grid || timed.both >= 0.6 * timed.theirs) [keys, fit] = [[...keys, ...times], timed];
  }
  if (keys.length === 0 && !timed?.unique) {
    const cause = pairs.length > 0 ? `no value of ${named(pairs.map(({ theirs }) => theirs.name))}` : "no column";
    throw new UserFault(`${file} shares ${cause} with the training file. Name the keys: --join FILE:THEIRS=OURS.`);
  }
  for (const key of keys.length > 1 ? keys : []) {
    const others = keys.filter((other) => other !== key);
    if ((await measure(others)).theirs === fit.theirs) keys = others;
  }
  return keys;
}
