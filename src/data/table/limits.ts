export const LIMITS = {
  fileBytes: 20e9,
  /** A workbook is held in memory whole, at many times its size. */
  workbookBytes: 50e6,
  /** So is a JSON file that is one object. */
  documentBytes: 200e6,
  /** A larger text file is scanned where it lies, if it needs no cleaning. */
  copiedBytes: 1e6,
  rows: 50_000_000,
  columns: 10_000,
  rowBytes: 2_000_000,
  classes: 1000,
  targets: 300,
} as const;

/** How many rows are looked at to judge a table's columns. */
export function sampleSize(columns: number): number {
  return Math.max(200, Math.min(10_000, Math.floor(250_000 / columns)));
}
