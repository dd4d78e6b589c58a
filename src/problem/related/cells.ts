// Reads columns of a file into a relation that has them under their own names, and each row's ` position`.
import { adaptNotation, checkCells } from "../../data/table/adapt.ts";
import { wordKey } from "../../data/table/categories.ts";
import { type Database, identifier } from "../../data/table/database.ts";
import { sampleSize } from "../../data/table/limits.ts";
import { type ColumnToLoad, load, readHead, sampleCells } from "../../data/table/load.ts";
import { findName, hasIdName, idKind } from "../../data/table/names.ts";
import { gatherEvidence, isTyped, refuseAmbiguous, settle } from "../../data/table/notation.ts";
import { type Cells, inferReading, type Reading } from "../../data/table/reading.ts";
import type { Source } from "../../data/table/source.ts";
import type { Feature, ReadOptions, TableRequest } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import type { Column } from "./types.ts";

/** Of the flags that settle the training file, these hold for other files too. */
export function tableRequest({ encoding, decimal, dateOrder }: ReadOptions, names: string[]): TableRequest {
  return { encoding, decimal, dateOrder, names };
}

export function isCodeName(name: string): boolean {
  return hasIdName(name) || /(^|[\W_])(code|key|no|nr|sku|upc|zip)$/i.test(name) || /[a-z](Code|Key|No)$/.test(name);
}

/** What each column of a related table is, and which of them only name their rows. `keys` are known to be keys. */
export async function judgeColumns(db: Database, source: Source, keys: string[], options: ReadOptions) {
  const { names, separator } = source;
  const head = await readHead(db, source);
  const rows = head.columns[0].length;
  const samples = rows < sampleSize(names.length) ? head.cells : await sampleCells(db, source, [...names.keys()]);
  const evidence = samples.map((cells, i) =>
    gatherEvidence(cells, readingOf(names[i], cells, findName(keys, names[i]) >= 0), isTyped(source, i)),
  );
  const columns = evidence.map((one, i): Column => {
    const decision = settle(one, { ...options, separator, columns: evidence });
    refuseAmbiguous(decision, names[i], source.file);
    const words = one.reading.role === "category" ? one.cells.map(([cell]) => cell) : [];
    const cased =
      wordKey(words)("A") === "A" || (isCodeName(names[i]) && words.some((word) => /[a-z][A-Z]/.test(word)));
    return { name: names[i], ...decision.reading, ...(cased && { cased }) };
  });
  const ids = columns.filter((column, i) => idKind(column.name, head.cells[i], rows, column) === "pure");
  return { columns: columns.filter((_, i) => samples[i].length > 0), ids };
}

/** Numbers that name things, and phrases that recur, are categories. */
function readingOf(name: string, cells: Cells, key: boolean): Reading {
  const reading = inferReading(name, cells);
  const total = cells.reduce((sum, [, count]) => sum + count, 0);
  const code = key || isCodeName(name) || cells.some(([cell]) => /^\d{16}$/.test(cell));
  const recurs = reading.role === "text" && !reading.list && cells.length < total / 2;
  return (code && reading.role !== "date") || recurs ? { role: "category" } : reading;
}

/** Makes `relation` of these columns, read as they were settled. Gives the warnings. */
export async function loadCells(
  db: Database,
  source: Source,
  relation: string,
  columns: Feature[],
  newFile?: ReadOptions,
): Promise<string[]> {
  const wanted = columns.map(
    (reading, i): ColumnToLoad => ({ index: findName(source.names, reading.name), as: `v${i}`, reading, raw: true }),
  );
  const absent = columns.filter((_, i) => wanted[i].index < 0).map(({ name }) => name);
  if (absent.length > 0) throw new UserFault(`${source.file} lacks ${named(absent)}, which the join needs. Add it.`);
  if (newFile) await adaptNotation(db, source, wanted, newFile);
  const loaded = await load(db, source, `${relation}_read`, wanted, []);
  const renamed = columns.map(({ name }, i) => `v${i} AS ${identifier(name)}`);
  await db.rows(`CREATE OR REPLACE VIEW ${relation} AS SELECT ${renamed}, rowid AS " position" FROM ${relation}_read`);
  return [...source.warnings, ...checkCells(source, wanted, loaded)];
}
