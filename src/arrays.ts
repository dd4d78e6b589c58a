export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function extent(values: ArrayLike<number>): { min: number; max: number } {
  let min = Infinity;
  let max = -Infinity;
  for (let i = 0; i < values.length; i++) {
    if (values[i] < min) min = values[i];
    if (values[i] > max) max = values[i];
  }
  return { min, max };
}

/** The first index of the largest value. */
export function argmax(values: ArrayLike<number>): number {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

export function median(values: number[]): number {
  const sorted = Float64Array.from(values).sort();
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : 0;
}

export function deviation(values: ArrayLike<number>): number {
  const mean = sum(values) / values.length;
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += (values[i] - mean) ** 2;
  return Math.sqrt(squares / Math.max(1, values.length - 1));
}

/** `Float64Array.from` with a function, several times faster. */
export function tabulate(length: number, value: (index: number) => number): Float64Array {
  const values = new Float64Array(length);
  for (let i = 0; i < length; i++) values[i] = value(i);
  return values;
}

export function concat(first: ArrayLike<number>, second: ArrayLike<number>): Float64Array {
  const both = new Float64Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

export function where(length: number, test: (index: number) => boolean): Int32Array {
  const found = new Int32Array(length);
  let count = 0;
  for (let i = 0; i < length; i++) if (test(i)) found[count++] = i;
  return found.slice(0, count);
}

/** Numbers the distinct ids from 0, in order of first appearance. Takes memory for the whole range of the ids. */
export function renumber(ids: ArrayLike<number>): { of: Int32Array; count: number } {
  const { min, max } = extent(ids);
  const seen = new Int32Array(Math.max(0, max - min + 1));
  const of = new Int32Array(ids.length);
  let count = 0;
  for (let i = 0; i < ids.length; i++) {
    seen[ids[i] - min] ||= ++count;
    of[i] = seen[ids[i] - min] - 1;
  }
  return { of, count };
}

/** A counting sort: the indices with key k are `items[starts[k]]` up to `items[starts[k + 1]]`. */
export function bucket(keys: ArrayLike<number>, count: number): { items: Int32Array; starts: Int32Array } {
  const starts = new Int32Array(count + 1);
  for (let i = 0; i < keys.length; i++) starts[keys[i] + 1]++;
  for (let key = 0; key < count; key++) starts[key + 1] += starts[key];
  const next = starts.slice();
  const items = new Int32Array(keys.length);
  for (let i = 0; i < keys.length; i++) items[next[keys[i]]++] = i;
  return { items, starts };
}

/** How many of the sorted values are less than `value`, or with `orEqual` no more than it. */
export function countBelow(sorted: Float64Array, value: number, orEqual = false): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value || (orEqual && sorted[middle] === value)) low = middle + 1;
    else high = middle;
  }
  return low;
}
