// Reads a related table into the relation `cells`, and settles how its rows belong to the training file's.
import type { Database } from "../../data/table/database.ts";
import { checkNames, findName } from "../../data/table/names.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { DatasetOptions, Feature, Join } from "../../data/table/types.ts";
import { named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { judgeColumns, loadCells, tableRequest } from "./cells.ts";
import { findKeys, givenPair, measureKeys, namesOf, parseKey, possiblePairs } from "./keys.ts";
import { eventTimes, findCutoff, findMoment, follows, isTime, rowTimes, shareKnown } from "./times.ts";
import type { Column, Link, Pair } from "./types.ts";

/** With less than this share of its rows before it, a row's date is where they start and not where they end. */
const LEAST_KNOWN = 0.05;
/** A table with one row a key describes the keys if it has this share of them, and otherwise lists events. */
const DESCRIBES = 0.8;

/** What the tables are joined to. */
export interface Subject {
  db: Database;
  source: Source;
  test?: Source;
  /** The columns that both files have. Times are parsed, and the others are left as text. */
  own: Feature[];
  targets: string[];
  /** The `--drop` and `--keep` names that belong to related tables. */
  drop: string[];
  keep: string[];
  /** All that those may name, as far as the tables have been read. */
  known: string[];
  options: DatasetOptions;
}

export async function linkTable(subject: Subject, join: Join, name: string, warnings: string[]): Promise<Link> {
  const { db, source, test, own, options } = subject;
  const { columns, ids } = await readTable(subject, join, name, warnings);
  const pairsWith = (...signs: string[]) =>
    (join.keys ?? [])
      .filter((text) => signs.includes(parseKey(text).sign))
      .map((text) =>
        givenPair(text, columns, own, [join.file, test ? `both ${source.file} and ${test.file}` : source.file]),
      );
  const [given, [before]] = [pairsWith("="), pairsWith("<", "<=")];
  if (before && (before.theirs.role !== before.ours.role || !["date", "number"].includes(before.ours.role))) {
    throw new UserFault(
      `${named(namesOf([before.theirs, before.ours]))} are not both dates or both numbers, so --join cannot compare them.`,
    );
  }
  const pairs =
    given.length > 0 ? given : possiblePairs(name, columns, own).filter(({ theirs }) => theirs !== before?.theirs);
  const loose = given.length > 0 ? columns.filter((column) => !given.some(({ theirs }) => theirs === column)) : columns;
  const times = before ? [before.theirs] : eventTimes(loose, own);
  const alike = before ? [before.ours] : times.flatMap((time) => rowTimes(time, own, options.order));
  const clocks = times.length > 0 ? eventTimes(own, []) : [];
  const needed = [...new Set([...pairs.map(({ ours }) => ours), ...alike, ...clocks])];
  if (pairs.length + alike.length === 0) {
    throw new UserFault(
      `${join.file} shares no column with the training file. Name the keys: --join FILE:THEIRS=OURS.`,
    );
  }
  await loadCells(db, source, "asked", needed);
  if (test) await loadCells(db, test, "tested", needed, options);
  const tested = test !== undefined && join.test === undefined;
  await db.rows(`CREATE OR REPLACE VIEW every_row AS FROM asked${tested ? " UNION ALL FROM tested" : ""}`);

  const { moment, cause } = before ? { moment: before } : await findMoment(db, times, own, options.order);
  const time = moment?.theirs ?? times.at(0);
  const shared = pairs.filter(({ theirs }) => isTime(theirs));
  const equal = before ? [] : shared.length > 0 || !moment ? shared : [moment];
  const keys = given.length > 0 ? given : await findKeys(db, pairs, equal, "every_row", join.file);
  const fit = await measureKeys(db, keys, "asked");
  if (fit.both === 0) {
    const by = named(keys.map(({ theirs }) => theirs.name));
    throw new UserFault(`No ${by} of ${join.file} is in the training file. Check the keys, and how they are spelled.`);
  }
  const isKey = (column: Feature) => keys.some(({ theirs }) => theirs === column);
  const link: Link = { name, keys, columns: columns.filter((one) => isKey(one) || one === time || !ids.includes(one)) };
  const unused = clocks.filter((clock) => !keys.some(({ ours }) => ours === clock));
  const dated = moment !== undefined || unused.length > 0;
  if (!time || isKey(time) || (fit.unique && !before && keys.length > 0 && (!dated || fit.matched >= DESCRIBES))) {
    return link;
  }
  link.time = time;
  if (!dated || (!before && findName(subject.keep, name) >= 0)) return link;
  if (!moment) {
    const why = cause ?? `its ${quoted(time.name)} cannot be compared with the rows' ${named(namesOf(unused))}`;
    throw new UserFault(
      `There is no telling what each row knew of ${join.file}, since ${why}. Give both files a date, or name the times: --join 'FILE:KEY,THEIRS<OURS'. If all of it was known, add --keep ${name}.`,
    );
  }
  if (!before && (await shareKnown(db, keys, moment)) < LEAST_KNOWN) {
    warnings.push(allLater(join, name, moment, test !== undefined));
    return link;
  }
  const inclusive = (join.keys ?? []).some((text) => parseKey(text).sign === "<=");
  if (join.test !== undefined) link.continued = await addLater(subject, join.test, link, time);
  const reach = { inclusive, tested: tested || Boolean(test && link.continued), horizon: options.horizon };
  link.cutoff = await findCutoff(db, moment, reach);
  return link;
}

/** Adds the test file's own table to `cells`, if it follows in time. It may lack columns that will be withheld. */
function addLater({ db, options }: Subject, file: string, { columns, keys }: Link, time: Column): Promise<boolean> {
  return withSource(db, file, tableRequest(options, []), async (source) => {
    const needed = [time, ...keys.map(({ theirs }) => theirs)];
    const read = columns.filter((column) => needed.includes(column) || findName(source.names, column.name) >= 0);
    await loadCells(db, source, "later", read, options);
    if (!(await follows(db, keys, time))) return false;
    await db.rows(`DROP VIEW IF EXISTS earlier; ALTER VIEW cells RENAME TO earlier;
      CREATE VIEW cells AS FROM earlier UNION ALL BY NAME
      SELECT * REPLACE (" position" + (SELECT count(*) FROM earlier) AS " position") FROM later`);
    return true;
  });
}

/** Such a table stays only beside a test file, which shows whether new rows have it. */
function allLater({ file }: Join, name: string, { ours }: Pair, tested: boolean): string {
  const cause = `Nearly all of ${file} is later than its row's ${quoted(ours.name)}`;
  if (tested)
    return `${cause}. All of it is used, since the test rows have it too. If new rows will not, add --drop ${name}.`;
  throw new UserFault(`${cause}, so it was not known then. If new rows will have it all the same, add --keep ${name}.`);
}

function readTable(subject: Subject, { file, keys = [] }: Join, name: string, warnings: string[]) {
  const { db, own, targets, drop, options } = subject;
  return withSource(db, file, tableRequest(options, []), async (source) => {
    const equal = keys.map(parseKey).filter(({ sign }) => sign === "=");
    const judged = await judgeColumns(
      db,
      source,
      equal.map(({ theirs }) => theirs),
      options,
    );
    const labels = judged.columns.filter((column) => findName(targets, column.name) >= 0);
    const shared = own.filter((column) => findName(source.names, column.name) >= 0);
    if (labels.length > 0 && keys.length === 0 && shared.length >= Math.max(3, 0.8 * own.length)) {
      throw new UserFault(`${file} holds more labelled rows, and is no related table. Add them to the training file.`);
    }
    const columns = judged.columns.filter((one) => !labels.includes(one) && findName(drop, `${name}.${one.name}`) < 0);
    if (columns.length === 0) throw new UserFault(`${file} has no column to join by. Give another table.`);
    checkNames(columns, file);
    warnings.push(...(await loadCells(db, source, "cells", columns)));
    if (labels.length > 0) warnings.push(`Left out ${named(namesOf(labels))} of ${file}, which is the target.`);
    subject.known.push(...source.names.map((column) => `${name}.${column}`));
    return { columns, ids: judged.ids };
  });
}
