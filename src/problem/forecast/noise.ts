import { deviation, extent, renumber } from "../../arrays.ts";

/** A forecast that is off on one step is off on the next too. So n steps count as about the root of n stretches. */
export function periodsOf(steps: Float64Array): { of: Int32Array; count: number } {
  const { min, max } = extent(steps);
  const length = max - min + 1;
  const count = Math.max(Math.min(length, 4), Math.round(Math.sqrt(length)));
  return renumber(steps.map((step) => Math.floor(((step - min) * count) / length)));
}

/**
 * How far the next window's score may be from the sealed one's, since each has its own luck. A level that is missed
 * all through a window does not show within it, so the noise is at least the spread of all the windows' scores.
 */
export function windowNoise(within: number, scores: number[]): number {
  return Math.SQRT2 * Math.max(within, deviation(scores.filter(Number.isFinite)));
}
