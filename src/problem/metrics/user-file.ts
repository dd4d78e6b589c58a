// `--metric FILE.py`. One Python process on this machine holds the user's function, and no script runs in it.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { SyncChildProcess } from "sync-child-process";
import { bucket, renumber, tabulate } from "../../arrays.ts";
import { UserFault } from "../../faults.ts";
import { toBytes } from "../../files.ts";
import { shipped } from "../../paths.ts";
import { type CustomMetric, metricOf, type Rows, type Scorer } from "./catalog.ts";

const SOURCE = "metric.py";
const ROWS = "metric-rows.parquet";
const PYTHON = "metric-python.txt";
const MOST_SECONDS = 120;
/** The jackknife leaves out this many blocks of units in turn, and fewer where periods cut each block again. */
const BLOCKS = { plain: 60, inPeriods: 20 };

type Reply<T> = { result: T; fault?: undefined } | { result?: undefined; fault: string; kind?: string };
type Arrays = Record<string, ArrayLike<number> | null | undefined>;
type Probed = Omit<CustomMetric, "better" | "reads"> & { weights?: number[] };

const FIXES: Record<string, string> = {
  KeyError: "`rows` has the columns that models learn from: add --keep COL for one that was left out.",
  ModuleNotFoundError:
    "It may import NumPy, pandas, SciPy, scikit-learn and the packages of the local host's `python`.",
};

export class MetricFile {
  #child?: SyncChildProcess;
  /** What the file says of itself, which is enough to read the data by. */
  declared?: CustomMetric;
  #table?: { schema: object; count: number };

  /** `folder` holds the file's copy and the rows. It is removed at the end if it is `scratch`. */
  private constructor(
    readonly name: string,
    private python: string,
    private folder: string,
    private scratch = false,
  ) {}

  /** Works on a copy, so that a later edit changes no score. */
  static open(file: string, python: string, name = basename(file)): MetricFile {
    const folder = mkdtempSync(join(tmpdir(), "nightfit-metric-"));
    copyFileSync(file, join(folder, SOURCE));
    const opened = new MetricFile(name.replace(/[^\p{L}\p{N}.-]+/gu, "_"), python, folder, true);
    try {
      opened.#start();
      return opened;
    } catch (error) {
      opened.close();
      throw error;
    }
  }

  /** Opens what `keepIn` wrote. Python starts only when a score is asked for. */
  static load(folder: string, schema: { metric: string }, count: number, python?: string): MetricFile {
    const loaded = new MetricFile(schema.metric, python ?? readFileSync(join(folder, PYTHON), "utf8"), resolve(folder));
    loaded.#table = { schema, count };
    return loaded;
  }

  /** Where the labelled rows' features must be written before `probe`. */
  get rowsFile(): string {
    return join(this.folder, ROWS);
  }

  /** Throws a UserFault where it cannot score these labels. `y` has several targets side by side. */
  probe(schema: object, count: number, y: Float64Array, weights?: Float64Array): Probed {
    this.#table = { schema, count };
    this.#require(this.#ask("use_table", {}, this.#table));
    return this.#require(this.#ask<Probed>("probe", { y, weights }));
  }

  scorer(custom: CustomMetric): Scorer {
    const measure: Scorer["measure"] = (y, given, _width, rows) => {
      if (!rows) throw new Error("The user's metric needs to know its rows");
      // It applies the weights that it implies by itself.
      const arrays = { index: rows.index, y, given, weights: custom.weighs ? null : rows.weights };
      const jackknife = () => {
        const parts = partsOf(rows);
        const { result = [] } = this.#ask<number[]>(
          "influence",
          { ...arrays, parts: parts.of },
          { total: custom.total },
        );
        const influence = new Float64Array(rows.index.length);
        for (const [part, move] of result.entries()) influence[parts.carriers[part]] = move;
        return influence;
      };
      let influence: Float64Array | undefined;
      return {
        score: this.#ask<number>("score", arrays).result ?? Number.NaN,
        get influence() {
          influence ??= jackknife();
          return influence;
        },
      };
    };
    const source = readFileSync(join(this.folder, SOURCE), "utf8");
    return { ...metricOf({ metric: this.name, custom }), measure, tuneRule: "score", joint: true, source };
  }

  keepIn(folder: string): void {
    for (const name of [SOURCE, ROWS]) copyFileSync(join(this.folder, name), join(folder, name));
    writeFileSync(join(folder, PYTHON), this.python);
  }

  close(): void {
    this.#child?.stdin.end();
    this.#child = undefined;
    if (this.scratch) rmSync(this.folder, { recursive: true, force: true });
  }

  #start(): SyncChildProcess {
    if (this.#child) return this.#child;
    const PYTHONPATH = ["validate", "deliver"].map((name) => shipped("src/python", name)).join(delimiter);
    const env = { ...process.env, PYTHONPATH, PYTHONUTF8: "1", OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1" };
    const server = shipped("src/python/problem/metric_server.py");
    const args = ["-B", server, join(this.folder, SOURCE), this.rowsFile, String(MOST_SECONDS)];
    const child = new SyncChildProcess(this.python, args, { env, windowsHide: true });
    this.#child = child;
    this.declared = this.#require(this.#read<CustomMetric>(child));
    if (this.#table) this.#require(this.#ask("use_table", {}, this.#table));
    return child;
  }

  #ask<T>(method: string, given: Arrays, plain: object = {}): Reply<T> {
    const child = this.#start();
    const arrays = Object.entries(given).flatMap(([name, values]) => (values ? [[name, values] as const] : []));
    const head = { method, plain, arrays: Object.fromEntries(arrays.map(([name, { length }]) => [name, length])) };
    const doubles = arrays.map(([, values]) => new Float64Array(values));
    child.stdin.write(toBytes(Buffer.from(`${JSON.stringify(head)}\n`), ...doubles));
    return this.#read(child);
  }

  #read<T>(child: SyncChildProcess): Reply<T> {
    const said = { stdout: "", stderr: "" };
    while (!said.stdout.endsWith("\n")) {
      const event = child.next();
      if (event.done) {
        this.#child = undefined;
        const last = said.stderr.trim().split("\n").at(-1)?.slice(0, 200) || "it crashed";
        return { fault: said.stderr.includes("Timeout (") ? `took over ${MOST_SECONDS} s` : `ended Python: ${last}` };
      }
      said[event.value.type] += event.value.data;
    }
    return JSON.parse(said.stdout);
  }

  #require<T>(reply: Reply<T>): T {
    if (reply.fault === undefined) return reply.result;
    const fix = FIXES[reply.kind ?? ""] ?? "Mend the file: docs/metrics.md gives its format.";
    throw new UserFault(`--metric ${this.name} ${reply.fault}.\n${fix}`);
  }
}

/**
 * Deals the rows to parts: blocks of whole units, cut by any periods. One row carries each part's influence. It is of the
 * block's first unit, so that the sums by unit are the blocks' and the sums by period are the periods'.
 */
function partsOf({ index, units, periods }: Rows): { of: Int32Array; carriers: number[] } {
  const unit = (row: number) => units?.of[row] ?? row;
  const blocks = periods ? BLOCKS.inPeriods : BLOCKS.plain;
  const keys = tabulate(index.length, (row) => (unit(row) % blocks) * (periods?.count ?? 1) + (periods?.of[row] ?? 0));
  const { of, count } = renumber(keys);
  const { items, starts } = bucket(of, count);
  const carrier = (part: number) =>
    items.subarray(starts[part], starts[part + 1]).reduce((a, b) => (unit(b) < unit(a) ? b : a));
  return { of, carriers: Array.from({ length: count }, (_, part) => carrier(part)) };
}
