// The user's files, on the disk or in a zip.
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { inflateRawSync } from "node:zlib";
import { FILE_LIMITS, filesUnder, isFolder, isLitter, tooMany } from "./folder.ts";

/** With more zips than this, they are the rows' own files and no folders. */
const MOST_ZIPS = 50;
const [STORED, DEFLATED] = [0, 8];
const HEADER_BYTES = 30;

export interface Original {
  path: string;
  /** Where a zip has it. Its path then leads through the zip. */
  packed?: { zip: string; at: number; bytes: number; size: number; method: number };
}

/** Every file under `folder`, by its path from there. A zip counts as a folder, unless it lies unpacked beside itself. */
export async function listOriginals(folder: string): Promise<Map<string, Original>> {
  const found = new Map<string, Original>(filesUnder(folder).map((name) => [name, { path: join(folder, name) }]));
  const zips = [...found].filter(([name, { path }]) => /\.zip$/i.test(name) && !isFolder(path.slice(0, -4)));
  for (const [name, { path }] of zips.length > MOST_ZIPS ? [] : zips) {
    // One that is damaged holds nothing, so its files are reported as missing.
    for (const [inner, original] of await listZip(path).catch(() => [])) found.set(`${name}/${inner}`, original);
    if (found.size > FILE_LIMITS.files) throw tooMany(folder);
  }
  return found;
}

async function listZip(zip: string): Promise<[string, Original][]> {
  const archive = await (await import("yauzl")).openPromise(zip, { autoClose: false });
  try {
    const found: [string, Original][] = [];
    for await (const entry of archive.eachEntry()) {
      const { fileName, compressedSize: bytes, uncompressedSize: size, compressionMethod: method } = entry;
      if (fileName.endsWith("/") || fileName.split("/").some(isLitter)) continue;
      const at = entry.relativeOffsetOfLocalHeader;
      const packed = { zip, at, bytes, size: entry.isEncrypted() ? 0 : size, method };
      if (found.push([fileName, { path: join(zip, fileName), packed }]) > FILE_LIMITS.files) break;
    }
    return found;
  } finally {
    archive.close();
  }
}

/** 0 for what is no plain file. A hidden file is no data, and may be a secret. */
export function fileSize({ path, packed }: Original): number {
  if (packed) return packed.size;
  try {
    const facts = fs.statSync(path);
    return facts.isFile() && !basename(path).startsWith(".") ? facts.size : 0;
  } catch {
    return 0;
  }
}

export function readOriginal({ path, packed }: Original): Buffer {
  if (!packed) return fs.readFileSync(path);
  const { zip, at, bytes, size, method } = packed;
  if (method !== STORED && method !== DEFLATED) throw new Error("its zip is compressed in an unusual way");
  const header = readPart(zip, at, HEADER_BYTES);
  const start = at + HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28);
  if (method === STORED) return readPart(zip, start, size);
  return inflateRawSync(readPart(zip, start, Math.min(bytes, 2 * size + 100)), { maxOutputLength: size });
}

function readPart(path: string, at: number, length: number): Buffer {
  const file = fs.openSync(path, "r");
  try {
    const part = Buffer.alloc(length);
    return part.subarray(0, fs.readSync(file, part, 0, length, at));
  } finally {
    fs.closeSync(file);
  }
}
