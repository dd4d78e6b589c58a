// The rows to predict, as a sample submission lists them.
import { isFolder } from "../../data/files/folder.ts";
import type { Database } from "../../data/table/database.ts";
import { findName } from "../../data/table/names.ts";
import { type Source, withSource } from "../../data/table/source.ts";
import type { DatasetOptions } from "../../data/table/types.ts";
import { counted } from "../../text.ts";
import type { SubmissionColumn } from "../outputs/output.ts";
import { glanceAtSample, has, idFirst, withSample } from "./glance.ts";
import { findJoinedId, type JoinedId, keySql } from "./joined-id.ts";

type Options = DatasetOptions & { sample?: string };

/** How the sample's ids are made of the columns of the test file, or of the training file where it alone lists the rows. */
export async function readJoinedId(db: Database, trained: string[], options: Options): Promise<JoinedId | undefined> {
  const { data, sample, test = sample } = options;
  const file = test === sample ? data : test;
  if (sample === undefined || file === undefined || isFolder(file)) return undefined;
  const head = idFirst(await withSample(db, sample, options, (source) => glanceAtSample(db, source)));
  if (findName(trained, head.names[0]) >= 0) return undefined;
  const request = { ...options, names: file === data ? [options.target] : [...trained], rows: "new" as const };
  return withSource(db, file, request, (rows) => findJoinedId(db, head, rows, test === sample, options));
}

export const unlabelledSql = ({ names }: Source, target: string): string =>
  `coalesce(lower(trim(c${findName(names, target)})), '') IN ('', 'na', 'nan', 'null', '?')`;

/** Where one table holds both the training rows and the sample's, the latter are those with no label. */
export async function rowsToPredict(db: Database, source: Source, { data, sample, target }: Options): Promise<Source> {
  if (source.file !== data || sample === undefined || !has(source, target)) return source;
  const from = `(FROM ${source.from} WHERE ${unlabelledSql(source, target)})`;
  const [[count]] = await db.columns<number>(["count(*)"], from);
  return count > 0 ? { ...source, from } : source;
}

/** The rows in the sample's order, where it lists the same ones. Otherwise they keep theirs, with a warning. */
export async function inSampleOrder(
  db: Database,
  rows: Source,
  layout: SubmissionColumn[] | null,
  options: Options,
): Promise<Source> {
  const { sample } = options;
  if (sample === undefined || sample === rows.file) return rows;
  const keys = (layout ?? []).flatMap((column, i) => {
    if (column.holds !== "copy" || !has(rows, column.of)) return [];
    const cell = `c${findName(rows.names, column.of)}`;
    return { ours: column.stem ? `parse_filename(${cell}, true)` : cell, theirs: `c${i}` };
  });
  if (keys.length === 0) return rows;
  const numbered = (from: string, cells: string[]) =>
    `(SELECT *, row_number() OVER (PARTITION BY key ORDER BY place) AS nth
      FROM (SELECT [${cells.map(keySql)}] AS key, row_number() OVER () AS place FROM ${from}))`;
  const listed = await withSample(db, sample, options, async ({ from }) => {
    await db.rows(`CREATE OR REPLACE TABLE sample_places AS SELECT r.place, s.place AS wanted
      FROM ${numbered(
        rows.from,
        keys.map(({ ours }) => ours),
      )} r
      LEFT JOIN ${numbered(
        from,
        keys.map(({ theirs }) => theirs),
      )} s USING (key, nth) ORDER BY r.place`);
    return (await db.columns<number>(["count(*)"], from))[0][0];
  });
  const counts = ["count(*)", "count(wanted)", "count(*) FILTER (place <> wanted)"];
  const [[count], [found], [moved]] = await db.columns<number>(counts, "sample_places");
  if (count !== listed) return rows;
  if (found < count) {
    const text = `${sample} lists ${counted(count - found, "id")} that ${rows.file} lacks. The submission follows ${rows.file}.`;
    return { ...rows, warnings: [...rows.warnings, text] };
  }
  const from = `(SELECT * EXCLUDE (place, wanted) FROM (FROM ${rows.from}) POSITIONAL JOIN sample_places ORDER BY wanted)`;
  return moved > 0 ? { ...rows, from } : rows;
}
