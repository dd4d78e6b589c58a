import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { findName } from "../../data/table/names.ts";
import type { DatasetOptions, Join } from "../../data/table/types.ts";
import { quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";

/** `FILE[:KEY,...]`. A path or a key may hold a colon too, so the first cut that leaves a file is taken. */
export function parseJoin(text: string, exists: (path: string) => boolean = existsSync): Join {
  const drive = /^(\\\\[?.]\\)?[a-z]:[\\/]/i.exec(text)?.[0].length ?? 0;
  const colons = [...text.matchAll(/:/g)].map(({ index }) => index).filter((index) => index >= drive);
  const cut = [text.length, ...colons].find((at) => exists(text.slice(0, at))) ?? colons[0] ?? text.length;
  const keys = text
    .slice(cut + 1)
    .split(",")
    .map((key) => key.trim())
    .filter(Boolean);
  return { file: resolve(text.slice(0, cut)), ...(keys.length > 0 && { keys }) };
}

/** A file's name without its extensions, or a word such as `train`. */
export function tableName(file: string): string {
  const stem = basename(file).replace(/(\.[a-z]{2,7})?(\.gz|\.zip)?$/i, "");
  const words = stem.split(/[^\p{L}\p{N}]+/u).filter(Boolean);
  const telling = words.filter((word) => !/^(train(ing)?|test(ing)?)$/i.test(word));
  return (telling.length > 0 ? telling : words).join("_").slice(0, 40) || "table";
}

export function joinedFiles(joins: readonly Join[] = []): string[] {
  return joins.flatMap(({ file, test }) => (test === undefined ? [file] : [file, test]));
}

/** `--join train_logs.csv --join test_logs.csv` are one table: the second has the test file's rows of it. */
export function parseJoins(texts: readonly string[]): Join[] {
  const joins = texts.map((text) => parseJoin(text));
  const asTraining = (file: string) => file.replace(/(?<![a-z])test(?![a-z])/gi, "train").toLowerCase();
  const isPart = (test: Join, of: Join) =>
    asTraining(test.file) === asTraining(of.file) && test.file.length < of.file.length;
  return joins
    .filter((join) => !joins.some((other) => isPart(join, other)))
    .map((join) => {
      const test = joins.find((other) => isPart(other, join));
      return test ? { ...test, ...join, test: test.file } : join;
    });
}

/** Each table with a name of its own. */
export function nameTables(joins: readonly Join[] = []): { join: Join; name: string }[] {
  const taken = new Set<string>();
  return joins.map((join) => {
    let name = tableName(join.file);
    for (let n = 2; taken.size === taken.add(name.toLowerCase()).size; n++) name = `${tableName(join.file)}_${n}`;
    return { join, name };
  });
}

/** Parts the `--drop` and `--keep` names into the related tables' and the training file's `own`. */
export function relatedNames(options: Pick<DatasetOptions, "joins" | "drop" | "keep">, columns: string[]) {
  const tables = nameTables(options.joins).map(({ name }) => name);
  const bare = (text: string) => (columns.includes(text) ? text : text.replace(/^(table|column):/, ""));
  const isRelated = (name: string) => {
    if (bare(name) !== name) return name.startsWith("table:");
    if (columns.includes(name) && tables.includes(name)) {
      const ways = `${quoted(`table:${name}`)} or ${quoted(`column:${name}`)}`;
      throw new UserFault(`${quoted(name)} is both a related table and a column. Give --drop or --keep ${ways}.`);
    }
    const [table] = name.split(".");
    if (tables.includes(table)) return !columns.includes(name);
    return findName(columns, name) < 0 && findName(tables, table) >= 0;
  };
  const [drop, keep] = [options.drop, options.keep].map((texts = []) =>
    texts.flatMap((text) =>
      columns.includes(bare(text)) || (isRelated(text) && text.includes(" ")) ? text : text.split(","),
    ),
  );
  const part = (related: boolean) => {
    const of = (names: string[]) => names.filter((name) => isRelated(name) === related).map(bare);
    return { drop: of(drop), keep: of(keep) };
  };
  return { ...part(true), own: part(false) };
}
