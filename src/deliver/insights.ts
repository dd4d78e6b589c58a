import { readFileSync } from "node:fs";
import { runFiles } from "../run-folder.ts";

/** Where a target's validation rows go wrong. Classes and shares come as text, and values as numbers. */
export interface WeakSpots {
  count: number;
  /** The worst rows, the worst first. `row` counts the table's rows from 1, and `cells` are those of `columns`. */
  rows: { row: number; actual: string | number; predicted: string | number; chance?: number; cells: string[] }[];
  columns: string[];
  /** The parts of the columns `cutBy` in which the `error` is clearly higher than outside. */
  segments: { column: string; part: string; rows: number; inside: string | number; outside: string | number }[];
  cutBy: string[];
  error: string;
  calibration: { predicted: number; actual: number; rows: number }[];
}

/** Where the predictions of one target are right and wrong. */
export interface Diagnostics {
  weak?: WeakSpots;
  /** For classes: their names, and the counts of rows by true class and then by predicted class. */
  classes?: string[];
  confusion?: number[][];
  /** For the positive one of two classes, or for the commonest of more. Points are [recall, precision], recall rising. */
  curves?: { label: string; points: [number, number][] }[];
  /** For regression: [predicted, actual] for a sample of the rows. */
  residuals?: [number, number][];
  /** For a forecast: [units after the history's end, the mean over the series]. */
  forecast?: { unit: string; actual: [number, number][]; predicted: [number, number][] };
}

/** What the finish learned of the delivered blend, for the person. None of it reaches the chat. */
export interface Insights extends Diagnostics {
  /** The rows that all but `features` and `weak` are from. */
  rows: "sealed" | "cross-validated";
  /**
   * How much the metric worsens when a column is shuffled, the largest first: for the member `featuresOf`, on rows
   * that it did not train on. Luck can make one negative. Where it is empty, `unmeasured` says why.
   */
  features: { name: string; importance: number }[];
  featuresOf?: number;
  unmeasured?: string;
  /** Each of several targets, of which the first few are diagnosed. The user's own metric scores only all together. */
  targets?: (Diagnostics & { name: string; score?: number })[];
  /** A line on each related table that was joined. */
  joins?: string[];
  /** The score on the same rows of the first built-in candidate, or without one of the first attempt. */
  baseline: { attempt: number; score: number };
}

/** Undefined where the run has none: in script mode, before the finish, or where making them failed. */
export function readInsights(folder: string): Insights | undefined {
  try {
    return JSON.parse(readFileSync(runFiles(folder).insights, "utf8"));
  } catch {
    return undefined;
  }
}
