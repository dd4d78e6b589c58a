import type { HostFile } from "./host.ts";

const MOST_FILES = 2000;
export const MOST_BYTES = 2 * 2 ** 30;
export const CAP = "2,000 files and 2 GiB";

/** The files that may come home at one time, the smallest first. */
export function withinCap(files: HostFile[]): HostFile[] {
  let total = 0;
  return files
    .toSorted((a, b) => a.size - b.size)
    .slice(0, MOST_FILES)
    .filter(({ size }) => {
      total += size;
      return total <= MOST_BYTES;
    });
}
