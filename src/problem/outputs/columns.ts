// Row-major matrices that hold several blocks of columns side by side.
import { sum } from "../../arrays.ts";

export function cutColumns(matrix: ArrayLike<number>, widths: number[], block: number): Float64Array {
  const [whole, from, width] = [sum(widths), sum(widths.slice(0, block)), widths[block]];
  const cut = new Float64Array((matrix.length / whole) * width);
  for (let at = from, to = 0; to < cut.length; at += whole) for (let c = 0; c < width; c++) cut[to++] = matrix[at + c];
  return cut;
}

export function joinColumns(blocks: ArrayLike<number>[], rows: number): Float64Array {
  const joined = new Float64Array(sum(blocks.map(({ length }) => length)));
  const whole = joined.length / rows;
  let from = 0;
  for (const block of blocks) {
    const width = block.length / rows;
    for (let at = from, i = 0; i < block.length; at += whole)
      for (let c = 0; c < width; c++) joined[at + c] = block[i++];
    from += width;
  }
  return joined;
}
