// Reading, profiling and splitting a table of 50 columns, against DuckDB's bare read of the same CSV; then one of 9,990.
// Usage: npx tsx scripts/bench/tables.ts [ROWS]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Database, inputPath, outputPath } from "../../src/data/table/database.ts";
import { readDataset } from "../../src/problem/index.ts";
import { makeSplit } from "../../src/problem/scoring/split.ts";

const REPEATS = 3;
const WIDE = 9990;

interface Cost {
  seconds: number;
  megabytes: number;
}

const STEPS: Record<string, (path: string, rows: number) => Promise<void>> = {
  /** An id, 30 decimals (every third with blanks), 9 whole numbers, 8 categories, a date and two classes. */
  async make(path, rows) {
    const many = (count: number, column: (i: number) => string) => Array.from({ length: count }, (_, i) => column(i));
    // Hashed twice, since hash(i, 'a') and hash(i, 'b') differ by a constant in their low bits.
    const draw = (name: string, range: number) => `(hash(hash(i, '${name}')) % ${range})::INTEGER`;
    const columns = [
      "i AS id",
      ...many(
        30,
        (i) => `CASE WHEN ${i % 3} > 0 OR ${draw(`b${i}`, 20)} > 0 THEN ${draw(`x${i}`, 1e6)} / 1e4 END AS x${i}`,
      ),
      ...many(9, (i) => `${draw(`n${i}`, 1000)} AS n${i}`),
      ...many(8, (i) => `'kind ' || ${draw(`c${i}`, 4 + 10 * i)} AS c${i}`),
      `DATE '2020-01-01' + ${draw("day", 1500)} AS day`,
      `CASE WHEN ${draw("y", 4)} = 0 THEN 'yes' ELSE 'no' END AS y`,
    ];
    const db = await Database.open();
    await db.rows(`COPY (SELECT ${columns} FROM range(${rows}) AS r(i)) TO ${outputPath(path)}`);
    db.close();
  },
  async wide(path, rows) {
    const line = (cell: (i: number) => string, y: string) =>
      `${Array.from({ length: WIDE }, (_, i) => cell(i))},${y}\n`;
    const row = (r: number) => line((i) => Math.abs(Math.sin(r * WIDE + i * i)).toFixed(4), String(r % 2));
    await writeFile(path, [line((i) => `x${i}`, "y"), ...Array.from({ length: rows }, (_, r) => row(r))]);
  },
  async bare(path) {
    const db = await Database.open();
    await db.rows(`CREATE TABLE t AS FROM read_csv(${inputPath(path)})`);
    db.close();
  },
  async nightfit(path) {
    const dataset = await readDataset({ data: path, target: "y" });
    makeSplit(dataset.labels, { sealed: 0.15, seed: 0 });
    await dataset.profile(
      new Int32Array(dataset.labels.y.length).map((_, row) => row),
      "samples",
    );
    dataset.close();
  },
};

/** Each step runs in a process of its own, so that its peak memory is its own. */
function measure(step: string, path: string, rows: number): Cost {
  const command = [...process.execArgv, fileURLToPath(import.meta.url), String(rows), step, path];
  return JSON.parse(execFileSync(process.execPath, command, { encoding: "utf8" }));
}

function compare(folder: string, rows: number): number {
  const path = join(folder, `${rows}.csv`);
  measure("make", path, rows);
  const pairs = Array.from({ length: REPEATS }, () => [measure("bare", path, rows), measure("nightfit", path, rows)]);
  const median = (side: number) => pairs.map((pair) => pair[side].seconds).sort((a, b) => a - b)[REPEATS >> 1];
  const peak = Math.max(...pairs.map(([, ours]) => ours.megabytes));
  console.log(
    `${rows} rows: DuckDB ${median(0).toFixed(2)} s, nightfit ${median(1).toFixed(2)} s,`,
    `ratio ${(median(1) / median(0)).toFixed(2)} (target 3), peak ${peak.toFixed(0)} MB (target 1500)`,
  );
  return median(1);
}

const [rows = "1000000", step, path] = process.argv.slice(2);
if (step) {
  const start = performance.now();
  await STEPS[step](path, Number(rows));
  console.log(
    JSON.stringify({ seconds: (performance.now() - start) / 1000, megabytes: process.resourceUsage().maxRSS / 1000 }),
  );
} else {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
  try {
    const small = compare(folder, Math.round(Number(rows) / 10));
    const large = compare(folder, Number(rows));
    console.log(`ten times the rows: ${(large / small).toFixed(1)} times the time (target 12)`);
    measure("wide", join(folder, "wide.csv"), 200);
    const { seconds, megabytes } = measure("nightfit", join(folder, "wide.csv"), 200);
    console.log(`200 rows of ${WIDE} columns: ${seconds.toFixed(1)} s, peak ${megabytes.toFixed(0)} MB`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
