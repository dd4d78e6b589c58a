// What a model may not learn from, no script gets either: a column that is left out leaves the stored table too.
import { type Database, identifier } from "../../data/table/database.ts";
import { checkNames } from "../../data/table/names.ts";
import type { Training } from "../../data/table/training.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { deriveSql, linkFeatures, madeFeature, recordPlan, storedTable, timeSql, valueColumns } from "./sql.ts";
import type { Aggregate, Plan, Related } from "./types.ts";

/** A column is no copy of the target on the evidence of fewer rows than this, beside those of the commonest label. */
const FEWEST_ROWS = 8;

export interface Joined {
  plan: Plan;
  record: Related;
}

async function withhold(db: Database, plan: Plan, culprits: Aggregate[]): Promise<string[]> {
  // A sum by category is not the category's fault if the number is at fault alone.
  const alone = culprits.flatMap(({ columns }) => (columns.length === 1 ? columns : []));
  const together = culprits.flatMap(({ columns }) => (columns.some((name) => alone.includes(name)) ? [] : columns));
  const names = [...new Set([...alone, ...together])];
  for (const name of names) await db.rows(`ALTER TABLE ${storedTable(plan.name)} DROP ${identifier(name)}`);
  plan.withheld.push(...names);
  plan.aggregates = plan.aggregates.filter(({ columns }) => !columns.some((name) => names.includes(name)));
  return names;
}

/** Withholds the columns that hold a target under another name, if only for some rows. `made` has their features. */
export async function withholdCopies(db: Database, plan: Plan, targets: Training["targets"], file: string) {
  const plain = plan.aggregates.filter(
    ({ feature, columns, zero }) => columns.length > 0 && !zero && ["number", "category"].includes(feature.role),
  );
  const copies = new Set<Aggregate>();
  for (const { sql } of plain.length > 0 ? targets : []) {
    const tests = plain.map(({ feature: { name, role } }) => {
      const cell = `made.${identifier(name)}`;
      const same = role === "number" ? `abs(${cell} - number) <= 1e-9 * abs(number)` : `${cell} = word`;
      return `count_if(${same} AND rare) >= greatest(${FEWEST_ROWS}, 50 * count_if(NOT (${same})))`;
    });
    const found = await db.columns<boolean | null>(
      tests,
      `made POSITIONAL JOIN (SELECT lower(${sql}) AS word, ${sql} <> (SELECT mode(${sql}) FROM train) AS rare,
        coalesce(try_cast(replace(${sql}, ',', '.') AS DOUBLE), try_cast(${sql} AS BOOLEAN)::DOUBLE) AS number FROM train)`,
    );
    for (const [i, one] of plain.entries()) if (found[i][0]) copies.add(one);
  }
  const names = await withhold(db, plan, [...copies]);
  return names.length > 0 ? [`Left out ${named(names)} of ${file}, which holds the target.`] : [];
}

/** A log of outcomes keeps a row's label from that row, and would show it to the key's later rows. */
export async function withholdHistory(db: Database, plan: Plan, targets: Training["targets"], file: string) {
  const columns = valueColumns(plan).filter((column) => column !== plan.time && column.role !== "date");
  const aggregates = ["<=", ">="].flatMap((sign) =>
    columns.map((column) => ({
      feature: madeFeature(plan.name, `${sign} ${column.name}`, column.role),
      columns: [column.name],
      sql: `any_value(c${plan.columns.indexOf(column)})`,
      over: `(SELECT now, events.* FROM moments ASOF JOIN events ON moments.key = events.key AND now ${sign} t)`,
    })),
  );
  // The table's rows next to each row's very time, on either side. `withheld` is still the plan's own.
  const nearest = {
    ...plan,
    aggregates,
    most: 1,
    cutoff: plan.cutoff && { ...plan.cutoff, sql: timeSql(plan.cutoff.ours) },
  };
  await db.rows(`CREATE OR REPLACE TABLE made AS ${deriveSql(nearest)}`);
  return withholdCopies(db, nearest, targets, file);
}

/**
 * Follows the choice of features, `used`, and gives it again with the links. A table goes whole where the very count
 * or times of its rows were left out.
 */
export async function settleJoins(db: Database, joined: Joined[], { features, warnings }: Training, used: number[]) {
  const chosen = new Set(used.map((index) => features[index]));
  const related: Related[] = [];
  for (const { plan, record } of joined) {
    const all = plan.aggregates;
    const culprits = all.filter(({ feature }) => !chosen.has(feature));
    if (culprits.some(({ columns }) => columns.length === 0)) plan.aggregates = [];
    const names = plan.aggregates.length > 0 ? await withhold(db, plan, culprits) : [];
    for (const one of all) if (!plan.aggregates.includes(one)) chosen.delete(one.feature);
    if (plan.aggregates.length === 0) {
      warnings.push(`Left out the whole table ${plan.name} with those columns.`);
      continue;
    }
    if (plan.many && names.length > 0)
      warnings.push(`Left out all that is made of ${named(names)} of ${plan.name} too.`);
    related.push(recordPlan(plan, record.matched));
    for (const link of linkFeatures(plan)) {
      await db.rows(`ALTER TABLE train RENAME ${identifier(` ${link.name}`)} TO f${features.length}`);
      features.push(link);
      chosen.add(link);
    }
  }
  if (chosen.size === 0) throw new UserFault(`There is nothing to learn from. ${warnings.at(-1)}`);
  if (related.length > 0) checkNames([...chosen], "The joined table");
  return {
    used: [...features.keys()].filter((index) => chosen.has(features[index])),
    related: related.length > 0 ? related : undefined,
  };
}
