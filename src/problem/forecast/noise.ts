import { deviation, extent, renumber, sum } from "../../arrays.ts";

/** A forecast that is off on one step is off on the next too. So n steps count as about the root of n stretches. */
export function periodsOf(steps: Float64Array): { of: Int32Array; count: number } {
  const { min, max } = extent(steps);
  const length = max - min + 1;
  const count = Math.max(Math.min(length, 4), Math.round(Math.sqrt(length)));
  return renumber(steps.map((step) => Math.floor(((step - min) * count) / length)));
}

/**
 * How far the next window's score may be from the sealed one's, the first of `scores`, since each has its own luck.
 * A level that is missed all through a window does not show within it, so the noise is at least the windows' spread.
 */
export function windowNoise(within: number, scores: number[], error: (score: number) => number): number {
  const finite = scores.filter(Number.isFinite);
  // Errors spread in proportion to their size, where the metric has a best value to measure that from.
  const size = (error(scores[0]) * finite.length) / sum(finite.map(error));
  return Math.SQRT2 * Math.max(within, deviation(finite) * (size > 0 ? size : 1));
}
