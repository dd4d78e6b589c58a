import { isAscii } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import chardet from "chardet";
import iconv from "iconv-lite";

export function firstBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: count - 1, highWaterMark: 1 << 20 }));
}

/** chardet's verdict. It is too slow for a whole file, so it gets the stretch where plain ASCII ends. */
export async function encodingOf(path: string): Promise<string> {
  for await (const block of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    if (isAscii(block)) continue;
    const start = block.findIndex((byte) => byte > 127);
    return String(chardet.detect(block.subarray(start, start + 16_384)));
  }
  return "UTF-8";
}

export function copyAsUtf8(path: string, encoding: string, copy: string): Promise<void> {
  return pipeline(createReadStream(path), iconv.decodeStream(encoding as iconv.Encoding), createWriteStream(copy));
}
