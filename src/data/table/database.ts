import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import {
  type DuckDBConnection,
  DuckDBInstance,
  type DuckDBScalarFunction,
  type DuckDBType,
  type DuckDBValue,
  type JS,
} from "@duckdb/node-api";

/** An in-memory DuckDB. Each call has a connection of its own, so calls may overlap. */
export class Database {
  private constructor(
    private readonly instance: DuckDBInstance,
    readonly signal?: AbortSignal,
  ) {}

  /** Once `signal` aborts, running queries are interrupted and no other starts. */
  static async open(signal?: AbortSignal): Promise<Database> {
    const db = new Database(
      await DuckDBInstance.create(":memory:", {
        autoinstall_known_extensions: "false",
        autoload_known_extensions: "false",
        // Rewriting takes time that grows with the square of a table's width: minutes for a few hundred columns.
        // `in_clause` would make a join of a long IN list, and the rows that leave a join are in no order.
        disabled_optimizers: "expression_rewriter,common_subexpressions,in_clause",
        temp_directory: join(tmpdir(), `nightfit-spill-${randomUUID()}`),
      }),
      signal,
    );
    await db.rows("SET GLOBAL TimeZone = 'UTC'");
    return db;
  }

  /** Opens a database for `fill`, and closes it again if that fails. */
  static async holding<T>(fill: (db: Database) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const db = await Database.open(signal);
    try {
      return await fill(db);
    } catch (error) {
      db.close();
      throw signal?.aborted ? signal.reason : error;
    }
  }

  rows<Row extends JS[] = JS[]>(sql: string, values?: DuckDBValue[]): Promise<Row[]> {
    return this.connected(async (connection) => (await (await connection.run(sql, values)).getRowsJS()) as Row[]);
  }

  /** Many cells at once. They travel as JSON, which is several times faster than cell by cell. */
  async columns<Cell>(expressions: string[], from: string, values?: DuckDBValue[]): Promise<Cell[][]> {
    const lines = await this.rows<[string]>(`SELECT json_array(${expressions})::VARCHAR FROM ${from}`, values);
    const rows = lines.map(([line]) => JSON.parse(line) as Cell[]);
    return expressions.map((_, column) => rows.map((row) => row[column]));
  }

  /** The name and type of each of a relation's columns. */
  types(from: string): Promise<[string, DuckDBType][]> {
    return this.connected(async (connection) => {
      const result = await connection.run(`FROM ${from} LIMIT 0`);
      return result.columnNames().map((name, i): [string, DuckDBType] => [name, result.columnType(i)]);
    });
  }

  /** One expression for every row of a table, in order, with NaN for null. */
  numbers(expression: string, from: string): Promise<Float64Array> {
    return this.connected(async (connection) => {
      const result = await connection.run(`SELECT (${expression})::DOUBLE FROM ${from}`);
      const numbers = new Float64Array(result.rowCount);
      let at = 0;
      for await (const chunk of result) {
        const vector = chunk.getColumnVector(0);
        for (let i = 0; i < vector.itemCount; i++) numbers[at++] = (vector.getItem(i) as number | null) ?? Number.NaN;
      }
      return numbers;
    });
  }

  /** Makes a function known to every later query. */
  define(scalar: DuckDBScalarFunction): Promise<void> {
    return this.connected(async (connection) => connection.registerScalarFunction(scalar));
  }

  close(): void {
    this.instance.closeSync();
  }

  private async connected<T>(use: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const connection = await this.instance.connect();
    const interrupt = () => connection.interrupt();
    this.signal?.addEventListener("abort", interrupt);
    try {
      this.signal?.throwIfAborted();
      return await use(connection);
    } finally {
      this.signal?.removeEventListener("abort", interrupt);
      connection.closeSync();
    }
  }
}

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''").replaceAll("\0", "' || chr(0) || '")}'`;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A path to read. DuckDB would take `[`, `*` and `?` in it as a pattern. */
export function inputPath(path: string): string {
  return literal(resolve(path).replace(/[[*?]/g, "[$&]"));
}

export function outputPath(path: string): string {
  return literal(resolve(path));
}
