import { extent, sum, tabulate } from "../../arrays.ts";

const LONGEST = 400;
/** Values a season apart differ by at most this share of what nearer ones do, in squares. */
const CLOSER = 0.6;

/** Whether the history leaves room after one season to validate on. */
export function hasRoom(season: number, length: number, horizon: number): boolean {
  return length - season >= Math.max(2, Math.min(3 * horizon, season / 2));
}

/** The season of series whose steps are mere numbers: the distance at which their mean comes round again, if any. */
export function measureSeason(y: Float64Array, order: Int32Array): number[] {
  const length = extent(order).max + 1;
  const [totals, counts] = [new Float64Array(length), new Float64Array(length)];
  for (let row = 0; row < y.length; row++) {
    totals[order[row]] += y[row];
    counts[order[row]]++;
  }
  const means = tabulate(length, (at) => totals[at] / counts[at]).subarray(-20 * LONGEST);
  // The variance of the changes, and not their mean square, so that a trend adds nothing.
  const spreads = tabulate(Math.min(LONGEST, Math.floor(means.length / 3)) + 2, (lag) => {
    const changes = tabulate(means.length - lag, (at) => means[at + lag] - means[at]).filter(Number.isFinite);
    return sum(changes.map((change) => change ** 2)) / changes.length - (sum(changes) / changes.length) ** 2;
  });
  const dips = [...spreads.keys()]
    .filter((lag) => lag >= 2 && spreads[lag] < spreads[lag - 1] && spreads[lag] <= spreads[lag + 1])
    .map((lag) => ({ lag, ratio: (spreads[lag] * (lag - 1)) / sum(spreads.subarray(1, lag)) }))
    .filter(({ ratio }) => ratio < CLOSER);
  const best = Math.min(...dips.map(({ ratio }) => ratio));
  // Its multiples dip as deep.
  const first = dips.find(({ ratio }) => ratio <= best + 0.15);
  return first ? [first.lag] : [];
}
