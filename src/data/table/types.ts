import type { Progress } from "../../progress.ts";
import type { Reading } from "./reading.ts";
import type { FileOptions } from "./source.ts";

export type Share = "samples" | "schema";

/** The flags that settle what a file leaves open. */
export interface ReadOptions extends FileOptions {
  decimal?: "point" | "comma";
  dateOrder?: "dmy" | "mdy" | "ymd";
}

export interface DatasetOptions extends ReadOptions {
  /** A table; or with `files` a folder of class folders, whose two columns get the names of `files` and `target`. */
  data: string;
  target: string;
  test?: string;
  id?: string;
  files?: string;
  group?: string;
  order?: string;
  split?: "random";
  drop?: readonly string[];
  keep?: readonly string[];
  progress?: Progress;
  /** Calls the reading off, which then fails with its reason. */
  signal?: AbortSignal;
}

export type Role = Reading["role"];

/** A column, with what its cells mean. Training settles that, and every later reading applies it. */
export type Feature = { name: string } & Reading;

/** The feature whose cells are paths. In a table that nightfit wrote, they start from that table's folder. */
export interface FileColumn {
  column: string;
  /** What the names of the files end in. Null for images, which are each named by their format. */
  extension: string | null;
  /** Some training rows have no file, so a model can cope with that. */
  blanks: boolean;
}
export type { Schema } from "../../problem/types.ts";
