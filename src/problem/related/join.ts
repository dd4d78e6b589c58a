// Adds the related tables' features to the table `train`.
import { type Database, identifier } from "../../data/table/database.ts";
import { findName, requireName } from "../../data/table/names.ts";
import { isParsed } from "../../data/table/reading.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { Training } from "../../data/table/training.ts";
import type { DatasetOptions, Feature, Join } from "../../data/table/types.ts";
import { UserFault } from "../../faults.ts";
import { planAggregates } from "./aggregates.ts";
import { loadCells, tableRequest } from "./cells.ts";
import { nameTables, relatedNames } from "./flag.ts";
import { parseKey, UNIQUE } from "./keys.ts";
import { linkTable, type Subject } from "./link.ts";
import { deriveNew } from "./new-rows.ts";
import { deriveSql, eventsSql, linkFeatures, prepareSql, recordPlan, storedTable, valueColumns } from "./sql.ts";
import { isTime } from "./times.ts";
import type { Plan } from "./types.ts";
import { type Joined, withholdCopies, withholdHistory } from "./withhold.ts";

/** A table that only lay in the folder is left out where one that was asked for is refused. */
export async function joinTables(
  db: Database,
  source: Source,
  training: Training,
  options: DatasetOptions,
  withTest: (use: (test?: Source) => Promise<Joined[]>) => Promise<Joined[]>,
): Promise<Joined[]> {
  const { drop, keep } = relatedNames(options, source.names);
  const tables = nameTables(options.joins).filter(({ name }) => findName(drop, name) < 0);
  const targets = training.targets.map(({ name }) => name);
  const known = nameTables(options.joins).map(({ name }) => name);
  const joinAll = async (test?: Source) => {
    const own = ownColumns(training, options, targets).filter(({ name }) => !test || findName(test.names, name) >= 0);
    const subject: Subject = { db, source, test, own, targets, drop, keep, known, options };
    const joined: Joined[] = [];
    for (const { join, name } of tables) {
      options.progress?.doing(`Joining ${name}`);
      try {
        joined.push(await joinTable(subject, training, join, name));
      } catch (error) {
        if (!join.found || !(error instanceof UserFault)) throw error;
        training.warnings.push(`Left out the table ${name}. ${error.message}`);
      }
    }
    return joined;
  };
  const joined = tables.length > 0 ? await withTest(joinAll) : [];
  for (const name of drop) requireName(known, name, "--drop", "the related tables");
  for (const name of keep) requireName(known, name, "--keep", "the related tables");
  if (training.features.length === 0) {
    const cause =
      training.warnings.find((warning) => warning.startsWith("Left out the table")) ?? "Add one, or drop fewer.";
    throw new UserFault(`${source.file} has no column to learn from, besides the target and ids.\n${cause}`);
  }
  return joined;
}

function ownColumns(
  { names, features, spare }: Training,
  { order, joins = [] }: DatasetOptions,
  targets: string[],
): Feature[] {
  const compared = joins.flatMap(({ keys = [] }) => keys.map(parseKey).filter(({ sign }) => sign !== "="));
  const times = [order ?? "", ...compared.map(({ ours }) => ours)];
  return names
    .filter((name) => !targets.includes(name))
    .map((name) => {
      const known = [...features, ...spare].find((feature) => feature.name === name);
      const time = known && isParsed(known) && (isTime(known) || findName(times, name) >= 0);
      return time ? { ...known, dense: undefined } : { name, role: "category" };
    });
}

async function joinTable(subject: Subject, training: Training, join: Join, name: string): Promise<Joined> {
  const { db, test, options } = subject;
  const warnings: string[] = [];
  const link = await linkTable(subject, join, name, warnings);
  const [[rows, salt]] = await db.rows<[number, string]>(
    "SELECT count(*)::DOUBLE, bit_xor(hash(rowid, label))::VARCHAR FROM train",
  );
  const plan: Plan = { ...link, salt, many: true, aggregates: [], withheld: [] };
  await db.rows(`CREATE OR REPLACE TABLE ${storedTable(name)} AS ${prepareSql(plan)}; DROP TABLE cells_read`);
  plan.many = await hasMany(db, plan);
  if (plan.cutoff) warnings.push(...(await withholdHistory(db, plan, training.targets, join.file)));
  await planAggregates(db, plan, rows, options.share);
  await db.rows(`CREATE OR REPLACE TABLE made AS ${deriveSql(plan)}`);
  const [[matched]] = await db.rows<[number]>('SELECT avg(" matched"::DOUBLE) FROM made');
  subject.known.push(...plan.aggregates.map(({ feature }) => feature.name));
  warnings.push(...(await withholdCopies(db, plan, training.targets, join.file)));
  plan.aggregates = (await informative(db, plan)).filter(({ feature }) => findName(subject.drop, feature.name) < 0);
  if (plan.aggregates.length === 0) {
    throw new UserFault(
      `${join.file} tells nothing of the training rows${warnings.length > 0 ? `. ${warnings.at(-1)}` : ", since it is the same for all. Check its keys and times."}`,
    );
  }

  // A test file's own table that does not continue this one may number its keys from the start again.
  if (join.test !== undefined) {
    if (!plan.continued) plan.salt += "new";
    const { columns, sql } = recordPlan(plan, matched);
    await withSource(db, join.test, tableRequest(options, []), async (source) => {
      warnings.push(...(await loadCells(db, source, "cells", columns, options)));
      if (!plan.continued) await db.rows(`INSERT INTO ${storedTable(name)} BY NAME ${sql.prepare}`);
      await db.rows("DROP TABLE cells_read; DROP TABLE IF EXISTS later_read");
    });
  }
  if (test) await deriveNew(db, test, recordPlan({ ...plan, aggregates: [] }, matched), options);
  await addFeatures(db, training, plan);
  for (const { feature, columns } of plan.aggregates) {
    const names = [feature.name, ...columns.map((column) => `${name}.${column}`)];
    if (names.some((one) => findName(subject.keep, one) >= 0)) training.keep.push(feature.name);
  }
  training.warnings.push(...warnings);
  return { plan, record: recordPlan(plan, matched) };
}

/** A few rows that repeat another do not make a table one of events. */
async function hasMany(db: Database, plan: Plan): Promise<boolean> {
  if (plan.time || valueColumns(plan).length === 0) return true;
  const cells = plan.columns.map((_, i) => `c${i}`);
  const [[many]] = await db.rows<[boolean]>(
    `SELECT count(DISTINCT key) < greatest(${UNIQUE} * count(*), count(DISTINCT hash(key, ${cells}))) FROM (${eventsSql(plan)})`,
  );
  return many;
}

/** The aggregates that vary, and are no copy of an earlier one of the same columns or of none. */
async function informative(db: Database, { aggregates }: Plan) {
  const prints = await db.columns<string | null>(
    aggregates
      .map(({ feature }) => identifier(feature.name))
      .map(
        (cell) => `CASE WHEN min(hash(${cell})) < max(hash(${cell})) THEN sum(hash(hash(rowid), ${cell}))::VARCHAR END`,
      ),
    "made",
  );
  const seen = new Set<string>();
  return aggregates.filter(({ columns }, i) => {
    const [print] = prints[i];
    return print !== null && !seen.has(`${print} `) && seen.size < seen.add(`${print} ${columns}`).size;
  });
}

/** The links wait under their own names until the features are chosen. */
async function addFeatures(db: Database, { features }: Training, plan: Plan): Promise<void> {
  const added = plan.aggregates.map(({ feature }) => feature);
  const columns = [
    ...features.map((_, i) => `train.f${i}`),
    ...added.map(({ name }, i) => `made.${identifier(name)} AS f${features.length + i}`),
    ...(await db.types("train")).flatMap(([name]) => (/^f\d+$/.test(name) ? [] : `train.${identifier(name)}`)),
    ...linkFeatures(plan).map(({ name }) => `made.${identifier(name)} AS ${identifier(` ${name}`)}`),
  ];
  await db.rows(`CREATE OR REPLACE TABLE train AS SELECT ${columns} FROM train POSITIONAL JOIN made; DROP TABLE made`);
  features.push(...added);
}
