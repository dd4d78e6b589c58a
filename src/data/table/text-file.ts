import { isAscii } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import iconv from "iconv-lite";
import { UserFault } from "../../faults.ts";

/** A file's bytes. Each block is overwritten by the next, which is three times as fast as a stream. */
export async function* blocks(path: string): AsyncGenerator<Buffer> {
  const [handle, block] = [await open(path), Buffer.alloc(1 << 20)];
  try {
    for (let got = await handle.read(block); got.bytesRead > 0; got = await handle.read(block)) {
      yield block.subarray(0, got.bytesRead);
    }
  } finally {
    await handle.close();
  }
}

export function firstBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: count - 1, highWaterMark: 1 << 20 }));
}

/** A byte-order mark or valid UTF-8 settles the encoding. Any other file is in the one `given`, or in Windows-1252. */
export async function decode(path: string, copy: string, file: string, given?: string) {
  const start = (await firstBytes(path, 64)).toString("latin1");
  const marked = /^(\xff\xfe|\xfe\xff)/.test(start) ? "UTF-16" : start.startsWith("\xef\xbb\xbf") && "UTF-8";
  if (!marked && !start.includes("\0") && (await isUtf8(path))) return { path, encoding: "UTF-8" };
  if (!marked && !given && start.includes("\0")) {
    throw new UserFault(`${file} is not a text table. Save it as CSV or, if it is UTF-16, add --encoding utf-16.`);
  }
  const encoding = marked || given || "Windows-1252";
  if (!iconv.encodingExists(encoding)) throw new UserFault(`--encoding ${given} is unknown. Try one such as cp1251.`);
  let [stretches, foreign] = [0, 0];
  await pipeline(createReadStream(path), iconv.decodeStream(encoding), createWriteStream(copy));
  // Western text has an accent here and there. Other scripts, and damaged UTF-8, would come out as runs of them.
  for await (const block of marked || given ? [] : blocks(path)) {
    for (const [stretch] of block.toString("latin1").matchAll(/[\x80-\xff]+/g)) {
      stretches++;
      if (/...|[\x81-\x83\x8d\x8f\x90\x9d]|^[\xc2\xc3][\x80-\xbf]/.test(stretch)) foreign++;
    }
  }
  if (foreign > stretches / 3) {
    throw new UserFault(
      `${file} is not UTF-8, and may not be Western text. Name its --encoding, such as cp1252, cp1251, shift_jis or gbk.`,
    );
  }
  return { path: copy, encoding };
}

async function isUtf8(path: string): Promise<boolean> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const block of blocks(path)) if (!isAscii(block)) decoder.decode(block, { stream: true });
    return decoder.decode() === "";
  } catch {
    return false;
  }
}
