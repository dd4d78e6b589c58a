import type { Database } from "../../data/table/database.ts";
import { sampleCells } from "../../data/table/load.ts";
import { findName, folded, hasIdName, isUnnamed } from "../../data/table/names.ts";
import { withSource } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { classColumn } from "../submission.ts";
import { sentences } from "./description.ts";
import { Doubt } from "./doubt.ts";
import { words } from "./file-roles.ts";
import { areDistinct, askedFor, cellsOf, type Glance, narrow } from "./glance.ts";

const MOST_TRIED = 50;

export interface Evidence {
  /** The table with the labels. */
  labelled: Glance;
  /** What the rows to predict have, if that is known. */
  test?: Glance;
  sample?: Glance;
  description: string;
  /** Columns that a flag gives another part. */
  taken: string[];
}

/** The training columns that the sample asks for, by their own names or others. */
export async function findTargets(db: Database, evidence: Evidence, options: ReadOptions): Promise<string[]> {
  const { labelled, test, sample, description, taken } = evidence;
  const asked = sample ? askedFor(sample, test) : [];
  const same = asked.flatMap((name) => labelled.names[findName(labelled.names, name)] ?? []);
  if (same.length > 0 && same.length === asked.length) return same;

  const keys = [...taken, ...(sample?.names.filter((name) => !asked.includes(name)) ?? [])];
  const isId = (name: string) => isUnnamed(name) || (hasIdName(name) && areDistinct(cellsOf(labelled, name)));
  const free = labelled.names.filter((name) => findName(keys, name) < 0 && !isId(name));
  const unknown = narrow(free, (name) => test && cellsOf(test, name).length === 0);
  const doubt = (question: string, choices: string[]) =>
    new Doubt(
      question,
      "target",
      choices,
      "Name the column to predict with --target, or use --mode script with a chat.",
    );

  if (sample && asked.length > 1) {
    const prefixed = asked.map((name) => unknown.filter((column) => classColumn([name], column) === 0));
    if (prefixed.every(({ length }) => length === 1) && new Set(prefixed.flat()).size === asked.length)
      return prefixed.flat();
    const tried = unknown.slice(-MOST_TRIED);
    const samples = await withSource(db, labelled.file, { ...options, names: tried }, (source) =>
      sampleCells(
        db,
        source,
        tried.map((name) => findName(source.names, name)),
      ),
    );
    // A column of counts has 0, 1 and 2 too, among many more.
    const fitting = tried.filter((_, i) => {
      const columns = samples[i].length > 2 * asked.length ? [] : samples[i].map(([cell]) => classColumn(asked, cell));
      return new Set(columns.filter((index) => index >= 0)).size > asked.length / 2;
    });
    if (fitting.length === 1) return fitting;
    if (fitting.length > 1) throw doubt(`The sample's columns could be the classes of ${named(fitting)}.`, fitting);
    throw doubt(
      `${sample.file} asks for ${named(asked, 5)}, which are neither columns of ${labelled.file} nor the classes of one.`,
      [],
    );
  }

  const shown = sample ? cellsOf(sample, asked[0] ?? "").filter(([cell]) => Number.isNaN(Number(cell))) : [];
  const predicting = sentences(description).filter((sentence) => /\b(predict|forecast|target)/i.test(sentence));
  const left = narrow(
    unknown,
    (name) => asked.some((other) => classColumn([other], name) === 0),
    (name) => shown.some(([label]) => cellsOf(labelled, name).some(([cell]) => folded(cell) === folded(label))),
    (name) => /^(target|label|class|y)$/i.test(name),
    (name) => predicting.some((sentence) => ` ${words(sentence)} `.includes(` ${words(name)} `)),
  );
  if (left.length === 1) return left;
  const about = sample ? `The sample's ${named(asked)}` : "The target";
  throw doubt(`${about} could be any of ${named(left)} in ${labelled.file}.`, left);
}
