import type { Progress } from "../../progress.ts";
import type { Reading } from "./reading.ts";

export type Share = "samples" | "schema";

/** The flags that settle what a file leaves open. */
export interface ReadOptions {
  sheet?: string;
  encoding?: string;
  separator?: string;
  /** False under `--no-header`: the columns are then named 1, 2, 3 and so on. */
  header?: boolean;
  decimal?: "point" | "comma";
  dateOrder?: "dmy" | "mdy" | "ymd";
}

/** Which table to look for in a file. */
export interface TableRequest extends ReadOptions {
  /** Columns that the table should have. They mark its header and its sheet. */
  names: readonly string[];
  /** Each of the rows to predict gets an answer, so one is left out only on proof that it is none. */
  rows?: "new";
  /** Of the training file: its target, and how many columns it had if it had no header. */
  target?: string;
  /** Its further targets, and then its weights. New rows may lack those too. */
  others?: string[];
  width?: number;
}

/** A related table. */
export interface Join {
  file: string;
  /** Its columns to join by, each as `NAME` or `THEIRS=OURS`. Without them they are found. */
  keys?: string[];
  /** The same table for the test file's rows, where that is a file of its own. */
  test?: string;
  /** It only lay in the folder, so it is left out if it cannot be joined. */
  found?: boolean;
}

export interface DatasetOptions extends ReadOptions {
  /** A table; or with `files` a folder of class folders, whose two columns get the names of `files` and `target`. */
  data: string;
  target: string;
  /** All the targets, where there is more than one. `target` is the first. */
  targets?: string[];
  weight?: string;
  test?: string;
  id?: string;
  files?: string;
  group?: string;
  order?: string;
  /** Either makes it a forecast along `order`. A test file that continues the series implies both. */
  series?: readonly string[];
  horizon?: number;
  split?: "random";
  drop?: readonly string[];
  keep?: readonly string[];
  joins?: readonly Join[];
  /** Under `schema`, no column is named after a cell. */
  share?: Share;
  progress?: Progress;
  /** Calls the reading off, which then fails with its reason. */
  signal?: AbortSignal;
}

/** A column, with what its cells mean. Training settles that, and every later reading applies it. */
export type Feature = {
  name: string;
  /** Training has a value in nearly every row, so the model has not learnt to do without. */
  dense?: true;
  /** It is one of the numbers in each cell of the column `of`. */
  item?: { of: string; at: number; length: number };
  /** The related table that it is joined or made from. No file of rows has it. */
  from?: string;
  /** It sums up many rows of that table. */
  aggregate?: true;
  /** It joins X to that table, and is nothing to learn from. */
  link?: true;
} & Reading;

/** The feature whose cells are paths. In a table that nightfit wrote, they start from that table's folder. */
export interface FileColumn {
  column: string;
  /** What the names of the files end in. Null for images, which are each named by their format. */
  extension: string | null;
  /** Some training rows have no file, so a model can cope with that. */
  blanks: boolean;
  /** Where a new row's file is expected, from its table's folder: `test/{}/geometry.xyz`. Absent for whole paths. */
  pattern?: string;
  /** A missing file does not stop the run. */
  optional?: boolean;
  /** The rows are numbered, and new rows may start again, so a training folder's files are not theirs. */
  serial?: boolean;
}
