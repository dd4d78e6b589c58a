import type { Feature } from "../../data/table/types.ts";

/** A column of a related table. Its keys and categories are compared in lower case unless it is `cased`. */
export type Column = Feature & { cased?: true };

/** How a related table is joined, decided once. nightfit and a model's joins.py both run its SQL. */
export interface Related {
  name: string;
  /** The columns that are read from its file. */
  columns: Column[];
  /** Those that it is joined by. */
  keys: string[];
  /** The column that says when each of its rows happened. */
  time?: string;
  /** The columns that a row needs: one for each key and then, under `asOf`, the row's time. */
  ours: Feature[];
  /** A row knows only what happened before its own time. */
  asOf: boolean;
  /** A key has many rows, which are summed up. */
  many: boolean;
  /** The share of the training rows that it has anything for. */
  matched: number;
  sql: {
    /** From the file's `cells` to the table as it is stored, and as scripts get it. */
    prepare: string;
    /** From that and the rows `asked` about to their features, with ` matched` and ` late`. */
    derive: string;
  };
}

/** The part of a schema that its joins need. */
export interface Joins {
  features: Feature[];
  related?: Related[];
}

/** A column of a related table, and the training file's column that it is compared with. */
export interface Pair {
  theirs: Column;
  ours: Feature;
}

/** How a table's rows are matched with the training file's. */
export interface Link {
  name: string;
  columns: Column[];
  keys: Pair[];
  time?: Column;
  /** `sql` is the first time that a row knows nothing of. A table that ends over `slack` before that is out of date. */
  cutoff?: { ours: Feature; sql: string; slack: number };
  /** The test file's own table continues this one, and the relation `cells` has both. */
  continued?: boolean;
}

/** One feature made from a related table. */
export interface Aggregate {
  feature: Feature;
  /** The columns that it is made from. One that is made from none counts rows or measures time. */
  columns: string[];
  /** An aggregate over `over`, which is a relation with the columns `key` and `now`. */
  sql: string;
  over: string;
  /** It is 0, and not missing, where there is no row. */
  zero?: boolean;
}

/** All that the SQL is written from. */
export interface Plan extends Link {
  many: boolean;
  aggregates: Aggregate[];
  /** Keys are hashed with it, since their order may follow the target's. */
  salt: string;
  /** The table's end in training. Rows with no time of their own look back from there, or from a later table's. */
  end?: number;
  /** How many of a key's latest rows are summed up, where all would be too many. */
  most?: number;
  /** The columns that neither a model nor a script gets. */
  withheld: string[];
}
