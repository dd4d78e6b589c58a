import { isAscii } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import iconv from "iconv-lite";

export function firstBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: count - 1, highWaterMark: 1 << 20 }));
}

/** What spreadsheets and editors save. Given all that it knows, the detector takes a lone accent for a DOS code page. */
const ENCODINGS = "utf-8 utf-8-sig utf-16 windows-1252 windows-1250 windows-1251 cp932 gb18030 big5 cp949".split(" ");

/** jschardet's verdict. It is too slow for a whole file, so it gets the stretch where plain ASCII ends. */
export async function encodingOf(path: string): Promise<string> {
  for await (const block of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    if (isAscii(block)) continue;
    const start = block.findIndex((byte) => byte > 127);
    const { detect } = await import("jschardet");
    const { encoding } = detect(block.subarray(start, start + 16_384), { detectEncodings: ENCODINGS });
    return (encoding ?? "UTF-8").toUpperCase().replace("-SIG", "");
  }
  return "UTF-8";
}

export function copyAsUtf8(path: string, encoding: string, copy: string): Promise<void> {
  return pipeline(createReadStream(path), iconv.decodeStream(encoding as iconv.Encoding), createWriteStream(copy));
}
