import { readdir, stat } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import prettyBytes from "pretty-bytes";
import { errorMessage } from "../../faults.ts";
import { fenced } from "../../markdown.ts";
import { counted } from "../../text.ts";
import { Database } from "./database.ts";
import { csvLine } from "./rows.ts";
import { NoHeader, TABLE_NAME, withSource } from "./source.ts";
import type { Share } from "./types.ts";
import { listed, named, quoted, tally } from "./words.ts";

const MOST_LINES = 60;
const MOST_ENTRIES = 12;
const MOST_TABLES = 4;
const MOST_COLUMNS = 60;
/** A larger table would keep the first prompt waiting. */
const MOST_BYTES = 1e9;

interface Entry {
  path: string;
  shown: string;
}

/** Markdown that shows a script what it will find under `data/`. It never throws. */
export async function previewFiles(path: string, share: Share): Promise<string> {
  const lines: string[] = [];
  const tables: (Entry & { size: number })[] = [];
  const folders: Entry[] = [];
  const addFile = async (entry: Entry) => {
    const size = (await stat(entry.path).catch(() => null))?.size;
    lines.push(`${entry.shown}  ${size === undefined ? "unreadable" : prettyBytes(size)}`);
    if (size && size <= MOST_BYTES && TABLE_NAME.test(entry.path)) tables.push({ ...entry, size });
  };
  if (await isFolder(path)) folders.push({ path, shown: "data" });
  else await addFile({ path, shown: `data/${printable(basename(path))}` });

  // Breadth first, so that the top of a huge tree is what fills the listing.
  for (const folder of folders) {
    if (lines.length >= MOST_LINES) {
      lines.push(`${folder.shown}/ and further folders are not listed`);
      break;
    }
    const found = await readdir(folder.path, { withFileTypes: true }).catch(() => []);
    const files: Entry[] = [];
    const inner: Entry[] = [];
    for (const one of found.filter(({ name }) => !name.startsWith(".")).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const entry = { path: join(folder.path, one.name), shown: `${folder.shown}/${printable(one.name)}` };
      (one.isDirectory() || (one.isSymbolicLink() && (await isFolder(entry.path))) ? inner : files).push(entry);
    }
    const crowded = files.length > MOST_ENTRIES;
    if (crowded || inner.length > MOST_ENTRIES || files.length + inner.length === 0) {
      const kinds = tally(files.map((file) => extname(file.shown) || "other")).map(
        ([kind, count]) => `${count} ${kind}`,
      );
      lines.push(
        `${folder.shown}/  ${counted(inner.length, "folder")}, ${counted(files.length, "file")}${files.length > 0 ? ` (${listed(kinds, 5)})` : ""}`,
      );
    }
    const some = new Set([
      ...files.filter((file) => TABLE_NAME.test(file.path)).slice(0, MOST_ENTRIES / 2),
      ...files.slice(0, 3),
    ]);
    for (const file of crowded ? some : files) await addFile(file);
    folders.push(...inner.slice(0, inner.length > MOST_ENTRIES ? 3 : undefined));
  }

  const main = (entry: Entry) => Number(/train|test|sample|label/i.test(basename(entry.path)));
  const sections = [fenced(lines.join("\n"))];
  for (const table of tables.sort((a, b) => main(b) - main(a)).slice(0, MOST_TABLES)) {
    // The cause comes first in a fault, and may quote cells.
    const cause = (error: unknown) =>
      errorMessage(error)
        .replaceAll(table.path, table.shown)
        .split(/\. |\n/)[0];
    const preview = previewTable(table, share).catch((error) =>
      error instanceof NoHeader ? previewTable(table, share, false) : Promise.reject(error),
    );
    sections.push(await preview.catch((error) => (share === "samples" ? fenced(cause(error)) : "")));
  }
  return sections.filter(Boolean).join("\n\n");
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => null))?.isDirectory() ?? false;
}

function printable(name: string): string {
  return name.replace(/\p{Cc}/gu, "?");
}

async function previewTable({ path, shown }: Entry, share: Share, header = true): Promise<string> {
  const db = await Database.open();
  try {
    return await withSource(db, path, { names: [], rows: "new", header }, async (source) => {
      const { names, from, separator, encoding, head, skipped, stored } = source;
      const cells = names.slice(0, MOST_COLUMNS).map((_, i) => `c${i}`);
      // Spelling out stored numbers as text would take seconds on a large Parquet file.
      const filled = cells.map((cell, i) => (stored.has(i) ? `n${i}` : `nullif(${cell}, '')`));
      const counts = ["count(*)", ...filled.map((cell) => `count(*) - count(${cell})`)];
      const [count, ...blanks] = (await db.columns<number>(counts, from)).flat();
      const facts = [counted(count, "row"), counted(names.length, "column")];
      if (separator !== null && separator !== ",") facts.push(`separator ${quoted(separator)}`);
      if (encoding !== "UTF-8") facts.push(`encoding ${encoding}`);
      if (skipped > 0) facts.push(`${counted(skipped, "line")} above the header`);
      const lines = [`${shown}: ${facts.join(", ")}`];
      // Numbers among the names may be a row of cells, after all.
      const hidden = share === "schema" && names.some((name) => /^[-+]?[\d.,]+$/.test(name));
      if (!header || hidden) lines.push(header ? "The first row may not be a header." : "It has no header.");
      else lines.push(`Columns: ${named(names, MOST_COLUMNS)}`);
      if (hidden) return fenced(lines.join("\n"));
      const gaps = blanks.flatMap((blank, i) => (blank > 0 ? [`${blank} in ${quoted(names[i])}`] : []));
      if (gaps.length > 0) lines.push(`Empty cells: ${listed(gaps, 20)}`);
      if (share === "schema") return fenced(lines.join("\n"));
      let first = head?.split(/\r\n?|\n/, skipped + 4).slice(skipped);
      if (!first) {
        const columns = await db.columns<string | null>(cells, `${from} LIMIT 3`);
        first = columns[0].map((_, row) => csvLine(columns.map((column) => column[row] ?? "")).trimEnd());
      }
      const cut = first.map((line) => (line.length > 300 ? `${line.slice(0, 300)}…` : line));
      return fenced([...lines, head ? "First lines:" : "First rows:", ...cut].join("\n"));
    });
  } finally {
    db.close();
  }
}
