import { isAscii } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import iconv from "iconv-lite";
import { UserFault } from "../../faults.ts";

/** Western text has an accent here and there. Other scripts, and damaged UTF-8, come out as runs of them. */
const NOT_WESTERN = /...|[\x81-\x83\x8d\x8f\x90\x9d]|^[\xc2\xc3][\x80-\xbf]/;

export function firstBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: count - 1, highWaterMark: 1 << 20 }));
}

/** The file as UTF-8. A byte-order mark or valid UTF-8 settles its encoding; else it is `given`, or Windows-1252. */
export async function decode(path: string, copy: string, file: string, given?: string) {
  const start = (await firstBytes(path, 64)).toString("latin1");
  const marked = /^(\xff\xfe|\xfe\xff)/.test(start) ? "UTF-16" : start.startsWith("\xef\xbb\xbf") && "UTF-8";
  if (!marked && !start.includes("\0") && (await isUtf8(path))) return { path, encoding: "UTF-8", assumed: false };
  const assumed = !marked && !given;
  if (assumed) await requireWestern(path, file, start);
  const encoding = marked || given || "Windows-1252";
  if (!iconv.encodingExists(encoding)) throw new UserFault(`--encoding ${given} is unknown. Try one such as cp1251.`);
  await pipeline(createReadStream(path), iconv.decodeStream(encoding), createWriteStream(copy));
  return { path: copy, encoding, assumed };
}

/** One block is filled again and again, which is three times as fast as a stream. */
async function isUtf8(path: string): Promise<boolean> {
  const [handle, block, decoder] = [await open(path), Buffer.alloc(1 << 20), new TextDecoder("utf-8", { fatal: true })];
  try {
    for (let size = 1; size > 0; ) {
      size = (await handle.read(block)).bytesRead;
      if (!isAscii(block.subarray(0, size))) decoder.decode(block.subarray(0, size), { stream: true });
    }
    return decoder.decode() === "";
  } catch {
    return false;
  } finally {
    await handle.close();
  }
}

/** Windows-1252 decodes any bytes at all, so this is what keeps another script from becoming silent nonsense. */
async function requireWestern(path: string, file: string, start: string): Promise<void> {
  if (start.includes("\0")) {
    throw new UserFault(`${file} is not a text table. Save it as CSV or, if it is UTF-16, add --encoding utf-16.`);
  }
  let [runs, foreign] = [0, 0];
  for await (const text of createReadStream(path, "latin1")) {
    const found: string[] = text.match(/[\x80-\xff]+/g) ?? [];
    runs += found.length;
    foreign += found.filter((run) => NOT_WESTERN.test(run)).length;
  }
  if (foreign <= runs / 3) return;
  const fix = "Name its --encoding, such as cp1252, cp1251, shift_jis or gbk";
  throw new UserFault(`${file} is not UTF-8, and may not be Western text. ${fix}.`);
}
