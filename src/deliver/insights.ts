import { readFileSync } from "node:fs";
import { runFiles } from "../run-folder.ts";

/** What the finish learned of the delivered blend, for the person. None of it reaches the chat. */
export interface Insights {
  /** The rows that all but `features` are from. */
  rows: "sealed" | "cross-validated";
  /**
   * How much the metric worsens when a column is shuffled, the largest first: for the blend's heaviest member, on rows
   * that it did not train on. Luck can make one negative. Empty where there was no time, or only one column.
   */
  features: { name: string; importance: number }[];
  /** For classes: their names, and the counts of rows by true class and then by predicted class. */
  classes?: string[];
  confusion?: number[][];
  /** For the positive one of two classes, or for the commonest of more. Points are [recall, precision], recall rising. */
  curves?: { label: string; points: [number, number][] }[];
  /** For regression: [predicted, actual] for a sample of the rows. */
  residuals?: [number, number][];
  /** The first scored attempt's score on the same rows. */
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
