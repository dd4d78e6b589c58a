import type { Database } from "../../data/table/database.ts";
import { findName, requireName } from "../../data/table/names.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { TableRequest } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { has } from "./glance.ts";
import { keySql } from "./joined-id.ts";

/**
 * The training rows, with the columns of `file` that the request names. Rows are matched by the columns that both tables
 * have, or else by their order. Its other columns describe the outcome, and are not taken.
 */
export async function withLabels(db: Database, rows: Source, file: string, request: TableRequest): Promise<Source> {
  // First, since a row that needs cleaning would otherwise count as a fault of `file`.
  const [[count]] = await db.columns<number>(["count(*)"], rows.from);
  return withSource(db, file, request, async (labels) => {
    const lacking = request.names.filter(
      (name) => !has(rows, name) && (has(labels, name) || name === request.names[0]),
    );
    const taken = [...new Set(lacking.map((name) => requireName(labels.names, name, "--target", file)))];
    if (taken.length === 0) throw new UserFault(`${rows.file} has the target already. Leave out --labels.`);
    const keys = labels.names.filter((name) => has(rows, name));
    const keyed = (source: Source, more: string[]) => {
      const cells = keys.map((name) => keySql(`c${findName(source.names, name)}`));
      const key = keys.length > 0 ? `[${cells}]` : "row_number() OVER ()";
      return `(SELECT ${[`${key} AS key`, "row_number() OVER () AS place", ...more]} FROM ${source.from})`;
    };
    const cells = taken.map((index, i) => `c${index} AS c${rows.names.length + i}`);
    await db.rows(`CREATE OR REPLACE TABLE given_labels AS SELECT r.place, l.place AS found, l.* EXCLUDE (key, place)
      FROM ${keyed(rows, [])} r LEFT JOIN ${keyed(labels, cells)} l USING (key) ORDER BY r.place`);
    const [[joined], [found]] = await db.columns<number>(["count(*)", "count(found)"], "given_labels");
    const [[given]] = await db.columns<number>(["count(*)"], labels.from);
    if (keys.length === 0 && given !== count) {
      throw new UserFault(
        `${file} has ${counted(given, "row")} and ${rows.file} has ${count}, and they share no column. Give both the same id column.`,
      );
    }
    if (joined > count || found === 0) {
      throw new UserFault(
        `${file} has ${found ? "several rows" : "no row"} for one ${named(keys)} of ${rows.file}. Give each training row one label.`,
      );
    }
    const strings = taken.flatMap((index, i) => (labels.strings?.has(index) ? rows.names.length + i : []));
    return {
      ...rows,
      names: [...rows.names, ...taken.map((index) => labels.names[index])],
      from: `(SELECT * EXCLUDE (place, found) FROM (FROM ${rows.from}) POSITIONAL JOIN given_labels)`,
      strings: new Set([...(rows.strings ?? []), ...strings]),
      warnings: [...rows.warnings, ...labels.warnings],
    };
  });
}
