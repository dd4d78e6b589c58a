import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { chance } from "../../src/random.ts";

function chunk(type, data) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
  return bytes;
}

/** A grey PNG of 12 by 8 noisy pixels, with a bright bar at column `bar`. `note` changes its bytes and no pixel. */
export function png(bar, seed, note = "") {
  const rows = Array.from({ length: 8 }, (_, y) => [
    0,
    ...Array.from({ length: 12 }, (_, x) => (x === bar ? 150 : 0) + Math.floor(100 * chance(bar, seed, x, y))),
  ]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.from([0, 0, 0, 12, 0, 0, 0, 8, 8, 0, 0, 0, 0])),
    ...(note ? [chunk("tEXt", Buffer.from(`Comment\0${note}`))] : []),
    chunk("IDAT", deflateSync(Buffer.from(rows.flat()), { level: note ? 0 : 6 })),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** Writes files by their paths from `folder`, which it returns. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const BARS = { heron: 1, otter: 5, stoat: 9 };

/** `count` images of each class, by the path that `name` gives. */
export function animals(count, name = (label, i) => `${label}/${label}-${i}.png`, from = 0) {
  return Object.fromEntries(
    Object.entries(BARS).flatMap(([label, bar]) =>
      Array.from({ length: count }, (_, i) => [name(label, i), png(bar, from + i)]),
    ),
  );
}
